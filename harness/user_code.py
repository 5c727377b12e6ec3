"""Running the Python that a user names: a plugin, a kind of noise or a metric."""

import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import util
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from harness.errors import HarnessError
from harness.opened_files import OpenedFiles, is_local

_left: dict[str, tuple[list[str], list[str]]] = {}
"""What the user's system, noise and metric have each added to `sys.modules` and to `sys.path`."""


def forget_plugin(kind: str = "system") -> None:
    """Undo the imports of the last file of a kind. They may have been edited, or share names with the next one's."""
    modules, folders = _left.pop(kind, ([], []))
    for name in modules:
        sys.modules.pop(name, None)
    sys.path[:] = [folder for folder in sys.path if folder not in folders]


@contextmanager
def running(opened: OpenedFiles, what: str, kind: str = "system") -> Iterator[None]:
    """A block that runs a plugin's code: what it reads and imports is noted, and it cannot end the command."""
    modules, folders = set(sys.modules), set(sys.path)
    try:
        with opened.watching():
            yield
    except SystemExit as error:
        raise HarnessError(f"{what} called sys.exit: {describe(error)}. Return, or raise an error.") from error
    finally:
        imported, searched = _left.setdefault(kind, ([], []))
        for name in sys.modules.keys() - modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if file and not name.startswith(("harness.", "harness_plugin_")) and Path(file).resolve() in opened.hashes:
                imported.append(name)
        searched += [folder for folder in set(sys.path) - folders if is_local(Path(folder).resolve())]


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


def describe(error: BaseException) -> str:
    """An error in a plugin, on one line, with the last place in the plugin's own code that it passed."""
    ours = (str(Path(__file__).parent), sys.prefix, sys.base_prefix, "<")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def names_code(source: object) -> bool:
    return callable(source) or str(source).endswith(".py")


def own_function(source: Any, kind: str) -> tuple[str, Callable[..., Any]]:
    """A function, or the one called `kind` in a file, after a name for it that ends in a hash of its source."""
    if callable(source):
        stem, function, content = getattr(source, "__name__", kind), source, _contents(source, set())
    else:
        path, opened = Path(source), OpenedFiles()
        if not path.is_file():
            raise HarnessError(f"There is no file {path}. `harness new {kind} NAME` writes one to start from.")
        forget_plugin(kind)
        with calling(kind, path, opened):
            module = import_file(path)
        opened.add_module(module, set())
        stem, function, content = path.stem, getattr(module, kind, None), sorted(opened.hashes.values())
        if not callable(function):
            raise HarnessError(f"{path} must define a function `{kind}`. `harness new {kind} NAME` shows how.")
    plain = re.sub(r"[^a-z0-9]+", "-", stem.lower()).strip("-")[:30] or kind
    return f"{plain}-{hashlib.sha256(repr(content).encode()).hexdigest()[:6]}", function


@contextmanager
def calling(kind: str, name: object, opened: OpenedFiles | None = None) -> Iterator[None]:
    """A block in which any failure of the user's code becomes one message, with its line."""
    try:
        with running(opened or OpenedFiles(), f"The {kind} {name}", kind):
            yield
    except HarnessError:
        raise
    except Exception as error:
        raise HarnessError(f"The {kind} {name} failed: {describe(error)}") from error


def _contents(value: Any, seen: set[int]) -> Any:
    """What decides a function's results: its code, and the values and the user's other functions that it refers to."""
    import numpy as np

    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, [_contents(each, seen) for each in value.co_consts]]
    if isinstance(value, partial):
        return [_contents(each, seen) for each in (value.func, *value.args, *value.keywords.items())]
    if isinstance(value, np.ndarray):
        return value.tolist()
    if not isinstance(value, FunctionType):
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else getattr(value, "__name__", value)
    if id(value) in seen or not is_local(Path(value.__code__.co_filename).resolve()):
        return value.__qualname__
    seen.add(id(value))
    outside = inspect.getclosurevars(value)
    used = {**outside.globals, **outside.nonlocals, **vars(value), **(value.__kwdefaults__ or {})}
    return [
        _contents(each, seen)
        for each in (value.__code__, *(value.__defaults__ or ()), *(used[n] for n in sorted(used)))
    ]
