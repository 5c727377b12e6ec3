import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import JsonFlag, LoadingFlags, OutFlag


def command(
    *,
    entries: Annotated[list[str], Argument(help="Names on a board, or the folders of submissions.")],
    task: Annotated[str | None, Option("--task", help="The task on whose boards the names are looked for.")] = None,
    profile: Annotated[str | None, Option("--profile", help="Look for the names on this profile's boards.")] = None,
    noise: Annotated[str | None, Option("--noise", help="Look for them on boards with this noise, or none.")] = None,
    dev: Annotated[str | None, Option("--dev", help="Look for them on boards with a noisy or a clean dev.")] = None,
    to: Annotated[Path | None, Option("--to", help="The folder to write in. [default: curves, under --out]")] = None,
    loading: LoadingFlags,
    out: OutFlag = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Plot how entries learn and memorise by epoch, and set the best epoch against the last."""
    from harness.boards.learning_curves import curves
    from harness.boards.render.tables import one_line
    from harness.data.loading import load_task

    loaded = load_task(task, **loading) if task else None
    found = curves(entries, loaded, profile=profile, noise=noise, dev=dev, out=out, to=to)
    if as_json:
        rows = json.loads(found.best_and_last.to_json(orient="records"))
        print(json.dumps({"best_and_last": rows, "files": [*map(str, found.files)]}, indent=2))
    else:
        print("\n".join(map(one_line, [*repr(found).splitlines(), "", f"Wrote {', '.join(map(str, found.files))}."])))
