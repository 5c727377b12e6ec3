import json
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli import reading
from harness.cli.options import Json, Out, Task
from harness.cli.score import Predictions, Split


def command(
    path: Predictions,
    task: Task,
    name: Annotated[str, Option("--name", help="The entry's name on the board.")],
    team: Annotated[str | None, Option("--team", help="Whose entry it is, in a shared task.")] = None,
    description: Annotated[str, Option("--description", help="A line about the system.")] = "",
    split: Split = None,
    profile: Annotated[str, Option("--profile", help="Which profile's board the entry joins.")] = "quick",
    replace: Annotated[bool, Option("--replace", help="Replace other predictions of the same name.")] = False,
    metric: reading.Metric = None,
    column: reading.Column = None,
    kind: reading.Kind = None,
    classes: reading.Classes = None,
    encoding: reading.Encoding = None,
    sheet: reading.Sheet = None,
    out: Out = Path(),
    as_json: Json = False,
) -> None:
    """Check outside predictions and enter them on the board."""
    from harness.boards.leaderboard import page_of, update_board
    from harness.cli.terminal import terminal_board, terminal_scores
    from harness.results.outside_files import receive, visible_scores
    from harness.results.submit import as_outside, enter
    from harness.runner.profiles import load_profile

    how = reading.reading_of(column, kind, classes, None, encoding, sheet)
    received, loaded = receive(path, task, split, metric=metric, reading=how)
    board = load_profile(profile).name
    entry = as_outside(received, loaded, out, name=name, team=team, description=description, profile=board, split=split)
    scores = visible_scores(received, loaded, split if split == "dev" else None, str(path))
    saved, setting = enter(entry, loaded, out, replace=replace), entry.manifest.setting
    ranked = update_board(out, loaded, setting)
    if as_json:
        print(json.dumps({"scores": scores, "submission": str(saved)}))
    else:
        print(terminal_board(ranked, list(scores)) if ranked else terminal_scores(scores))
        print(f"\nEntered as {saved}" + (f"\nThe board is in {page_of(out, setting)}" if ranked else ""))
