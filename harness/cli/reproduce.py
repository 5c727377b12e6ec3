import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Flags, Given, ItsTaskFlag, JsonFlag, results_only
from harness.runner.options import RunOptions


def command(
    *,
    submission: Annotated[Path, Argument(help="The folder that `harness run` wrote, or its zip.")],
    system: Annotated[str | None, Option("--system", help="The plugin, if the system is not built in.")] = None,
    task: ItsTaskFlag = None,
    options: Annotated[Given, Flags(RunOptions, only=("profile", "encoders", "noise", "metric", "device"))],
    as_json: JsonFlag = False,
) -> None:
    """Run an entry again from its manifest. Exits with 1 if the predictions do not agree."""
    from harness.boards.render.tables import one_line
    from harness.runner.reproduce import reproduce

    with results_only():
        found = reproduce(submission, system=system, task=task, **options)
    print(json.dumps(vars(found), indent=2) if as_json else "\n".join(map(one_line, repr(found).splitlines())))
    raise Exit(int(not found.agrees))
