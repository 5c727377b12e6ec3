import json
from typing import Annotated

from typer import Option

from harness.cli.options import Flags, Given, JsonFlag, TaskFlag, results_only
from harness.runner.options import RunOptions


def command(
    system: Annotated[str, Option("--system", help="A system's name, or a plugin's file.")],
    task: TaskFlag,
    options: Annotated[Given, Flags(RunOptions)],
    as_json: JsonFlag = False,
) -> None:
    """Tune a system on a task, score it, and put it on the board."""
    from harness.cli.run_report import report
    from harness.runner.run import run

    with results_only():
        result = run(system, task, **options)
    if as_json:
        shown = ("scores", "split", "cached", "submission", "board", "model")
        print(json.dumps({name: getattr(result, name) for name in shown}, indent=2, default=str))
    else:
        print(report(result, RunOptions(system, task, **options)))
