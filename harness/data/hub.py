"""Data sets on the Hugging Face Hub. `datasets` reads their files, and runs none of their code."""

import re
from pathlib import Path
from typing import Any

from harness.data.definition import SetDefinition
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

    try:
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
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise HarnessError(
            f"Could not load {name} from the Hugging Face Hub: {reason} Check the name, the network and the free "
            "space in HARNESS_CACHE. A subset or revision goes in a task file: see `harness new task`."
        ) from error
