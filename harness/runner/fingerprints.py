"""Hashes of source code, so that an edit to a system, or to what it runs on, is never served a stale result."""

import ast
import hashlib
import inspect
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from harness.plugin.system import System

PACKAGE = Path(__file__).parents[1]
SHARED = ("*.py", "crowd/**/*.py", "data/**/*.py", "nn/**/*.py", "plugin/*.py", "runner/*.py", "scoring/*.py")
LIBRARIES = ("harness-benchmark", "torch", "transformers", "optuna", "numpy", "scipy", "scikit-learn", "cleanlab")


def _hash(files: Iterable[Path]) -> str:
    digests = sorted(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@cache
def shared_code() -> str:
    return _hash(path for form in SHARED for path in PACKAGE.glob(form))


@cache
def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in LIBRARIES}


def system_code(system: type[System]) -> str | None:
    files = system_files(system)
    return None if files is None else _hash(files)


def system_files(system: type[System]) -> list[Path] | None:
    """The files that define a system and its bases, and those beside them that they import.

    None where there is no file, as in a notebook.
    """
    waiting, found = [], set()
    for base in system.__mro__[: system.__mro__.index(System)]:
        module = inspect.getmodule(base)
        path = Path(getattr(module, "__file__", None) or "")
        if not path.is_file():
            return None
        if not path.is_relative_to(PACKAGE / "plugin"):
            waiting.append(path)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported(path)
    return sorted(found)


def _imported(path: Path) -> list[Path]:
    """The files that a module's imports name in its own folder or its own package."""
    top = path.parent
    while (top / "__init__.py").exists():
        top = top.parent
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [(folder, alias.name) for alias in node.names for folder in (top, path.parent)]
        elif isinstance(node, ast.ImportFrom):
            folders = [path.parents[node.level - 1]] if node.level else [top, path.parent]
            dotted = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
            names += [(folder, name) for name in dotted for folder in folders]
    stems = [
        folder.joinpath(*name.split(".")[:depth])
        for folder, name in names
        for depth in range(1, name.count(".") + 2)
        if name.partition(".")[0] != "harness"
    ]
    return [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]
