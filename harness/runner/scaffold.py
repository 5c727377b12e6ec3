"""`harness new`: a working file to edit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.plugin.templates import TEMPLATES, write_plugin

KINDS = (*TEMPLATES, "task")


def new(
    what: str,
    name: str,
    *,
    data: str | Path | None = None,
    reading: Mapping[str, Any] | None = None,
    out: str | Path = ".",
) -> Path:
    """Do what `harness new` does: write a `system`, `noise`, `metric` or `task` to edit in `out`, and return its path.

    For a task, `data` is its data file and `reading` says how to read that; `name` may be the file itself.
    """
    if what.lower() not in KINDS:
        raise HarnessError(f"There is no template for '{what}'. Choose from: {', '.join(KINDS)}.")
    if what.lower() != "task":
        return write_plugin(name, Path(out), what.lower())
    from harness.data.new_task import write_template

    if data is None and Path(name).is_file() and Path(name).suffix != ".toml":
        data, name = name, Path(name).stem
    path = Path(out, f"{name.removesuffix('.toml')}.toml")
    write_template(path.stem, path, Path(data) if data else None, Reading(**reading or {}))
    return path
