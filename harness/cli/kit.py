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
    codabench: Annotated[
        bool, Option("--codabench", help="Also write private/codabench.zip, to upload there.")
    ] = False,
    loading: ScoringFlags,
) -> None:
    """Write a shared task's public and private parts."""
    from harness.results.kit import kit

    public, private = kit(task, folder, max_entries=max_entries, counts=counts, codabench=codabench, **loading)
    if (public / "task.toml").exists():
        print(f"Give {public} to the participants.")
    else:
        print(f"{public} has a folder for each phase. Give each to the participants when its phase opens.")
    print(f"Keep {private} to yourself: it holds the test labels.")
    if codabench:
        print(f"Upload {private / 'codabench.zip'} to Codabench.")
