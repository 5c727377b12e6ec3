"""What a system's results depend on, beyond its data and parameters. No edit is ever served a stale result."""

import ast
import hashlib
import inspect
import json
import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from functools import cache as once
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from harness import cache
from harness.opened_files import OUTPUT, OpenedFiles, content_hash, imported_names
from harness.plugin.system import System

PACKAGE = Path(__file__).parents[1]
ENGINE = (
    "crowd/aggregation.py",
    "crowd/trust.py",
    "data/items.py",
    "data/labels.py",
    "data/splitting.py",
    "nn/*.py",
    "plugin/history.py",
    "plugin/lab.py",
    "plugin/out_of_fold.py",
    "plugin/parameters.py",
    "plugin/system.py",
    "runner/experiment.py",
    "runner/label_findings.py",
    "runner/tuning.py",
    "scoring/annotator_error.py",
    "scoring/dev_loss.py",
    "scoring/f1.py",
    "scoring/metrics.py",
)
"""The code between a system's data and its predictions. What reads or draws the data is covered by the data's hash."""
LIBRARIES = ("torch", "transformers", "optuna", "numpy", "scipy", "scikit-learn", "cleanlab", "crowd-kit")


@once
def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in ("harness-benchmark", *LIBRARIES)}


@once
def engine_code() -> str:
    return cache.code_hash(*(path for form in ENGINE for path in sorted(PACKAGE.glob(form))))


def system_code(system: type[System]) -> str:
    """A hash of the system's source. Where that cannot be read, as in a notebook, no two runs share one."""
    if not (files := system_files(system)):
        return uuid.uuid4().hex[:16]
    digests = sorted(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def system_files(system: type[System]) -> list[Path]:
    """The files that define a system and its bases, its own first, and those beside them that they import."""
    waiting = []
    for base in system.__mro__[: system.__mro__.index(System)]:
        path = Path(getattr(inspect.getmodule(base), "__file__", None) or "")
        if not path.is_file():
            return []
        if not path.is_relative_to(PACKAGE / "plugin"):
            waiting.append(path)
    found: dict[Path, None] = {}
    while waiting:
        if (path := waiting.pop(0)) not in found:
            found[path] = None
            waiting += _beside(path)
    return list(found)


def _beside(path: Path) -> Iterator[Path]:
    """The files that a module's imports name in its own folder or its own package."""
    top = path.parent
    while (top / "__init__.py").exists():
        top = top.parent
    for name in imported_names(ast.walk(ast.parse(path.read_bytes())), ".".join(path.parent.relative_to(top).parts)):
        if name.partition(".")[0] != "harness" or name.startswith("harness.systems."):
            for stem in (folder.joinpath(*name.split(".")) for folder in (top, path.parent)):
                yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))


def home_of(system: type[System]) -> Path:
    """The folder from which a manifest names the files that a plugin read."""
    return next((path.resolve().parent for path in system_files(system)), Path.cwd())


def plugin_files(system: type[System]) -> OpenedFiles:
    """The local files that a plugin is known to depend on so far."""
    opened, seen = OpenedFiles.of(system), set[Path]()
    for base in system.__mro__:
        if not base.__module__.startswith("harness."):
            opened.add_module(sys.modules.get(base.__module__), seen)
    return opened


def are_unchanged(files: Mapping[str, str], home: Path) -> bool:
    return all(content_hash(home / name) == held for name, held in files.items())


class Ledger:
    """The files behind the cached results of one system in one setting.

    Every key of those results includes `token`. When one of the files changes, the ledger starts anew with another.
    """

    def __init__(self, name: str, again: bool = False) -> None:
        with cache.locked(f"{name}-ledger"):
            self._open(name)
            if again or any(content_hash(path) != held for path, held in self.read()):
                cache.forget("ledgers", name)
                self._open(name)

    def _open(self, name: str) -> None:
        entry = cache.stored("ledgers", name, lambda _: {"token": uuid.uuid4().hex})
        self.token, self._log = entry.facts["token"], entry.folder / entry.facts["token"]

    def _lines(self) -> list[tuple[Path, str]]:
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [(Path(name), held) for name, held in map(json.loads, filter(lambda line: line.endswith("]"), lines))]

    def read(self) -> list[tuple[Path, str]]:
        lines = self._lines()
        outputs = {path for path, held in lines if held == OUTPUT}
        return [(path, held) for path, held in lines if path not in outputs]

    def add(self, hashes: Mapping[Path, str]) -> None:
        if new := hashes.items() - set(self._lines()):
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a") as log:
                log.write("".join(f"\n{json.dumps([str(path), held])}" for path, held in sorted(new)))

    def files(self, home: Path) -> dict[str, str]:
        """Each file's hash, by its path from `home`."""
        return dict(sorted((relative(path, home), held) for path, held in self.read()))


def relative(path: Path, start: Path) -> str:
    """On Windows, no relative path leads to another drive."""
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()
