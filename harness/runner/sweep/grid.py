"""Which runs a sweep is made of, from options or from a TOML file."""

import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from harness.errors import HarnessError
from harness.plugin.registry import BUILT_IN, listed
from harness.runner.options import Request

CLEAN = ("none", "clean")


class Grid(BaseModel):
    """Systems x tasks x noise settings. The other fields are those of `Request`."""

    model_config = ConfigDict(extra="forbid")

    systems: list[str]
    tasks: list[str]
    noise: list[str] = ["none"]
    profile: str = "quick"
    dev: str = "noisy"
    trials: int | None = None
    seeds: int | None = None
    encoders: list[str] = []
    set: dict[str, bool | int | float | str] = {}
    limit: int | None = None
    metric: str | None = None
    device: str | None = None
    reading: Any = None

    @field_validator("systems", "tasks", "noise", "encoders", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    def requests(self) -> Iterator[Request]:
        """Task by task, so that a board is whole before the next begins."""
        built_in = [each.name for each in listed() if each.origin == BUILT_IN]
        systems = [each for name in self.systems for each in (built_in if name.lower() == "all" else [name])]
        shared = {name: value for name, value in self if name not in ("systems", "tasks", "noise", "set")}
        for task, noise, system in product(self.tasks, self.noise, dict.fromkeys(systems)):
            yield Request(system, task, noise=None if noise.lower() in CLEAN else noise, parameters=self.set, **shared)

    def beside(self, folder: Path) -> "Grid":
        """The same grid, with the files that it names taken to lie in `folder`."""

        def found(name: str) -> str:
            return str(folder / name) if (folder / name).is_file() or name.startswith(".") else name

        paths: dict[str, Any] = {name: [*map(found, getattr(self, name))] for name in ("systems", "tasks", "encoders")}
        return self.model_copy(update=paths | {"profile": found(self.profile)})


class _File(BaseModel):
    model_config = ConfigDict(extra="allow")

    format: Literal[1] = 1
    grid: list[dict[str, Any]] = [{}]


def grids(path: Path | None, options: dict[str, Any]) -> list[Grid]:
    """Each `[[grid]]` of a file, over the keys at its top and under the options; or the options alone."""
    if path is None:
        return [Grid.model_validate(options)]
    try:
        file = _File.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        found = [Grid.model_validate((file.model_extra or {}) | grid | options) for grid in file.grid]
    except ValidationError as error:
        first = error.errors()[0]
        raise HarnessError(
            f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}. See docs/sweeps.md."
        ) from error
    except (OSError, ValueError) as error:
        raise HarnessError(f"Could not read the sweep file {path}: {error}.") from error
    return [grid.beside(path.parent).model_copy(update=options) for grid in found]
