"""A data file or a frame with a few cells changed or a column added, and all else as it was."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from harness.data.table.cells import Grid, Table, cell, title_of
from harness.data.table.data_files import DOCUMENTS, GRIDS, WORKBOOKS, DataFile
from harness.data.table.documents import documents, records_of
from harness.data.table.workbook_cells import with_cells

Edits = dict[str, dict[int, Any]]
"""By column and by the row's number in its file: the new cell, as a text or a tuple of texts."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _typed_like(column: Iterable[Any]) -> Callable[[Any], Any]:
    """From a new cell to a value of the column's own type, so that a label among numbers is a number."""
    parts = (part for value in column for part in (value if isinstance(cell(value), tuple) else [value]))
    known = {text: part for part in parts if (text := cell(part)) != ""}
    numeric = known and not any(isinstance(part, str) for part in known.values())

    def typed(text: Any) -> Any:
        if isinstance(text, tuple):
            return [typed(part) for part in text]
        with suppress(ValueError):
            return json.loads(text.lower()) if numeric and text not in known else known.get(text, text)
        return text

    return typed


def _changed(column: list[Any], cells: dict[int, Any]) -> list[Any]:
    typed = _typed_like(column)
    return [typed(cells[number]) if number in cells else value for number, value in enumerate(column, 1)]


def _key(names: Iterable[Any], title: str) -> Any:
    return next((name for name in names if title_of(name) == title), title)


def _by_position(edits: Edits, grid: Grid) -> tuple[dict[int, dict[int, str]], int]:
    """The new cells by row and by the column's position, with the titles of new columns; and how many those are."""
    titles = [*grid.titles, *(title for title in edits if title not in grid.titles)]
    rows: dict[int, dict[int, str]] = {}
    for title, cells in edits.items():
        for number, value in (cells if title in grid.titles else cells | dict.fromkeys(grid.headers, title)).items():
            rows.setdefault(number, {})[titles.index(title)] = as_text(value)
    return rows, len(titles) - len(grid.titles)


def _delimited(text: str, grid: Grid, edits: Edits) -> Iterator[str]:
    """Rows are cut into their cells as written, since parsing and writing them would change quotes and spaces."""
    (rows, added), mark, width = _by_position(edits, grid), grid.delimiter, len(grid.titles)
    lines, done, quotes = io.StringIO(text, newline="").readlines(), 0, grid.quoting != csv.QUOTE_NONE
    quoted = ' *"[^"]*(?:""[^"]*)*"|' if quotes else ""
    written = re.compile(f"({quoted}[^{mark}]*)[{mark}]")
    reader = csv.reader(lines, delimiter=mark, quoting=grid.quoting, skipinitialspace=True)
    for number, parsed in enumerate(reader, 1):
        row, done = "".join(lines[done : reader.line_num]), reader.line_num
        if number not in rows and not (added and number > grid.headers[0] and any(parsed)):
            yield row
            continue
        cells = written.findall((body := row.rstrip("\r\n")) + mark)
        cells[width:width] = [""] * (max(width - len(cells), 0) + added)
        for at, new in rows.get(number, {}).items():
            needs_quotes = quotes and (cells[at].lstrip().startswith('"') or re.search(f'["\r\n{mark}]', new))
            cells[at] = '"{}"'.format(new.replace('"', '""')) if needs_quotes else new
        yield mark.join(cells) + row[len(body) :]


def _dumped(value: Any, before: str, ascii_only: bool) -> str:
    """JSON, laid out like the text that it replaces."""
    indent = re.search(r"(\r?\n)([ \t]*)", before)
    is_tight = not indent and not re.search(r'": ', before)
    text = json.dumps(
        value, ensure_ascii=ascii_only, indent=indent and indent[2], separators=(",", ":") if is_tight else None
    )
    return text.replace("\n", indent[1]) if indent else text


def _json(text: str, name: str, edits: Edits) -> Iterator[str]:
    """Of JSON Lines, only the lines that change are written anew."""
    found = list(documents(name, re.sub(r"\r(?!\n)", "\n", text)))  # a lone return ends a line too
    if len(found) == 1:
        records = dict(enumerate(records_of(found[0][2]), 1))
    else:
        records = {line: (record, record.__setitem__) for line, _, record in found}
    for title, cells in edits.items():
        key = _key(dict.fromkeys(key for record, _ in records.values() for key in record), title)
        typed = _typed_like(record.get(key) for record, _ in records.values())
        for number, value in cells.items():
            records[number][1](key, typed(value))
    changed, done, ascii_only = set().union(*edits.values()), 0, text.isascii()
    for line, place, value in found:
        if len(found) == 1 or line in changed:
            yield text[done : place.start] + _dumped(value, text[place], ascii_only)
            done = place.stop
    yield text[done:]


def _parquet(content: bytes, edits: Edits) -> bytes:
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    file, copy = pq.ParquetFile(io.BytesIO(content)), io.BytesIO()
    table = file.read()
    for title, cells in edits.items():
        if (name := _key(table.column_names, title)) not in table.column_names:
            kind = pa.list_(pa.string()) if any(isinstance(own, tuple) for own in cells.values()) else pa.string()
            table = table.append_column(name, pa.nulls(len(table), kind))
        at, old = table.column_names.index(name), table[name].combine_chunks()
        values = _changed(old.to_pylist(), cells)
        if pa.types.is_dictionary(old.type):  # its categories keep their order
            given = pa.array(values, old.type.value_type)
            known = pc.unique(pa.concat_arrays([old.dictionary, given.drop_null()]))
            indices = pc.index_in(given, known).cast(old.type.index_type)
            new = pa.DictionaryArray.from_arrays(indices, known, ordered=old.type.ordered)
        else:
            new = pa.array(values, old.type)
        table = table.set_column(at, table.field(at), new)
    packing = file.metadata.row_group(0).column(0).compression
    pq.write_table(table, copy, compression=packing.replace("UNCOMPRESSED", "NONE"))
    return copy.getvalue()


def rewritten(file: DataFile, table: Table, edits: Edits, encoding: str | None) -> bytes:
    """The bytes of the file from which `table` was read, after the edits."""
    with file.stream() as stream:
        content = stream.read()
    if file.suffix in (*GRIDS, *DOCUMENTS):
        with file.text(encoding) as lines:
            text, encoding = lines.read(), lines.encoding
        parts = _delimited(text, table.grid, edits) if file.suffix in GRIDS else _json(text, file.name, edits)
        mark = "\ufeff" if content.decode(encoding).startswith("\ufeff") else ""
        content = (mark + "".join(parts)).encode(encoding, "backslashreplace")  # half an emoji stays a JSON escape
    elif file.suffix in WORKBOOKS:
        content = with_cells(content, table.grid.sheet, _by_position(edits, table.grid)[0])
    else:
        content = _parquet(content, edits)
    return gzip.compress(content, mtime=0) if file.name.lower().endswith(".gz") else content


def rewritten_frame(frame: Any, edits: Edits) -> Any:
    """A copy of a pandas frame after the edits."""
    from pandas import Series

    frame = frame.copy()
    for title, cells in edits.items():
        old = frame.get(name := _key(frame.columns, title), Series([None] * len(frame), dtype=object))
        frame[name] = Series(
            _changed(old.astype(object).where(old.notna(), None).tolist(), cells), dtype=old.dtype
        ).array
    return frame
