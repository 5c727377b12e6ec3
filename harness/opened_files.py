"""Which local files a plugin reads: its modules and its data. A result is only as fresh as these."""

import ast
import hashlib
import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from types import ModuleType
from weakref import WeakKeyDictionary

from harness.files import cache_folder

OUTPUT = "output"
"""In place of the hash of a file that a plugin names only to write it, such as its log."""
_records: WeakKeyDictionary[type, OpenedFiles] = WeakKeyDictionary()
_watching: list[OpenedFiles] = []
_hashing = threading.local()
_imported: dict[Path, tuple[object, str]] = {}
"""Each module's spec, which a reload renews, and the hash that its file had then."""


def content_hash(path: Path) -> str:
    """Empty where there is no such file, since a plugin may have looked for it."""
    try:
        status = path.stat()
        return _hash(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if path.is_file() else ""
    except OSError:
        return ""


@lru_cache(maxsize=4096)
def _hash(path: Path, *state: int) -> str:
    _hashing.now = True  # so that this reading is not taken for the plugin's
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    finally:
        _hashing.now = False


def is_local(path: Path) -> bool:
    """Whether a file is the user's, and not a library's, the system's, a cache's or ours."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(path.is_relative_to(folder) for folder in (*_foreign_folders(), cache_folder().resolve()))


@cache
def _foreign_folders() -> list[Path]:
    from huggingface_hub.constants import HF_HOME, HF_HUB_CACHE

    package, python = Path(__file__).parent, [sysconfig.get_path(name) for name in ("stdlib", "scripts")]
    system = ["/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share"]
    return [Path(str(folder)).resolve() for folder in (package, HF_HOME, HF_HUB_CACHE, *python, *system)]


@dataclass(eq=False)
class OpenedFiles:
    hashes: dict[Path, str] = field(default_factory=dict)
    """What each file held when it was read."""
    ignored: set[Path] = field(default_factory=set)
    """Files that the plugin wrote itself, and folders that a key covers already."""
    named: set[Path] = field(default_factory=set)
    """Files that the plugin names, and has not been seen to read."""
    on_reading: Callable[[], object] = lambda: None
    """Called when `hashes` has changed, before the plugin can make anything of the file."""

    @staticmethod
    def of(system: type, found: OpenedFiles | None = None) -> OpenedFiles:
        """The one record of a system. `found` is what importing it has just opened."""
        return _records.setdefault(system, found or OpenedFiles())

    @contextmanager
    def watching(self) -> Iterator[None]:
        _listen()
        _watching.append(self)
        # Bytecode goes by a file's size and its time in whole seconds, and so can miss an edit.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            _watching.pop()
            sys.dont_write_bytecode = before

    def add(self, path: Path, held: str | None = None) -> None:
        if self.ignored.isdisjoint([path, *path.parents]):
            now = held or content_hash(path)
            if self.hashes.get(path) != now:
                self.hashes[path] = now
                self.on_reading()

    def add_named(self, names: Iterable[object], home: Path) -> None:
        """Add the files that some texts name. A compiled library opens its files without Python's knowledge."""
        for name in names:
            for folder in (home, Path()) if isinstance(name, str) and "\n" not in name else ():
                with suppress(OSError, ValueError, RuntimeError):
                    path = (folder / Path(str(name)).expanduser()).resolve()
                    if path.is_file() and is_local(path) and path not in self.hashes:
                        self.add(path)
                        self.named.add(path)

    def add_module(self, module: ModuleType | None, seen: set[Path]) -> None:
        """Add a module that is imported already, with the local modules that it imports and the files that it names."""
        path = Path(getattr(module, "__file__", None) or "").resolve()
        if module is None or path in seen or path.suffix != ".py" or not (path.is_file() and is_local(path)):
            return
        seen.add(path)
        if path not in _imported or _imported[path][0] is not module.__spec__:
            _imported[path] = (module.__spec__, self.hashes.get(path) or content_hash(path))
        self.add(path, _imported[path][1])
        with suppress(SyntaxError):  # it was edited since, and its hash tells that
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
            self.add_named((node.value for node in nodes if isinstance(node, ast.Constant)), path.parent)
            for name in imported_names(nodes, module.__package__ or ""):
                self.add_module(sys.modules.get(name), seen)


def imported_names(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    """The dotted name of each module that these statements may import, with the packages above it."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            above = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            names = [".".join(filter(None, [*above, node.module, alias.name])) for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))


@cache
def _listen() -> None:
    _foreign_folders()
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple) -> None:
    if (
        not _watching
        or event not in ("open", "sqlite3.connect")
        or not isinstance(arguments[0], str | bytes | os.PathLike)
    ):
        return
    if getattr(_hashing, "now", False):
        return
    path, opened = Path(os.fsdecode(arguments[0])).absolute(), _watching[-1]
    if "__pycache__" in path.parts:
        with suppress(ValueError):
            path = Path(source_from_cache(str(path)))
    if not is_local(path) or not is_local(path := path.resolve()) or path.is_dir():
        return
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT):
        if path in opened.named:
            opened.add(path, OUTPUT)
        opened.ignored.add(path)
    else:
        opened.named.discard(path)
        opened.add(path)
