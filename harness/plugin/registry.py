"""Finding systems: the built-in ones, plugin files, and installed packages' entry points."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import harness.systems
from harness.errors import HarnessError
from harness.names import fold, match
from harness.opened_files import OpenedFiles
from harness.user_code import describe, forget_plugin, import_file, running

if TYPE_CHECKING:
    from harness.plugin.system import System

ENTRY_POINTS = "harness.systems"
BUILT_IN = "built in"


@dataclass(frozen=True)
class Listed:
    """A system that is known by name and not yet imported."""

    name: str
    origin: str
    importer: Callable[[], Any]
    file: Path | None = None

    def load(self) -> type[System]:
        if self.origin == BUILT_IN:
            return _system_in(self.importer(), self.name)
        system = _imported(self.importer, f"The system {self.name} ({self.origin})", self.name)
        if fold(system.name) != fold(self.name):
            raise HarnessError(
                f"{self.origin} lists '{self.name}', but its class is named '{system.name}'. Use one name."
            )
        return system

    def summary(self) -> str:
        """A built-in system is read, not imported, so that listing needs no torch."""
        if self.file is not None:
            return (ast.get_docstring(ast.parse(self.file.read_bytes())) or "").partition("\n")[0]
        from harness.plugin.system import summary

        return summary(self.load())


def listed() -> list[Listed]:
    found = []
    for path in sorted(Path(harness.systems.__file__).parent.glob("[a-z]*")):
        file = path / "__init__.py" if path.is_dir() else path
        if file.suffix == ".py" and file.is_file():
            importer = partial(import_module, f"harness.systems.{path.stem}")
            found.append(Listed(path.stem.replace("_", "-"), BUILT_IN, importer, file))
    for point in entry_points(group=ENTRY_POINTS):
        found.append(Listed(point.name, point.dist.name if point.dist else point.module, point.load))
    return found


def summaries() -> dict[str, str]:
    """Each system's one-line summary, or what is wrong with it."""
    known, found = _usable(listed()), {}
    for each in known:
        try:
            refuse_duplicates(each.name, [other.origin for other in known if fold(other.name) == fold(each.name)])
            found[each.name] = each.summary() + ("" if each.origin == BUILT_IN else f" [{each.origin}]")
        except HarnessError as error:
            found[each.name] = f"BROKEN: {error}"
    return found


def names_system(name: str) -> bool:
    """Whether a name is a system's and not a task's."""
    from harness.data.catalog import builtin_paths

    if not re.fullmatch(r"[\w -]+", name):
        return name.endswith(".py")
    systems = [each.name for each in listed()]
    return match(name, [*builtin_paths(), *systems], "system or task") in systems


def refuse_duplicates(name: str, origins: list[str]) -> None:
    if len(origins) > 1:
        raise HarnessError(f"The name '{name}' belongs to several systems: {'; '.join(origins)}. Rename one.")


def find_system(wanted: str | Path | type[System]) -> type[System]:
    """The system with this name, or in this file. A class passes through, once it is checked."""
    if isinstance(wanted, type):
        return _system_in(wanted, str(wanted))
    if str(wanted).endswith(".py"):
        return _from_file(Path(wanted))
    known = _usable(listed())
    name = match(str(wanted), (each.name for each in known), "system")
    named = [each for each in known if fold(each.name) == fold(name)]
    refuse_duplicates(name, [each.origin for each in named])
    return named[0].load()


def _usable(known: list[Listed]) -> list[Listed]:
    """An installed plugin keeps its name when a later release gains a built-in system of that name."""
    installed = {fold(each.name) for each in known if each.origin != BUILT_IN}
    return [each for each in known if each.origin != BUILT_IN or fold(each.name) not in installed]


def built_in(name: str) -> Listed | None:
    return next((each for each in listed() if each.origin == BUILT_IN and fold(each.name) == fold(name)), None)


def is_built_in(system: type[System]) -> bool:
    namesake, own = built_in(system.name), getattr(inspect.getmodule(system), "__file__", None)
    return bool(namesake and namesake.file and own and Path(own).is_file() and namesake.file.samefile(own))


def _from_file(path: Path) -> type[System]:
    if not path.is_file():
        raise HarnessError(f"There is no file {path}. `harness new system NAME` writes a plugin to start from.")
    forget_plugin()
    return _imported(partial(import_file, path), f"The plugin {path}", str(path))


def _imported(importer: Callable[[], Any], what: str, where: str) -> type[System]:
    opened = OpenedFiles()
    try:
        with running(opened, "it"):
            holder = importer()
    except Exception as error:
        cause = error if isinstance(error, HarnessError) else describe(error)
        raise HarnessError(f"{what} fails to import: {cause}") from error
    system = _system_in(holder, where)
    OpenedFiles.of(system, opened)
    return system


def _system_in(holder: Any, where: str) -> type[System]:
    from harness.plugin.system import System

    if isinstance(holder, ModuleType):
        members = [each for each in vars(holder).values() if getattr(each, "__module__", None) == holder.__name__]
    else:
        members = [holder]
    systems = [each for each in members if isinstance(each, type) and issubclass(each, System)]
    named = list({each: None for each in systems if isinstance(getattr(each, "name", None), str) and each.name.strip()})
    if len(named) != 1:
        raise HarnessError(f"{where} must define one subclass of harness.System with a `name`; it has {len(named)}.")
    if inspect.isabstract(named[0]):
        raise HarnessError(f"{where}: {named[0].__name__} lacks {' and '.join(sorted(named[0].__abstractmethods__))}.")
    return named[0]
