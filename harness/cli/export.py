from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli.options import (
    ItsTaskFlag,
    PredictionsPath,
    SplitFlag,
)


def command(
    path: PredictionsPath,
    task: ItsTaskFlag = None,
    to: Annotated[Path, Option("--to", help="The zip to write, or a .csv for a table.")] = Path("res.zip"),
    split: SplitFlag = None,
    seed: Annotated[int | None, Option("--seed", help="Whose predictions. [default: the first seed's]")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a submission as LeWiDi's official res.zip, or as a table."""
    from harness.results.exporting import export

    export(path, task, to, split=split, seed=seed, replace=replace)
    print(f"Wrote {to}")
