import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import (
    JsonFlag,
    LoadingFlags,
    OutFlag,
    SplitFlag,
    TaskFlag,
)

EntryName = Annotated[str, Argument(help="An entry's name on the board, or the path of any predictions.")]


def command(
    *,
    a: EntryName,
    b: EntryName,
    task: TaskFlag,
    split: SplitFlag = None,
    profile: Annotated[str | None, Option("--profile", help="Look for the names on this profile's boards.")] = None,
    noise: Annotated[str | None, Option("--noise", help="Look for them on boards with this noise, or none.")] = None,
    dev: Annotated[str | None, Option("--dev", help="Look for them on boards with a noisy or a clean dev.")] = None,
    items: Annotated[int, Option("--items", min=0, help="How many of the items that differ most to list.")] = 10,
    loading: LoadingFlags,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Test whether two entries really differ, and show where."""
    from harness.boards.comparison import compare, find_entries
    from harness.cli.terminal import terminal_comparison
    from harness.data.loading import load_task
    from harness.data.noise import parse_noise

    loaded = load_task(task, **loading)
    wanted = {"profile": profile, "dev": dev, "noise": noise}
    wanted = {key: parse_noise(value) if key == "noise" else value for key, value in wanted.items() if value}
    compared = compare(find_entries([a, b], loaded, out, wanted), loaded, split, items)
    print(json.dumps({"a": a, "b": b, "sets": compared}) if as_json else terminal_comparison([a, b], compared))
