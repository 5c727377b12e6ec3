"""Finding a task's files: in HARNESS_DATA, in the cache, or by a checked download."""

import hashlib
import os
import shutil
from pathlib import Path, PurePosixPath

from filelock import FileLock

from harness.data.definition import File
from harness.errors import HarnessError
from harness.files import atomic, cache_folder
from harness.progress import note


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def _is_intact(path: Path, file: File) -> bool:
    if file.sha256:
        return file_hash(path) == file.sha256
    return not file.md5 or file_hash(path, "md5") == file.md5


def _cached(file: File) -> Path:
    """The checksum is in the path, so tasks that give one name to different files cannot collide."""
    return cache_folder("data") / (file.sha256 or file.md5 or "")[:16] / PurePosixPath(file.path).name


def _download(file: File, task: str) -> Path:
    """The bytes of an unfinished download stay in the cache under another name, and the next download adds to them."""
    from harness.data.transfer import transfer

    path = _cached(file)
    unfinished = path.with_name(f"{path.name}.unfinished")
    by_hand = f"download {file.url} by hand and run `harness fetch {task} --from PATH`"
    with FileLock(cache_folder("locks") / f"{path.parent.name}.lock"):
        if find(file, task):  # another process held the lock, and has downloaded it
            return path
        note(f"Downloading {file.url}")
        with atomic(path) as scratch:
            try:
                transfer(str(file.url), unfinished)
            except HarnessError as error:
                raise HarnessError(
                    f"Could not download {file.path} ({error}). Check the network and try again, or {by_hand}."
                ) from error
            unfinished.replace(scratch)
            if not _is_intact(scratch, file):
                raise HarnessError(f"The download of {file.path} has a wrong checksum. Try again, or {by_hand}.")
    return path


def checksum(file: File, path: Path) -> str:
    """The SHA-256 of a located file or, if that is all that its source publishes, `md5-` and its MD5."""
    return file.sha256 or (f"md5-{file.md5}" if file.md5 else file_hash(path))


def _checked(path: Path, file: File, task: str) -> Path:
    if not _is_intact(path, file):
        raise HarnessError(f"{path} is not the file that {task} expects: its checksum is wrong. Replace or remove it.")
    return path


def find(file: File, task: str) -> Path | None:
    """An intact copy of a downloadable file, in HARNESS_DATA or else in the cache."""
    if (folder := os.environ.get("HARNESS_DATA")) and (path := Path(folder).expanduser() / file.path).is_file():
        return _checked(path, file, task)
    return _cached(file) if _cached(file).is_file() and _is_intact(_cached(file), file) else None


def locate(file: File, home: Path, task: str) -> Path:
    """The file on this machine, checked against its checksum. `home` is the folder of the task's definition."""
    if file.url is None:
        if not (home / file.path).is_file():
            raise HarnessError(f"{home / file.path} is missing. Correct its path under [files] in {task}.")
        return _checked(home / file.path, file, task)
    if not (file.sha256 or file.md5):
        raise HarnessError(f"{task} gives {file.path} a url but no sha256. Add one.")
    return find(file, task) or _download(file, task)


def adopt(files: list[File], given: Path) -> list[File]:
    """Copy into the cache the files that `given`, a file or a folder, holds under any name. Returns those found."""
    if not given.exists():
        raise HarnessError(f"{given} does not exist. Give --from a downloaded file, or a folder of them.")
    wanted = {file.sha256 or file.md5: file for file in files if file.url}
    algorithms = {"sha256" if file.sha256 else "md5" for file in wanted.values()}
    suffixes = {PurePosixPath(file.path).suffix for file in wanted.values()} | {".txt"}  # browsers add it
    candidates = [given] if given.is_file() else [p for p in sorted(given.rglob("*")) if p.suffix in suffixes]
    found = []
    for path in filter(Path.is_file, candidates):
        for algorithm in algorithms:
            if file := wanted.pop(file_hash(path, algorithm), None):
                with atomic(_cached(file)) as scratch:
                    shutil.copyfile(path, scratch)
                found.append(file)
    return found
