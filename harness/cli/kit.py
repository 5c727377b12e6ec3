from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from harness.cli import reading


def command(
    task: Annotated[str, Argument(help="A built-in task, a task's TOML or a data file.")],
    folder: Annotated[Path, Argument(help="Where to write public/ and private/.")],
    max_entries: Annotated[int | None, Option("--max-entries", min=1, help="How many a team may make.")] = None,
    counts: Annotated[
        Literal["all", "last", "best"] | None, Option("--counts", help="Which of them is ranked.")
    ] = None,
    metric: reading.Metric = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    language: reading.Language = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
) -> None:
    """Write a shared task's public and private parts."""
    from harness.data.loading import load_task
    from harness.progress import note
    from harness.results.kit import write_kit

    loaded = load_task(
        task, metric=metric, reading=reading.reading_of(column, kind, classes, language, encoding, sheet)
    )
    for line in loaded.notes:
        note(line)
    ruled = replace(loaded, max_entries=max_entries or loaded.max_entries, counts=counts or loaded.counts)
    public, private = write_kit(ruled, folder)
    print(f"Give {public} to the participants.\nKeep {private} to yourself: it holds the test labels.")
