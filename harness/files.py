"""Where Harness keeps files, and how it writes them: whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path
from safetensors import SafetensorError

from harness.errors import HarnessError

PARTIAL = ".partial-"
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
