import json
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli import options, reading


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
    save_model: Annotated[Path | None, Option("--save-model", metavar="DIR", help="Keep seed 0's model.")] = None,
    limit: reading.Limit = None,
    metric: reading.Metric = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    language: reading.Language = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
    out: options.Out = Path(),
    as_json: options.Json = False,
) -> None:
    """Tune a system on a task, score it, and put it on the board."""
    from harness.cli.run_report import report
    from harness.runner.run import run

    parameters = options.assignments(sets)
    with options.results_only():
        result = run(
            system,
            task,
            out=out,
            save_model=save_model,
            profile=profile,
            noise=noise,
            dev=dev,
            trials=trials,
            seeds=seeds,
            encoders=encoders or (),
            parameters=parameters,
            split=split,
            device=device,
            limit=limit,
            metric=metric,
            reading=reading.reading_of(column, kind, classes, language, encoding, sheet),
        )
    if as_json:
        paths = {name: getattr(result, name) for name in ("submission", "board", "model")}
        print(json.dumps({"scores": result.scores, "split": result.split, **paths}, indent=2, default=str))
    else:
        print(report(result, task, profile, encoders or [], out))
