"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Task = Annotated[str, Option("--task", help="A built-in task, a suite's member, a task's TOML or a data file.")]
Out = Annotated[Path, Option("--out", help="The folder that holds submissions/ and leaderboard/.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
