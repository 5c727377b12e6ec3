import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli.options import JsonFlag, LoadingFlags, OutFlag, SplitFlag, TaskFlag
from harness.errors import HarnessError

EntryName = Annotated[str, Argument(help="An entry's name on the board, or the path of any predictions.")]


def command(
    *,
    a: EntryName,
    b: Annotated[str | None, Argument(help="The other. [default with --before: the same name]")] = None,
    task: TaskFlag,
    before: Annotated[
        str | None, Option("--before", help="The data before its labels were corrected, on which B was run.")
    ] = None,
    split: SplitFlag = None,
    profile: Annotated[str | None, Option("--profile", help="Look for the names on this profile's boards.")] = None,
    noise: Annotated[str | None, Option("--noise", help="Look for them on boards with this noise, or none.")] = None,
    dev: Annotated[str | None, Option("--dev", help="Look for them on boards with a noisy or a clean dev.")] = None,
    protocol: Annotated[
        int | None, Option("--protocol", min=1, help="Or of this protocol. [default: the newest]")
    ] = None,
    items: Annotated[int, Option("--items", min=0, help="How many of the items that differ most to list.")] = 10,
    loading: LoadingFlags,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Test whether two entries really differ, and show where."""
    from harness.boards.comparison import compare
    from harness.cli.terminal import terminal_comparison
    from harness.data.loading import load_task

    if not (b or before):
        raise HarnessError("Name a second entry, or the data before its correction with --before.")
    loaded, former = load_task(task, **loading), load_task(before, **loading) if before else None
    board: dict[str, Any] = {"profile": profile, "noise": noise, "dev": dev, "protocol": protocol}
    compared = compare(a, b or a, loaded, out=out, split=split, items=items, before=former, **board)
    print(json.dumps(vars(compared)) if as_json else terminal_comparison(compared))
