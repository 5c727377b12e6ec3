"""Delimited text and workbooks: grids in which the header has to be found."""

import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from harness.data.reading import Reading
from harness.data.tables.cells import MOST_BYTES, Table, cell, check_width, listed, unique_names
from harness.data.tables.columns import familiar
from harness.errors import HarnessError

# Offered the other code pages too, the detector misreads a third of short Western European files.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
DELIMITERS = ",\t;|"
HEADER_WITHIN = 30


def decoded(path: Path, reading: Reading) -> tuple[str, list[str]]:
    """A file's text, and a note if it is not UTF-8."""
    if reading.encoding:
        try:
            return path.read_bytes().decode(reading.encoding).removeprefix("\ufeff"), []
        except (UnicodeError, LookupError) as error:
            raise HarnessError(f"{path} cannot be read with --encoding {reading.encoding}: {error}.") from error
    found = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=0.5).best()
    if found is None or "\0" in str(found):
        raise HarnessError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1256."
        )
    notes = [] if found.encoding == "utf_8" else [f"Decoded {path.name} as {found.encoding}; --encoding names another."]
    return str(found).removeprefix("\ufeff"), notes


def _header(rows: Sequence[Sequence[Any]], reading: Reading) -> tuple[tuple[int, int], int]:
    """How much the likeliest header looks like one, and its position: most familiar names, then most cells."""
    names = [[str(cell(value)) for value in row if cell(value)] for row in rows[:HEADER_WITHIN]]
    marks = [(familiar(row, reading) if len(row) > 1 else 0, len(row)) for row in names]
    # A data row can be fuller than its header, so fullness only tells a header from a title.
    best = max(range(len(marks)), key=lambda at: (marks[at][0], min(marks[at][1], 2)), default=0)
    return (marks[best] if marks else (0, 0)), best


def _ends_in_totals(table: Table) -> bool:
    """Whether the last row says `Total` and holds a value that no other row has, as against being an item."""
    filled = [values for values in table.columns.values() if values and values[-1]]
    if not filled or str(filled[0][-1]).casefold().rstrip("s:") not in ("total", "grand total", "sum"):
        return False
    return len(filled) == 1 or any(values[-1] not in values[:-1] for values in filled[1:])


def _table(name: str, rows: Sequence[Sequence[Any]], reading: Reading) -> Table:
    _, top = _header(rows, reading)
    header = [cell(value) for value in rows[top]] if rows else []
    check_width(name, len(header))
    names = unique_names(header)
    table = Table(name, {column: [] for column in names}, [])
    for number, row in enumerate(rows[top + 1 :], top + 2):
        cells = [cell(value) for value in row]
        if not any(cells) or cells == header:  # joined files repeat their header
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
    if _ends_in_totals(table):
        table.cut_short.pop(len(table) - 1, None)
        table.notes.append(f"Left out the totals in {table.places.pop()[1]}.")
        table.columns = {column: values[:-1] for column, values in table.columns.items()}
    if top:
        table.notes.append(f"Took row {top + 1} of {name} as the header.")
    return table


def _reader(text: str, delimiter: str, **options: Any) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, **options)


def _rows(name: str, text: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    fault = None
    try:
        rows.extend(_reader(text, delimiter, strict=True))
    except csv.Error as error:
        fault = error
    if delimiter == "\t":
        # Many TSV files know no quoting, and there a text that opens with a quote would swallow the next rows.
        plain = list(_reader(text, delimiter, quoting=csv.QUOTE_NONE))
        if len({len(row) for row in plain if row}) == 1 and (fault or len(plain) > len(rows)):
            return plain
    if fault:
        raise HarnessError(
            f"{name}, row {len(rows) + 1}: a cell's double quotes do not pair up ({fault}). "
            'Inside a quoted text, write a quote twice: "".'
        )
    return rows


def read_delimited(path: Path, reading: Reading) -> Table:
    text, notes = decoded(path, reading)
    csv.field_size_limit(MOST_BYTES)
    marks = {
        mark: _header(list(islice(_reader(text[:1_000_000], mark), HEADER_WITHIN)), reading) for mark in DELIMITERS
    }
    delimiter = max(marks, key=lambda mark: marks[mark][0])
    table = _table(path.name, _rows(path.name, text, delimiter), reading)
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
    table = _table(path.name, [(*row, *[None] * (width - len(row))) for row in sheets[title]], reading)
    if len(sheets) > 1:
        table.notes.append(f"Read the sheet '{title}'.")
    return table
