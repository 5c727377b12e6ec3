"""Finding systems: the built-in ones, plugin files, and installed packages' entry points."""

from __future__ import annotations

import ast
import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from harness.plugin.opened_files import OpenedFiles, is_local

if TYPE_CHECKING:
    from harness.plugin.system import System

ENTRY_POINTS = "harness.systems"
BUILT_IN = "built in"
_left: dict[str, list[str]] = {"modules": [], "folders": []}
"""What plugins have added to `sys.modules` and to `sys.path`."""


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


def forget_plugin() -> None:
    """Undo the last plugin file's imports. Its modules may have been edited, or the next one's may have their names."""
    for name in _left["modules"]:
        sys.modules.pop(name, None)
    sys.path[:] = [folder for folder in sys.path if folder not in _left["folders"]]
    _left.update(modules=[], folders=[])


@contextmanager
def running(opened: OpenedFiles, what: str) -> Iterator[None]:
    """A block that runs a plugin's code: what it reads and imports is noted, and it cannot end the command."""
    modules, folders = set(sys.modules), set(sys.path)
    try:
        with opened.watching():
            yield
    except SystemExit as error:
        raise HarnessError(f"{what} called sys.exit: {describe(error)}. Return, or raise an error.") from error
    finally:
        files = {
            name: getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in sys.modules.keys() - modules
        }
        ours = ("harness.", "harness_plugin_")
        _left["modules"] += [
            name
            for name, file in files.items()
            if file and not name.startswith(ours) and Path(file).resolve() in opened.hashes
        ]
        _left["folders"] += [folder for folder in set(sys.path) - folders if is_local(Path(folder).resolve())]


def import_file(path: Path) -> ModuleType:
    """Run a user's Python file as a module."""
    path, source = path.resolve(), path.read_bytes()
    name = f"harness_plugin_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    spec = util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # last, so that a file such as optuna.py beside it hides no library
        sys.path.append(str(path.parent))
    # Compiled here, since cached bytecode can miss an edit made within the same second.
    exec(compile(source, path, "exec"), vars(module))
    return module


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
