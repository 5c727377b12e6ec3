import json
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli import options


def command(
    system: Annotated[str, Option("--system", help="A system's name, or a plugin's file.")],
    task: options.Task,
    profile: options.Profile = "quick",
    noise: Annotated[str | None, Option("--noise", metavar="KIND:RATE", help="Inject noise, as in flip:0.3.")] = None,
    dev: options.Dev = "noisy",
    trials: options.Trials = None,
    seeds: options.Seeds = None,
    encoders: options.Encoders = None,
    sets: options.Sets = None,
    split: Annotated[str, Option("--split", help="dev reports dev scores only, and submits nothing.")] = "test",
    device: options.Device = None,
    out: options.Out = Path(),
    as_json: options.Json = False,
) -> None:
    """Tune a system on a task, score it, and put it on the board."""
    from contextlib import redirect_stdout
    from sys import stderr

    from harness.runner.run import run
    from harness.runner.summary import report

    parameters = options.assignments(sets)
    with redirect_stdout(stderr):  # whatever a plugin prints is not a result
        result = run(
            system,
            task,
            out=out,
            profile=profile,
            noise=noise,
            dev=dev,
            trials=trials,
            seeds=seeds,
            encoders=encoders or (),
            parameters=parameters,
            split=split,
            device=device,
        )
    if as_json:
        paths = {
            name: path and str(path) for name, path in (("submission", result.submission), ("board", result.board))
        }
        print(json.dumps({"scores": result.scores, "split": result.split, **paths}, indent=2))
    else:
        print(report(result, task, profile, encoders or [], out))
