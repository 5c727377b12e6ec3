"""Getting a task's data ahead of a run."""

from pathlib import Path

from harness.data.loading import load_task
from harness.data.origin import resolve
from harness.data.sources import adopt, find
from harness.errors import HarnessError


def fetch(source: str, given: Path | None = None) -> str:
    """Download what is missing, or take it from `given` without any download. Returns a line on the result."""
    origin = resolve(source)
    files = [file for name in origin.asked for file in origin.definition.sets[name].all_files if file.url]
    if given is not None:
        if not files:
            raise HarnessError(f"{origin.source} has no files that can be downloaded by hand. Leave --from out.")
        taken = adopt(files, given)
        if missing := [str(file.url) for file in files if find(file, origin.source) is None]:
            raise HarnessError(
                f"{given} holds {len(taken)} of the {len(files)} files of {origin.source}, going by their checksums. "
                "Download these unchanged, and run the command again:\n  " + "\n  ".join(missing)
            )
    items = sum(len(own.train) + len(own.dev) + len(own.test_items) for own in load_task(source).sets)
    return f"{origin.source} is ready: {items:,} items."
