from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from harness.cli.options import (
    ScoringFlags,
)


def command(
    *,
    task: Annotated[str, Argument(help="A built-in task, a task's TOML or a data file.")],
    folder: Annotated[Path, Argument(help="Where to write public/ and private/.")],
    max_entries: Annotated[int | None, Option("--max-entries", min=1, help="How many a team may make.")] = None,
    counts: Annotated[
        Literal["all", "last", "best"] | None, Option("--counts", help="Which of them is ranked.")
    ] = None,
    loading: ScoringFlags,
) -> None:
    """Write a shared task's public and private parts."""
    from harness.results.kit import kit

    public, private = kit(task, folder, max_entries=max_entries, counts=counts, **loading)
    print(f"Give {public} to the participants.\nKeep {private} to yourself: it holds the test labels.")
