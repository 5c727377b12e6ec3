"""`harness predict`: a file's labels, written chunk by chunk."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from harness.data.table.reading import Reading
from harness.data.table.streaming import read_items
from harness.errors import HarnessError
from harness.files import atomic, cache_folder, foreign, read_hashes, set_aside, sha256_of, write_hashes
from harness.progress import note
from harness.results.spreadsheet import csv_lines
from harness.saving.model import CHUNK, Model


def label_file(model: Model, file: Path, reading: Reading, output: Path | None, as_json: bool) -> None:
    """Write the labels of `file` to `output`, or else to standard output, as CSV or JSON."""
    if output is not None and output.exists() and file.exists() and output.samefile(file):
        raise HarnessError(f"--output {output} is the input file. Name another.")
    if output is not None:
        _is_unrecorded(output)
    chunks = model.rows(read_items(file, second=model.pairs, reading=reading, size=CHUNK, trained=model.trained_on))
    chunks = chain([next(chunks, [])], chunks)  # a file that cannot be read fails before anything is written
    pieces = (_json if as_json else _csv)(model.columns, chunks)
    if output is None:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
        sys.stdout.flush()
        return
    with atomic(output) as scratch:
        # Excel needs the byte-order mark to read UTF-8.
        with scratch.open("w", encoding="utf-8" if as_json else "utf-8-sig", newline="") as stream:
            stream.writelines(pieces)
        digest = sha256_of(scratch)
        if _is_unrecorded(output) and sha256_of(output) != digest:
            note(f"{output} may have been edited, so it is kept as {set_aside(output).name}.")
    with suppress(HarnessError):  # without a cache, the next prediction sets this one aside
        write_hashes(_record(output), {output.name: digest})


def _record(output: Path) -> Path:
    """The hash of a prediction is kept in the cache, so that nothing else appears in the user's folder."""
    return cache_folder("predictions") / f"{sha256_of(bytes(output.resolve()))[:32]}.json"


def _is_unrecorded(output: Path) -> bool:
    """Whether a prediction of which there is no hash is in the way. Anything else in the way is refused."""
    if not foreign(output.parent, [output.name], hashes := read_hashes(_record(output))):
        return False
    if output.is_file() and not hashes:
        with output.open("rb") as stream:
            start = stream.read(32)
        if not start or start.startswith(("\ufeffid,text,label,p_".encode(), b'{"predictions": [')):
            return bool(start)
    raise HarnessError(f"--output {output} exists, and is not a prediction as Harness wrote it. Name another file.")


def _csv(columns: list[str], chunks: Iterator[list[list[Any]]]) -> Iterator[str]:
    def cell(value: Any) -> Any:
        if isinstance(value, list):
            return json.dumps(value, ensure_ascii=False)
        return round(value, 6) if isinstance(value, float) else value

    yield csv_lines([columns])
    for rows in chunks:
        yield csv_lines([*map(cell, row)] for row in rows)


def _json(columns: list[str], chunks: Iterator[list[list[Any]]]) -> Iterator[str]:
    yield '{"predictions": ['
    for number, row in enumerate(chain.from_iterable(chunks)):
        yield f"{',' * bool(number)}\n{json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)}"
    yield "\n]}\n"
