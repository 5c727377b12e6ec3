import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from harness.cli.options import (
    JsonFlag,
    OutFlag,
)

# --check exits with 1 when something is wrong, and with this when all that it could verify is right.
UNVERIFIED = 3


def command(
    check: Annotated[bool, Option("--check", help="Write nothing; fail unless every board is verified.")] = False,
    task: Annotated[str | None, Option("--task", help="Only this task's boards, scored with its labels.")] = None,
    form: Annotated[Literal["text", "latex"], Option("--format", help="latex prints systems by noise rate.")] = "text",
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Rebuild leaderboard/ from submissions/."""
    from harness.boards.leaderboard import rebuild
    from harness.boards.render.markup import latex_table
    from harness.boards.render.noise_curves import noise_curves
    from harness.cli.terminal import terminal_board
    from harness.progress import note

    outcome = rebuild(out, task, write=not check)
    boards = outcome.boards.values()
    if as_json:
        print(json.dumps(vars(outcome) | {"boards": [board.model_dump(mode="json") for board in boards]}))
    elif form == "latex":
        print("\n\n".join(latex_table(curves.grid) for curves in noise_curves(boards)))
    elif not check:
        print("\n\n\n".join(map(terminal_board, boards)))
    for line in outcome.summary(check):
        note(line)
    if outcome.damaged or (check and outcome.changed):
        raise Exit(1)
    if check and outcome.unverified:
        raise Exit(UNVERIFIED)
