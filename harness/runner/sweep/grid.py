"""Which runs a sweep is made of, from options or from a TOML file."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from harness.declaring import declarations
from harness.errors import HarnessError
from harness.names import match
from harness.plugin.registry import BUILT_IN, listed
from harness.runner.options import SINGLE_RUN, RunOptions
from harness.toml_files import read_toml

AXES = ("systems", "tasks")
KEYS = {name: name for name in (*AXES, *declarations(RunOptions)) if name not in SINGLE_RUN} | {"set": "parameters"}
"""What a grid may say, and the option that each key stands for."""
PATHS = (*AXES, "encoders", "profile")


def runs(path: Path | None, options: Mapping[str, Any]) -> list[RunOptions]:
    """Each `[[grid]]` of a file, over the keys at its top and under the options; or the options alone."""
    given = _canonical(options, "sweep option")
    if path is None:
        return list(_expanded(given, "the sweep"))
    table = read_toml(path, "sweep file")
    table.pop("format", None)
    grids = table.pop("grid", [{}])
    if not (isinstance(grids, list) and all(isinstance(grid, dict) for grid in grids)):
        raise HarnessError(f"{path}: write each grid under a line [[grid]].")
    stated = [_beside(_canonical(table | grid, f"key in {path}:"), path.parent) for grid in grids]
    return [run for grid in stated for run in _expanded(grid | given, str(path))]


def _canonical(grid: Mapping[str, Any], kind: str) -> dict[str, Any]:
    return {KEYS[match(key, KEYS, kind)]: value for key, value in grid.items() if value is not None}


def _several(value: Any) -> list[Any]:
    is_own_noise = isinstance(value, tuple) and len(value) == 2 and callable(value[0])
    return list(value) if isinstance(value, list | tuple) and not is_own_noise else [value]


def _beside(grid: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The grid with the files that it names taken to lie in `folder`."""

    def found(name: Any) -> Any:
        if isinstance(name, list):
            return [*map(found, name)]
        file = str(name).partition(".py:")[0] + ".py" if ".py:" in str(name) else str(name)
        return str(folder / str(name)) if (folder / file).is_file() or file.startswith(".") else str(name)

    return grid | {key: found(grid[key]) for key in (*PATHS, "noise", "metric") if key in grid}


def _expanded(grid: dict[str, Any], where: str) -> Iterator[RunOptions]:
    """Task by task, so that a board is whole before the next begins. A list of a parameter's values is an axis too."""
    if not all(key in grid and _several(grid[key]) for key in AXES):
        raise HarnessError(f"Give {where} its systems and its tasks, with --systems and --tasks or in a TOML file.")
    shared = dict(grid)
    names, tasks, noises = (_several(shared.pop(key, None)) for key in (*AXES, "noise"))
    built_in = [each.name for each in listed() if each.origin == BUILT_IN]
    systems = dict.fromkeys(each for name in names for each in (built_in if str(name).lower() == "all" else [name]))
    fixed = shared.pop("parameters", {})
    if not isinstance(fixed, Mapping) or not all(map(_several, fixed.values())):
        raise HarnessError(f"{where}: `set` gives each parameter a value or a list, as in set = {{ epochs = [2, 4] }}.")
    for task, noise, system, values in product(tasks, noises, systems, product(*map(_several, fixed.values()))):
        yield RunOptions(system, task, noise=noise, parameters=dict(zip(fixed, values, strict=True)), **shared)
