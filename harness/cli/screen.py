from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import JsonFlag, OutFlag


def command(
    commit: Annotated[str, Argument(help="The pull request's last commit. Stay on the branch that it is for.")],
    sender: Annotated[str, Option("--sender", help="The account that opened it.")],
    task: Annotated[str | None, Option("--task", help="A kit's public part. [default: the built-in tasks]")] = None,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Check the entries in a pull request. Nothing is written. Exits with 1 if any is refused."""
    from harness.cli.terminal import finish_with_reports
    from harness.results.pull_request import screen

    finish_with_reports(screen(commit, sender, task, out), as_json)
