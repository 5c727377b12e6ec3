import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import JsonFlag, ReadingFlags


def command(
    *,
    source: Annotated[str, Argument(metavar="FILE", help="The data that was audited.")],
    decisions: Annotated[list[Path], Argument(help="One or more files that a report downloaded.")],
    reading: ReadingFlags,
    out: Annotated[
        Path | None, Option("--out", help="The copy; a folder for several files. [default: NAME-corrected]")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Copy your data with the labels that you decided in an audit's report."""
    from harness.auditing.correct import correct

    done = correct(source, decisions, reading=reading, out=out)
    print(json.dumps(vars(done), indent=2) if as_json else done)
