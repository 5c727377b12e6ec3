"""The files of a submission, be it a folder, a zip or one file. Archives are read in memory and never unpacked."""

import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from harness.data.table.data_files import DataFile
from harness.errors import HarnessError

MAX_FILES = 1000
MAX_BYTES = 256 * 2**20
_WANTED = (".json", ".parquet", ".tsv", ".csv", ".jsonl", ".xlsx")


def in_memory(name: str, content: bytes) -> DataFile:
    """One of a submission's files, as the readers of tables take it."""
    return DataFile(name, partial(io.BytesIO, content))


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A zip of these files, without dates, so that the same files give the same bytes."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in sorted(files):
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o644 << 16
            archive.writestr(info, files[name], zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def read_files(path: Path) -> dict[str, bytes]:
    """The data files at `path`, by name. An enclosing folder, hidden files and `__MACOSX` are passed over."""
    if not path.exists():
        raise HarnessError(f"{path} does not exist. Give a submission's folder, a zip or a table of predictions.")
    if path.is_dir():
        found = [file for file in sorted(path.glob("*")) if _wanted(file.relative_to(path).parts)]
        found = found or [file for file in sorted(path.glob("*/*")) if _wanted(file.relative_to(path).parts)]
    elif path.suffix.lower() == ".zip":
        return _read_zip(path)
    else:
        found = [path]
    for file in found:
        if not file.is_file() or (file != path and file.is_symlink()):
            raise HarnessError(f"{file} is not a plain file. Put the file itself there.")
    _check(path, [file.name for file in found], sum(file.stat().st_size for file in found))
    return {file.name: file.read_bytes() for file in found}


def _wanted(parts: Sequence[str]) -> bool:
    return bool(parts) and parts[-1].lower().endswith(_WANTED) and parts[-1][0] != "." and "__MACOSX" not in parts


def _check(path: Path, names: Sequence[str], size: int) -> None:
    if len(names) > MAX_FILES or size > MAX_BYTES:
        raise HarnessError(f"{path} holds more than {MAX_FILES} files or 256 MiB. Leave only the predictions in it.")
    for name in names:
        if names.count(name) > 1:
            raise HarnessError(f"{path} holds more than one {name}. Give one submission at a time.")


def _read_zip(path: Path) -> dict[str, bytes]:
    _check(path, [], path.stat().st_size)
    try:
        with zipfile.ZipFile(path) as archive:
            parts = {info: PurePosixPath(info.filename.replace("\\", "/")).parts for info in archive.infolist()}
            found = [info for info in parts if _wanted(parts[info]) and not info.is_dir()]
            _check(path, [parts[info][-1] for info in found], sum(info.file_size for info in found))
            # Only deflate lets zipfile stop at the declared size, which is what was checked.
            if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in found):
                raise zipfile.BadZipFile("it uses a compression other than deflate")
            return {parts[info][-1]: archive.open(info).read(info.file_size + 1) for info in found}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise HarnessError(f"{path} cannot be read as a zip: {error}. Zip it again, or give the folder.") from error
