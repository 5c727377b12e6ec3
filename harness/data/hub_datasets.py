"""Data sets on the Hugging Face Hub. `datasets` reads their files, and runs none of their code."""

import re
from pathlib import Path
from typing import Any

from harness.data.definition import SetDefinition
from harness.errors import HarnessError
from harness.files import cache_folder

PREFIX = "hf:"


def _check_reachable(name: str, revision: str) -> None:
    """Wait up to a minute for the Hub. Without it, `datasets` would take whichever revision it has in the cache."""
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff

    if not constants.HF_HUB_OFFLINE:
        url = f"{constants.ENDPOINT}/api/datasets/{name}/revision/{revision}"
        answer = http_backoff("GET", url, max_retries=6, max_wait_time=32, headers=build_hf_headers(), timeout=60)
        hf_raise_for_status(answer)


def hub_splits(definition: SetDefinition) -> dict[str, Any]:
    """Each split, as a memory-mapped `datasets.Dataset`."""
    name = definition.hub or ""
    # A bare name can be one of the library's own loaders, and one of those opens pickles.
    if not (re.fullmatch(r"[\w.-]+/[\w.-]+", name) or (Path(name).is_absolute() and Path(name).is_dir())):
        raise HarnessError(f"'{name}' is not a Hub data set. Write it as {PREFIX}owner/name.")
    import datasets

    try:
        if not Path(name).is_absolute():
            _check_reachable(name, definition.revision or "main")
        cache = str(cache_folder("data") / "hub")
        return dict(datasets.load_dataset(name, definition.subset, revision=definition.revision, cache_dir=cache))
    except Exception as error:  # the library passes on the errors of its HTTP client, file systems and parsers
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise HarnessError(
            f"Could not load {name} from the Hugging Face Hub ({reason}). Check the name, the network and the free "
            "space in HARNESS_CACHE. To use a copy that is already in the cache, set HF_HUB_OFFLINE=1."
        ) from error
