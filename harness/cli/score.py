import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli import reading
from harness.cli.options import Json

Predictions = Annotated[Path, Argument(help="A submission, a table of predictions or LeWiDi's files; or their zip.")]
ItsTask = Annotated[str | None, Option("--task", help="The task. [default: a submission's own, if it is built in]")]
Split = Annotated[str | None, Option("--split", help="dev or test. [default: the one that the predictions are for]")]


def command(
    path: Predictions,
    task: ItsTask = None,
    split: Split = None,
    metric: reading.Metric = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
    as_json: Json = False,
) -> None:
    """Check predictions and score them. Nothing is written."""
    from harness.cli.terminal import terminal_scores
    from harness.results.outside_files import score

    how = reading.reading_of(column, kind, classes, None, encoding, sheet)
    scores = score(path, task, split, metric=metric, reading=how)
    print(json.dumps({"scores": scores}) if as_json else terminal_scores(scores))
