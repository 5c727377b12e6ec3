from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.options import (
    DeviceFlag,
    Flags,
    Given,
    JsonFlag,
)
from harness.data.table.reading import Reading


def command(
    *,
    model: Annotated[Path, Argument(help="The folder that --save-model wrote.")],
    file: Annotated[Path, Argument(help="A table with a text column, or a .txt file with a text on each line.")],
    output: Annotated[
        Path | None,
        Option("--output", help="A new file, or an earlier prediction to replace. [default: standard output]"),
    ] = None,
    device: DeviceFlag = None,
    reading: Annotated[Given, Flags(Reading, without=("kind", "classes", "language", "missing"))],
    as_json: JsonFlag = False,
) -> None:
    """Label a file of any length with a saved model."""
    from harness.saving.model import load
    from harness.saving.predict_file import label_file

    label_file(load(model, device), file, Reading(**reading), output, as_json)
