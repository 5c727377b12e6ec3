"""`harness predict`: a file's labels, written chunk by chunk."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from harness.data.table.reading import Reading
from harness.data.table.streaming import read_items
from harness.errors import HarnessError
from harness.files import atomic
from harness.results.spreadsheet import csv_lines
from harness.saving.model import CHUNK, Model


def label_file(model: Model, file: Path, reading: Reading, output: Path | None, as_json: bool) -> None:
    if output is not None and output.exists() and file.exists() and output.samefile(file):
        raise HarnessError(f"--output {output} is the input file. Name another.")
    chunks = model.rows(read_items(file, second=model.pairs, reading=reading, size=CHUNK))
    chunks = chain([next(chunks, [])], chunks)  # a file that cannot be read fails before anything is written
    pieces = (_json if as_json else _csv)(model.columns, chunks)
    if output is None:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
        sys.stdout.flush()
        return
    # Excel needs the byte-order mark to read UTF-8.
    with (
        atomic(output) as scratch,
        scratch.open("w", encoding="utf-8" if as_json else "utf-8-sig", newline="") as stream,
    ):
        stream.writelines(pieces)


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
