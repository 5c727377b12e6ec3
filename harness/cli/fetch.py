from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    task: Annotated[str, Argument(help="A built-in task, a suite's member or a task's TOML.")],
    given: Annotated[Path | None, Option("--from", help="A file downloaded by hand, or a folder of them.")] = None,
) -> None:
    """Get a task's data now, so that later commands need no network."""
    from harness.data.loading import fetch

    print(fetch(task, given))
