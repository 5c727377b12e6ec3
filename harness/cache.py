"""The cache: folders named by a hash of everything that could change their content, each stored with its cost."""

import ast
import hashlib
import itertools
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from harness.errors import HarnessError
from harness.files import MAKE_ROOM, PARTIAL, atomic, cache_folder, remove

KINDS = ("encodings", "augmentations", "models", "ledgers", "stages", "studies")
RECORD = "record.json"
SCHEDULER = Path("/proc/thread-self/schedstat")


def key(*parts: Any) -> str:
    """A hash of plain values, arrays, dataclasses and objects that have a `digest`."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if hasattr(value, "digest"):
        return value.digest
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        return [type(value).__name__, *(getattr(value, each.name) for each in fields(value))]
    raise TypeError(f"A {type(value).__name__} cannot be part of a cache key: pass arrays, splits or plain values.")


class _WithoutWording(ast.NodeTransformer):
    """Drops what cannot change a result: docstrings, and the messages of errors and notes."""

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(node.exc.func) if isinstance(node.exc, ast.Call) else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_note = isinstance(node.value, ast.Call) and getattr(node.value.func, "id", None) == "note"
        return None if is_note or isinstance(node.value, ast.Constant) else node


@cache
def code_hash(*paths: str | Path) -> str:
    """A hash of what some Python files do, for the key of what they compute. Rewording them leaves it alone."""
    return key([ast.dump(_WithoutWording().visit(ast.parse(Path(path).read_bytes()))) for path in paths])


@dataclass
class Bill:
    """What a piece of work drew on, whether that was computed now or found in the cache."""

    seconds: dict[str, float] = field(default_factory=dict)
    """The first cost of each entry, by its key, so that an entry used twice is counted once."""
    models: dict[str, str] = field(default_factory=dict)
    """The revision of each pretrained encoder."""
    elsewhere: float = 0.0
    """Time that passed during this work and is charged to another entry, or to none."""


_bill: ContextVar[Bill | None] = ContextVar("bill", default=None)


def charge(seconds: Mapping[str, float], models: Mapping[str, str]) -> None:
    """Add to the bill of the work in progress."""
    if (bill := _bill.get()) is not None:
        bill.seconds.update(seconds)
        bill.models.update(models)


def clock() -> float:
    """Seconds on a clock that stops while this thread waits for a core, so that a busy machine adds no cost.

    Only Linux reports that wait.
    """
    waited = int(SCHEDULER.read_text().split()[1]) / 1e9 if SCHEDULER.exists() else 0.0
    return time.perf_counter() - waited


@contextmanager
def billed(name: str) -> Iterator[Bill]:
    """Collect the bill of a block; its own time goes under `name`."""
    bill, outer, start = Bill(), _bill.get(), clock()
    token = _bill.set(bill)
    try:
        yield bill
    finally:
        _bill.reset(token)
        elapsed = max(clock() - start, bill.elsewhere)
        bill.seconds[name] = elapsed - bill.elsewhere
        if outer is not None:
            outer.elsewhere += elapsed


@dataclass(frozen=True)
class Stored:
    """One stored result."""

    folder: Path
    facts: dict[str, Any]
    seconds: dict[str, float]
    models: dict[str, str]

    def arrays(self) -> dict[str, np.ndarray]:
        with np.load(self.folder / "arrays.npz", allow_pickle=False) as stored:
            return dict(stored)

    def charge(self) -> None:
        charge(self.seconds, self.models)


def save_arrays(folder: Path, arrays: Mapping[str, Any]) -> None:
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)


def read(folder: Path) -> Stored | None:
    """The entry in a folder, unless it is missing or one of its files was cut short."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if any((folder / name).stat().st_size != size for name, size in record["sizes"].items()):
            return None
        os.utime(folder)
    except OSError, ValueError:
        return None
    return Stored(folder, record["facts"], record["seconds"], record["models"])


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Wait for any other process that is working on the same thing."""
    lock = FileLock(cache_folder("locks") / name)
    try:
        with billed("waiting"):
            lock.acquire()
    except OSError as error:
        raise HarnessError(f"Could not write in {cache_folder()}: {error.strerror}. {MAKE_ROOM}") from error
    try:
        yield
    finally:
        lock.release()


def stored(kind: str, name: str, make: Callable[[Path], dict[str, Any]]) -> Stored:
    """The entry under this key. If there is none, `make` fills a folder and returns facts to keep with it."""
    folder = cache_folder(kind) / name
    entry = read(folder)
    if entry is None:
        with locked(name):
            entry = read(folder) or _make(folder, make)
    entry.charge()
    return entry


def holds(kind: str, name: str) -> bool:
    return read(cache_folder(kind) / name) is not None


def gathered(
    kind: str, series: str, wanted: Iterable[str], make: Callable[[list[str], Path], object]
) -> Iterator[tuple[Stored, dict[str, int]]]:
    """Entries that together hold the wanted things, each with the places in it of those that it supplies.

    The things that no entry of the series holds yet go to `make`, which stores them in that order as one more entry.
    """
    missing = dict.fromkeys(wanted)

    def fill(folder: Path) -> dict[str, Any]:
        make(list(missing), folder)
        return {"holds": list(missing)}

    for name in (key(series, number) for number in itertools.count()):
        if not missing:
            return
        entry = read(cache_folder(kind) / name) or stored(kind, name, fill)
        places = {thing: place for place, thing in enumerate(entry.facts["holds"]) if thing in missing}
        if places:
            missing = {thing: None for thing in missing if thing not in places}
            entry.charge()
            yield entry, places


def _make(folder: Path, make: Callable[[Path], dict[str, Any]]) -> Stored:
    with atomic(folder) as scratch:
        scratch.mkdir()
        with billed(folder.name) as bill:
            facts = make(scratch)
        sizes = {path.name: path.stat().st_size for path in scratch.iterdir()}
        record = json.dumps({"facts": facts, "seconds": bill.seconds, "models": bill.models, "sizes": sizes})
        (scratch / RECORD).write_text(record)
    return Stored(folder, json.loads(record)["facts"], bill.seconds, bill.models)


def budget() -> int:
    """The most bytes that computed results may take."""
    text = os.environ.get("HARNESS_CACHE_GB") or "20"
    try:
        return int(float(text) * 1e9)
    except ValueError, OverflowError:
        raise HarnessError(f"HARNESS_CACHE_GB is '{text}'. Set it to a number of gigabytes, such as 20.") from None


def size(folder: Path) -> int:
    """The bytes in a folder, leaving out files that another process removes meanwhile."""
    total = 0
    for parent, _, names in folder.walk():
        for name in names:
            with suppress(FileNotFoundError):
                total += (parent / name).lstat().st_size
    return total


def _entries(kinds: Sequence[str] = KINDS) -> list[Path]:
    ours = "[0-9a-f]" * 32
    return [path for kind in kinds for form in (ours, f"{PARTIAL}*") for path in cache_folder(kind).glob(form)]


def trim() -> None:
    """Remove the entries that were used longest ago until the rest fit the budget.

    The latest may be in use, so they stay: for a day if a run holds them throughout, else for minutes.
    """
    found = []
    for folder in _entries():
        with suppress(FileNotFoundError):
            found.append((folder.stat().st_mtime, size(folder), folder))
    excess = sum(nbytes for _, nbytes, _ in found) - budget()
    for used, nbytes, folder in sorted(found):
        unfinished = folder.name.startswith(PARTIAL)
        spared = 86_400 if unfinished or folder.parent.name in ("ledgers", "models", "studies") else 600
        if used < time.time() - spared and (excess > 0 or unfinished):
            remove(folder)
            excess -= nbytes


def clear(kinds: Sequence[str] = KINDS) -> None:
    """Remove every computed result. Downloaded data stays."""
    for folder in _entries(kinds):
        remove(folder)


def forget(kind: str, name: str) -> None:
    remove(cache_folder(kind) / name)
