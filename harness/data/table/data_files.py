"""Files, plain or packed, as streams of bytes or text."""

import csv
import gzip
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from charset_normalizer import from_bytes

from harness.data.table.cells import MOST_DEPTH
from harness.errors import HarnessError

GRIDS, DOCUMENTS, WORKBOOKS = (".csv", ".tsv", ".tab", ".txt"), (".json", ".jsonl", ".ndjson"), (".xlsx", ".xlsm")
SUFFIXES = (*GRIDS, *DOCUMENTS, *WORKBOOKS, ".parquet")
MOST_BYTES = 500_000_000
# Offered the other code pages too, the detector misreads a third of short Western European files.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SAMPLE = 1 << 20


@dataclass(frozen=True)
class DataFile:
    name: str
    open: Callable[[], Any]
    """Gives a new stream of the file's bytes."""
    member: str = ""
    """Its full name in a zip."""

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Whatever goes wrong in reading them becomes a message."""
        try:
            with self.open() as stream:
                yield gzip.GzipFile(fileobj=stream) if self.name.lower().endswith(".gz") else stream  # type: ignore[misc]
        except RecursionError as error:
            raise HarnessError(f"{self} nests values more than {MOST_DEPTH} deep. Save it as flat records.") from error
        except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, csv.Error) as error:
            raise HarnessError(f"Could not read {self}: {error}. Check the file, or save it again.") from error

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
        """The file as text with its own line ends, in `encoding` or in the one that charset-normalizer finds."""
        with self.stream() as stream:
            try:
                encoding = encoding or _encoding(stream)
                stream.seek(0)
                text = io.TextIOWrapper(stream, encoding, newline="")
                if text.read(1) != "\ufeff":
                    text.seek(0)
            except (UnicodeError, LookupError) as error:
                raise self._undecodable(encoding) from error
            try:
                yield text
            except UnicodeError as error:
                raise self._undecodable(encoding) from error

    def _undecodable(self, encoding: str | None) -> HarnessError:
        return HarnessError(
            f"{self} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as UTF-8, or name its "
            "encoding, as in --encoding cp1256."
        )


def _encoding(stream: IO[bytes]) -> str:
    blocks = iter(lambda: stream.read(SAMPLE) + stream.readline(), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    sample += stream.read(-len(sample) % 4 if b"\0" in sample else 0)  # the rest of a wide line break
    fits = from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=0.5)
    return sorted((fit for fit in fits if "\0" not in str(fit)), key=lambda fit: fit.encoding != "utf_8")[0].encoding


def check_size(name: object, size: int) -> None:
    if size > MOST_BYTES:
        raise HarnessError(f"{name} holds over {MOST_BYTES // 10**6} MB, the limit for a table. Use a part of it.")


def tables_among(names: Sequence[str], where: object) -> list[str]:
    """The data files in a folder or a zip. Hidden files, read-mes and `.txt` beside other formats are not."""
    aside = re.compile(r"(^|/)(\.|~\$|__MACOSX|readme|licen[cs]e)", re.IGNORECASE)
    stems = {name: PurePosixPath(name.lower().removesuffix(".gz")) for name in sorted(names) if not aside.search(name)}
    found = [name for name, stem in stems.items() if stem.suffix in SUFFIXES]
    found = [name for name in found if stems[name].suffix != ".txt"] or found
    if len({stems[name].with_suffix("") for name in found}) < max(len(found), 1):
        problem = "one table in two formats" if found else f"no {', '.join(SUFFIXES)} file"
        raise HarnessError(f"{where} holds {problem}. Name the files to read, as in train.csv,dev.csv.")
    return found


def files_at(path: Path, name: str) -> list[DataFile]:
    """The file at a path, or the data files in it if it is a zip. Nothing is unpacked to disk."""
    file = DataFile(name, partial(path.open, "rb"))
    if file.suffix != ".zip":
        return [file]
    with file.stream() as stream, zipfile.ZipFile(stream) as archive:
        members = tables_among(archive.namelist(), path)
    top = len(posixpath.commonpath([posixpath.dirname(member.lstrip("/")) for member in members]))
    return [DataFile(own[top:].lstrip("/"), partial(_member, path, own), own) for own in members]


def _member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(name)
