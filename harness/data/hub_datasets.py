"""Data sets on the Hugging Face Hub. `datasets` reads their files, and runs none of their code."""

import re
from pathlib import Path
from typing import Any

from harness.data.definition import SetDefinition
from harness.data.downloads import TIMEOUT
from harness.errors import HarnessError
from harness.files import cache_folder

PREFIX = "hf:"


def hub_splits(definition: SetDefinition) -> dict[str, Any]:
    """Each split, as a memory-mapped `datasets.Dataset`."""
    name = definition.hub or ""
    # A bare name can be one of the library's own loaders, and one of those opens pickles.
    if not (re.fullmatch(r"[\w.-]+/[\w.-]+", name) or (Path(name).is_absolute() and Path(name).is_dir())):
        raise HarnessError(f"'{name}' is not a Hub data set. Write it as {PREFIX}owner/name.")
    import datasets
    import huggingface_hub

    try:
        if not (Path(name).is_absolute() or huggingface_hub.constants.HF_HUB_OFFLINE):
            # This fails at once without a network, where `load_dataset` would retry for half a minute.
            huggingface_hub.HfApi().dataset_info(name, revision=definition.revision, timeout=TIMEOUT)
        return dict(
            datasets.load_dataset(
                name,
                definition.subset,
                revision=definition.revision,
                cache_dir=str(cache_folder("data") / "hub"),
                download_config=datasets.DownloadConfig(max_retries=0),
            )
        )
    except Exception as error:  # the library passes on the errors of its HTTP client, file systems and parsers
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise HarnessError(
            f"Could not load {name} from the Hugging Face Hub ({reason}). Check the name, the network and the free "
            "space in HARNESS_CACHE. To use a copy that is already in the cache, set HF_HUB_OFFLINE=1."
        ) from error
