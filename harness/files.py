"""Where Harness keeps files, and how it writes them: whole or not at all, and never over someone's work."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path
from safetensors import SafetensorError

from harness.errors import HarnessError

PARTIAL = ".partial-"
RECORD = ".harness-files.json"
"""In a folder that Harness writes: the SHA-256 of each file as it was written."""
KEPT = ".kept"
MAKE_ROOM = "Free some space (`harness cache --clear`), or choose another folder with --out or HARNESS_CACHE."


def cache_folder(part: str = "") -> Path:
    """A part of the cache. It lies in a folder of our own, so `HARNESS_CACHE` may hold other things too."""
    return Path(os.environ.get("HARNESS_CACHE") or user_cache_path("harness")).expanduser() / "harness-v1" / part


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder made there replaces `path` when the block ends without error."""
    scratch = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}-{path.name}")
    former = scratch.with_name(f"{scratch.name}.former")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if scratch.is_dir() and path.is_dir():  # a rename cannot replace a folder that has files in it
            path.rename(former)
        scratch.replace(path)
    except OSError as error:
        if error.errno is None or isinstance(error, ConnectionError | TimeoutError):
            raise
        raise HarnessError(f"Could not write {path}: {error.strerror}. {MAKE_ROOM}") from error
    except SafetensorError as error:  # its way of passing on an OSError
        raise HarnessError(f"Could not write {path}: {error}. {MAKE_ROOM}") from error
    finally:
        remove(scratch)
        if former.is_dir() and not path.exists():
            former.rename(path)
        remove(former)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, with the same bytes on every platform."""
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())


def check_writable(folder: Path) -> None:
    """Fail now, not after an hour's work, if nothing can be written in a folder."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    probe = nearest / f"{PARTIAL}{uuid.uuid4().hex[:12]}"
    try:
        probe.write_bytes(b"0")
    except OSError as error:
        raise HarnessError(f"Cannot write in {folder}: {error.strerror}. Free some space, or change --out.") from error
    finally:
        remove(probe)


def sha256_of(content: bytes | Path) -> str:
    """The hash of some bytes or of a file."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def read_hashes(record: Path) -> dict[str, str]:
    """The hashes by file name under `sha256` in a JSON file. A missing or damaged record vouches for nothing."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return dict(json.loads(record.read_bytes())["sha256"])
    return {}


def write_hashes(record: Path, hashes: Mapping[str, str]) -> None:
    """Write what `read_hashes` reads."""
    write_text(record, json.dumps({"format": 1, "sha256": dict(sorted(hashes.items()))}, indent=1) + "\n")


def foreign(folder: Path, names: Iterable[str], hashes: Mapping[str, str]) -> list[str]:
    """Those of the named files that exist and are not as Harness wrote them. They must not be replaced or deleted."""

    def ours(path: Path, digest: str | None) -> bool:
        if digest is None or not path.is_file():
            return False
        if sha256_of(path) == digest:
            return True
        # Git on Windows changes the line ends of what it checks out, which is nobody's edit.
        return path.stat().st_size < 1 << 24 and sha256_of(path.read_bytes().replace(b"\r\n", b"\n")) == digest

    return [name for name in names if os.path.lexists(folder / name) and not ours(folder / name, hashes.get(name))]


def replace_own(folder: Path, files: Mapping[str, bytes | None], earlier: Mapping[str, str] | None = None) -> list[str]:
    """Write each file in `folder`, or delete it where its content is None, and keep the folder's record.

    Foreign files are left as they are, and their names are returned. `earlier` has the hashes of files that Harness
    is known to have written though the record lacks them.
    """
    before = read_hashes(folder / RECORD)
    hashes = dict(earlier or {}) | before
    new = {name: sha256_of(content) for name, content in files.items() if content is not None}
    differing = foreign(folder, files, new)
    left = foreign(folder, differing, hashes)
    for name, content in files.items():
        if name in left:
            continue
        if content is None:
            (folder / name).unlink(missing_ok=True)
            hashes.pop(name, None)
            continue
        if name in differing or not (folder / name).exists():
            with atomic(folder / name) as scratch:
                scratch.write_bytes(content)
        hashes[name] = new[name]
    if hashes != before:
        write_hashes(folder / RECORD, hashes)
    return left


def set_aside(path: Path) -> Path:
    """Rename a file that may hold someone's work to `NAME.kept`, or `NAME.2.kept` and so on. Returns the new path."""
    names = (f"{path.name}{f'.{number}' if number > 1 else ''}{KEPT}" for number in count(1))
    return path.rename(next(free for free in map(path.with_name, names) if not os.path.lexists(free)))
