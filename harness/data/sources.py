"""Finding a task's files: in HARNESS_DATA, in the cache, or by a checked download."""

import hashlib
import os
import shutil
from pathlib import Path, PurePosixPath

from harness.data.definition import File
from harness.errors import HarnessError
from harness.files import atomic, cache_folder
from harness.progress import note

TIMEOUT = 8  # seconds of silence from a server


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


def _download(file: File, task: str) -> None:
    import pooch
    import requests

    note(f"Downloading {file.url}")
    by_hand = f"download {file.url} by hand and run `harness fetch {task} --from PATH`"
    with atomic(_cached(file)) as scratch:
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=1 << 20)(file.url, str(scratch), None)
        except requests.RequestException as error:
            reason = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
            raise HarnessError(
                f"Could not download {file.path} ({reason}). Check the network and try again, or {by_hand}."
            ) from error
        if not _is_intact(scratch, file):
            raise HarnessError(
                f"The download of {file.path} is damaged: its checksum is wrong. Try again, or {by_hand}."
            )


def locate(file: File, home: Path, task: str) -> Path:
    """The file on this machine, checked against its checksum. `home` is the folder of the task's definition."""
    if file.url is None:
        path = home / file.path
        if not path.is_file():
            raise HarnessError(f"{path} is missing. The task {task} names it under [files]: correct the path there.")
    elif not (file.sha256 or file.md5):
        raise HarnessError(f"The task {task} gives {file.path} a url but no sha256. Add one.")
    elif (
        not (folder := os.environ.get("HARNESS_DATA")) or not (path := Path(folder).expanduser() / file.path).is_file()
    ):
        if not (_cached(file).is_file() and _is_intact(_cached(file), file)):
            _download(file, task)
        return _cached(file)
    if not _is_intact(path, file):
        raise HarnessError(f"{path} is not the file that {task} expects: its checksum is wrong. Replace or remove it.")
    return path


def adopt(files: list[File], given: Path) -> list[File]:
    """Copy into the cache the files that `given`, a file or a folder, holds under any name. Returns those found."""
    if not given.exists():
        raise HarnessError(f"{given} does not exist. Give --from a downloaded file, or a folder of them.")
    wanted = {file.sha256 or file.md5: file for file in files if file.url}
    algorithms = {"sha256" if file.sha256 else "md5" for file in wanted.values()}
    suffixes = {PurePosixPath(file.path).suffix for file in wanted.values()}
    candidates = [given] if given.is_file() else [p for p in sorted(given.rglob("*")) if p.suffix in suffixes]
    found = []
    for path in filter(Path.is_file, candidates):
        for algorithm in algorithms:
            if file := wanted.pop(file_hash(path, algorithm), None):
                with atomic(_cached(file)) as scratch:
                    shutil.copyfile(path, scratch)
                found.append(file)
    return found
