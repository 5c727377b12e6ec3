import json
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli.options import (
    JsonFlag,
    OutFlag,
    PhaseFlag,
    PredictionsPath,
    ReceivedFlag,
    ScoringFlags,
    SplitFlag,
    TaskFlag,
)


def command(
    *,
    path: PredictionsPath,
    task: TaskFlag,
    name: Annotated[str, Option("--name", help="The entry's name on the board.")],
    team: Annotated[str | None, Option("--team", help="Whose entry it is, in a shared task.")] = None,
    description: Annotated[str, Option("--description", help="A line about the system.")] = "",
    uses: Annotated[
        list[str] | None, Option("--uses", help="A mark: trusted, annotators, suite or own-model. Repeatable.")
    ] = None,
    received: ReceivedFlag = None,
    phase: PhaseFlag = None,
    split: SplitFlag = None,
    profile: Annotated[str, Option("--profile", help="Which profile's board the entry joins.")] = "quick",
    replace: Annotated[bool, Option("--replace", help="Replace other predictions of the same name.")] = False,
    loading: ScoringFlags,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Check outside predictions and enter them on the board."""
    from harness.cli.terminal import terminal_board, terminal_scores
    from harness.runner.enter import submit

    done = submit(
        path,
        task,
        name,
        team=team,
        description=description,
        uses=uses or (),
        received=received,
        phase=phase,
        split=split,
        profile=profile,
        replace=replace,
        out=out,
        **loading,
    )
    if as_json:
        print(json.dumps({"scores": done.scores, "submission": str(done.submission)}))
    else:
        print(terminal_board(done.ranking, list(done.scores)) if done.ranking else terminal_scores(done.scores))
        print(f"\nEntered as {done.submission}" + (f"\nThe board is in {done.board}" if done.board else ""))
