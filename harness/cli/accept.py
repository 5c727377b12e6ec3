from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import JsonFlag, OutFlag, PhaseFlag, ReadingFlags, ReceivedFlag, TaskFlag


def command(
    *,
    folder: Annotated[Path, Argument(help="Holds TEAM.csv, TEAM.zip or a folder TEAM for each team.")],
    task: TaskFlag,
    received: ReceivedFlag = None,
    times: Annotated[Path | None, Option("--times", help="A table of `file` and `received`, for every file.")] = None,
    phase: PhaseFlag = None,
    reading: ReadingFlags,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Enter a folder of teams' files, and name every fault of each. Exits with 1 if any is refused."""
    from harness.cli.terminal import finish_with_reports
    from harness.runner.enter import accept

    reports = accept(folder, task, received=received, times=times, phase=phase, out=out, reading=reading)
    finish_with_reports(reports, as_json)
