"""Finding systems: the built-in ones, plugin files, and installed packages' entry points."""

from __future__ import annotations

import ast
import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module, util
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import harness.systems
from harness.errors import HarnessError
from harness.names import fold, match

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
        system = _system_in(_importing(self.importer, f"The system {self.name} ({self.origin})"), self.name)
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
    known, found = listed(), {}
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
    """The system with this name, or in this file. A class passes through, once its name is checked."""
    known = listed()
    if not isinstance(wanted, type) and not str(wanted).endswith(".py"):
        name = match(str(wanted), (each.name for each in known), "system")
        named = [each for each in known if fold(each.name) == fold(name)]
        refuse_duplicates(name, [each.origin for each in named])
        return named[0].load()
    system = _system_in(wanted if isinstance(wanted, type) else _import_file(Path(wanted)), str(wanted))
    for each in known:
        if fold(each.name) == fold(system.name) and not _same_file(each, system):
            refuse_duplicates(system.name, [each.origin, str(wanted)])
    return system


def _same_file(other: Listed, system: type[System]) -> bool:
    own = getattr(inspect.getmodule(system), "__file__", None)
    return own is not None and Path(own).samefile(other.file or inspect.getfile(other.load()))


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise HarnessError(f"There is no file {path}. `harness new system NAME` writes a plugin to start from.")
    path = path.resolve()
    name = f"harness_plugin_{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
    spec = util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # last, so that a file such as optuna.py beside it hides no library
        sys.path.append(str(path.parent))
    # Compiled here, since cached bytecode can miss an edit made within the same second.
    _importing(lambda: exec(compile(path.read_bytes(), path, "exec"), vars(module)), f"The plugin {path}")
    return module


def _importing(importer: Callable[[], Any], what: str) -> Any:
    try:
        return importer()
    except (Exception, SystemExit) as error:
        raise HarnessError(f"{what} fails to import: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An error in a plugin, on one line, with the last place in the plugin's own code that it passed."""
    ours = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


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
