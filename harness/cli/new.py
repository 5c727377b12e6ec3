from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import (
    ReadingFlags,
)

NEXT = {
    "system": ["harness check {}", "harness run --system {} --task demo"],
    "noise": ["harness run --system SYSTEM --task demo --noise {}:0.3"],
    "metric": ["harness run --system SYSTEM --task demo --metric {}"],
    "task": ["harness show {}"],
}


def command(
    *,
    what: Annotated[str, Argument(metavar="system|noise|metric|task")],
    name: Annotated[str, Argument(help="The new name; for a task, a data file will do.")],
    data: Annotated[Path | None, Option("--from", help="The new task's data file.")] = None,
    reading: ReadingFlags,
    out: Annotated[Path, Option("--out", help="The folder to write in.")] = Path(),
) -> None:
    """Write a working system, kind of noise or metric, or a task's definition, to edit."""
    import shlex

    from harness.runner.scaffold import new

    path = new(what, name, data=data, reading=reading, out=out)
    print(f"Wrote {shlex.quote(str(path))}. Edit it, then:")
    print("\n".join(f"  {line.format(shlex.quote(str(path)))}" for line in NEXT[what.lower()]))
