"""Delimited text and workbooks: grids in which the header has to be found."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harness.data.table.cells import MOST_BYTES, Table, batches, cell, check_width, listed, unique_names
from harness.data.table.columns import familiar
from harness.data.table.decoding import HEAD, decoded
from harness.data.table.reading import Reading
from harness.errors import HarnessError

DELIMITERS = ",\t;|"
ONE_COLUMN = "\x1f"  # a delimiter that no text holds
HEADER_WITHIN = 30


def _header(rows: Sequence[Sequence[Any]], reading: Reading) -> tuple[tuple[int, int], int]:
    """How much the likeliest header looks like one, and its position: most familiar names, then most cells."""
    names = [[str(cell(value)) for value in row if cell(value)] for row in rows[:HEADER_WITHIN]]
    alone = all(len(row) < 2 for row in rows[:HEADER_WITHIN])  # in a wider grid, a lone cell is a title
    marks = [(familiar(row, reading) if len(row) > 1 or alone else 0, len(row)) for row in names]
    # A data row can be fuller than its header, so fullness only tells a header from a title.
    best = max(range(len(marks)), key=lambda at: (marks[at][0], min(marks[at][1], 2)), default=0)
    return (marks[best] if marks else (0, 0)), best


def _ends_in_totals(table: Table) -> bool:
    """Whether the last row says `Total` and holds a value that no other row has, as against being an item."""
    filled = [values for values in table.columns.values() if values and values[-1]]
    if not filled or str(filled[0][-1]).casefold().rstrip("s:") not in ("total", "grand total", "sum"):
        return False
    return len(filled) == 1 or any(values[-1] not in values[:-1] for values in filled[1:])


def _filled(name: str, header: list[Any], rows: Iterable[tuple[int, Sequence[Any]]]) -> Table:
    names = unique_names(header)
    table = Table(name, {column: [] for column in names}, [])
    for number, row in rows:
        cells = [cell(value) for value in row]
        # Joined files repeat their header. In a single column, a blank is an empty text.
        if not cells or (len(names) > 1 and (not any(cells) or cells == header)):
            continue
        if any(cells[len(names) :]):
            raise HarnessError(
                f"{name}, row {number}, column {len(names) + 1}: the row has {len(cells)} cells and the header has "
                f"{len(names)}. Put double quotes around any text that holds the delimiter."
            )
        if len(cells) < len(names):
            table.cut_short[len(table)] = names[len(cells) :]
        for values, value in zip(table.columns.values(), cells + [""] * len(names), strict=False):
            values.append(value)
        table.places.append((name, f"row {number}"))
    return table


def tables(name: str, rows: Iterable[Sequence[Any]], reading: Reading, size: int | None = None) -> Iterator[Table]:
    """What lies under a grid's header: as one table, or as tables of about `size` rows."""
    rest = iter(rows)
    first = list(islice(rest, HEADER_WITHIN))
    _, top = _header(first, reading)
    header = [cell(value) for value in first[top]] if first else []
    check_width(name, len(header))
    parts = batches(enumerate(chain(first[top + 1 :], rest), top + 2), size)
    part = next(parts, [])
    for following in parts:
        if len(following) == size:
            yield _filled(name, header, part)
            part = []
        part += following  # a short last part joins the one before, so that totals have rows to differ from
    table = _filled(name, header, part)
    if _ends_in_totals(table):
        table.cut_short.pop(len(table) - 1, None)
        table.notes.append(f"Left out the totals in {table.places.pop()[1]}.")
        table.columns = {column: values[:-1] for column, values in table.columns.items()}
    if top:
        table.notes.append(f"Took row {top + 1} of {name} as the header.")
    yield table


def _reader(text: str | Iterable[str], delimiter: str, **options: Any) -> Iterator[list[str]]:
    csv.field_size_limit(MOST_BYTES)
    lines = io.StringIO(text, newline="") if isinstance(text, str) else text
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **options)


def _knows_no_quoting(text: str) -> bool:
    """Many TSV files do not, and there a text that opens with a quote would swallow the next rows."""
    widths = [len(row) for row in _reader(text, "\t", quoting=csv.QUOTE_NONE)]
    if len(set(filter(None, widths))) != 1:
        return False
    try:
        return sum(1 for _ in _reader(text, "\t", strict=True)) < len(widths)
    except csv.Error:
        return True


def rows_of(name: str, head: str, lines: str | Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """The rows in `lines`. `head`, which is some or all of them, shows whether quotes mean anything."""
    plain = delimiter == "\t" and _knows_no_quoting(head)
    number = 1
    try:
        for row in _reader(lines, delimiter, strict=True, quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL):
            yield row
            number += 1
    except csv.Error as error:
        raise HarnessError(
            f"{name}, row {number}: a cell's double quotes do not pair up ({error}). "
            'Inside a quoted text, write a quote twice: "".'
        ) from error


def delimiter_of(text: str, reading: Reading) -> tuple[str, int]:
    """The delimiter that gives the likeliest header, and how many familiar names that has."""
    marks = {mark: _header(list(islice(_reader(text[:HEAD], mark), HEADER_WITHIN)), reading)[0] for mark in DELIMITERS}
    marks = {mark: found if found[1] > 1 else (0, found[1]) for mark, found in marks.items()}
    delimiter = max(marks, key=marks.__getitem__)
    return delimiter, marks[delimiter][0]


def read_delimited(path: Path, reading: Reading) -> Table:
    text, notes = decoded(path, reading)
    (table,) = tables(path.name, list(rows_of(path.name, text, text, delimiter_of(text, reading)[0])), reading)
    table.notes += notes
    return table


def _sheets(path: Path) -> dict[str, list[tuple[Any, ...]]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise HarnessError(f"{path} unpacks to more than {MOST_BYTES >> 30} GB. Save it as CSV or Parquet.")
    sheets = {}
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state a wrong size, and rows beyond it would be lost
            sheets[sheet.title] = list(sheet.iter_rows(values_only=True))
    return sheets


def read_workbook(path: Path, reading: Reading) -> Table:
    sheets = None
    with suppress(zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        sheets = _sheets(path)
    if not sheets:
        raise HarnessError(f"{path} is not a readable workbook. Save it again as .xlsx, without a password.")
    likely = [title for title, rows in sheets.items() if _header(rows, reading)[0][0]] or list(sheets)[:1]
    title = reading.sheet or likely[0]
    if title not in sheets or (reading.sheet is None and len(likely) > 1):
        raise HarnessError(f"{path} has the sheets {listed(sheets)}. Choose one with --sheet.")
    width = max(map(len, sheets[title]), default=0)
    check_width(path.name, width)
    (table,) = tables(path.name, [(*row, *[None] * (width - len(row))) for row in sheets[title]], reading)
    if len(sheets) > 1:
        table.notes.append(f"Read the sheet '{title}'.")
    return table
