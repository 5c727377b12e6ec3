"""Delimited text and workbooks: grids with a header, which may stand below a title."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import batched, chain, count, islice, zip_longest
from operator import itemgetter
from typing import Any

import numpy as np

from harness.data.table.cells import BATCH, Column, Grid, Table, cell, encoded, listed, table_of
from harness.data.table.columns import familiar
from harness.data.table.data_files import MOST_BYTES, DataFile, check_size
from harness.data.table.reading import Reading
from harness.errors import HarnessError

DELIMITERS = "\t;,|"
HEADER_WITHIN = 30


def _header(rows: Sequence[Sequence[Any]], reading: Reading) -> int:
    """The first row that has a known name and is no title. A title is narrower than the table, or stands apart."""
    filled = [[str(value) for value in map(cell, row) if value] for row in rows]
    most = max(map(len, filled), default=0)
    full = (at for at in range(1, len(rows)) if len(filled[at - 1]) == most and len(filled[at]) > 1)
    marks = [(len(row) >= min(most, 2), min(familiar(row, reading), 2), 2 * len(row) > most) for row in filled]
    return max(range(next(full, len(rows) - 1) + 1), key=marks.__getitem__, default=0)


def _filled(name: str, header: list[Any], rows: Iterable[Sequence[Any]], start: int) -> Table:
    lengths: list[int] = []

    def parts() -> Iterator[dict[int, Sequence[Any]]]:
        for batch in batched(rows, BATCH):
            lengths.extend(map(len, batch))
            yield dict(enumerate(zip_longest(*batch, fillvalue=""))) or {0: [""] * len(batch)}

    found = encoded(name, parts())
    reach, blank = np.array(lengths, np.int32), Column.constant("", len(lengths))
    columns = [found.pop(at, blank) for at in range(len(header))]
    table = table_of(name, header, columns, Column.constant((name, "row"), len(reach)), start + np.arange(len(reach)))
    for row in sorted(int(column.array().argmax()) for column in found.values() if any(column.values))[:1]:
        raise HarnessError(
            f"{table.place(row)}, column {len(header) + 1}: the row has {reach[row]} cells and "
            f"the header has {len(header)}. Put double quotes around any text that holds the delimiter."
        )
    kept, again = reach > 0, np.full(len(reach), len(header) > 1)
    if len(header) > 1:  # in a single column, a blank is an empty text
        kept = np.any([column.array() for column in columns], axis=0)
        for title, column in zip(header, columns, strict=True):
            again &= column.codes == (column.values.index(title) if title in column.values else -1)
    if again.any():
        table.notes.append(f"Left out the repeated header in {table.places(again)}.")
    table.reach, table.grid = reach, Grid(tuple(table.columns), (start - 1, *table.numbers[again].tolist()))
    return table if (kept & ~again).all() else table.take(kept & ~again)


def _without_totals(table: Table) -> Table:
    """A last row of totals says so, and holds a value that no other row has."""
    first, *others = [column for column in table.columns.values() if len(table) and column[-1]] or [Column.of([""])]
    is_new = not others or any(column.codes[-1] not in column.codes[:-1] for column in others)
    if not is_new or str(first[-1]).casefold().rstrip("s:") not in ("total", "grand total", "sum"):
        return table
    table.notes.append(f"Left out the totals in {table.place(-1)}.")
    return table.take(np.arange(len(table) - 1))


def _tables(name: str, rows: Iterator[Sequence[Any]], reading: Reading, size: int | None) -> Iterator[Table]:
    held = list(islice(rows, HEADER_WITHIN))
    top = _header(held, reading)
    header, held, start = [cell(value) for value in held[top]] if held else [], held[top + 1 :], top + 2
    while (
        size and len(held := held + list(islice(rows, max(2 * size - len(held), 0)))) >= 2 * size
    ):  # totals need rows to differ from
        yield _filled(name, header, held[:size], start)
        held, start = held[size:], start + size
    table = _without_totals(_filled(name, header, chain(held, rows), start))
    table.notes += [f"Took row {top + 1} of {name} as the header."] if top else []
    yield table


def _knows_no_quoting(file: DataFile, encoding: str) -> bool:
    """Tab-separated values may have no quoting. Then each line is a row, and an opening quote is part of a text."""
    with file.text(encoding) as lines:
        shapes = Column.of((line.count("\t"), '"' in line) for line in lines if line.strip("\r\n"))
    if len({tabs for tabs, _ in shapes.values}) > 1 or not any(quoted for _, quoted in shapes.values):
        return False
    with file.text(encoding) as lines, suppress(csv.Error):
        rows = csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True)
        return sum(map(bool, rows)) < len(shapes.codes)
    return True


def read_delimited(file: DataFile, reading: Reading, size: int | None) -> Iterator[Table]:
    """The standard library finds the delimiter, in the line with most known names, and parses the rows."""
    csv.field_size_limit(MOST_BYTES)
    with file.text(reading.encoding) as lines:
        head = list(islice(lines, HEADER_WITHIN))
        cells = {line: re.split(f"[{DELIMITERS}]", line.replace('"', "")) for line in head}
        header = max(head, key=lambda line: familiar(cells[line], reading) or (len(cells[line]) > 1) / 2, default="")
        sniffer = csv.Sniffer()
        sniffer.preferred = list(DELIMITERS)
        outline = re.sub(f'"[^"]*"|[^{DELIMITERS}]', "", header) or "\x1f"  # no text holds this one: a single column
        mark = sniffer.sniff(outline, DELIMITERS + "\x1f").delimiter
        quoting: Any = csv.QUOTE_NONE if mark == "\t" and _knows_no_quoting(file, lines.encoding) else csv.QUOTE_MINIMAL
        rows = csv.reader(chain(head, lines), delimiter=mark, quoting=quoting, skipinitialspace=True, strict=True)
        numbers = count(1)
        try:
            for table in _tables(file.name, map(itemgetter(0), zip(rows, numbers, strict=False)), reading, size):
                table.grid = table.grid._replace(delimiter=mark, quoting=quoting)
                if lines.encoding not in ("utf_8", reading.encoding):
                    table.notes.append(f"Decoded {file} as {lines.encoding}; --encoding names another.")
                yield table
        except csv.Error as error:
            raise HarnessError(
                f"{file}, row {next(numbers)}: a cell's double quotes do not pair up ({error}). "
                'Inside a quoted text, write a quote twice: "".'
            ) from error


def read_workbook(file: DataFile, reading: Reading, size: int | None) -> Iterator[Table]:
    import openpyxl

    with file.stream() as stream:
        try:
            check_size(f"{file}, unpacked,", sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                sheets, likely = {sheet.title: sheet for sheet in book.worksheets}, []
                for title, sheet in sheets.items():
                    sheet.reset_dimensions()  # some writers state a wrong size, and rows beyond it would be lost
                    head = list(islice(sheet.iter_rows(values_only=True), HEADER_WITHIN))
                    likely += [title] if head and familiar(map(str, head[_header(head, reading)]), reading) else []
                title = reading.sheet or [*likely, *sheets][0]
                if title not in sheets or (reading.sheet is None and len(likely) > 1):
                    raise HarnessError(f"{file} has the sheets {listed(sheets)}. Choose one with --sheet.")
                rows = (row or (None,) for row in sheets[title].iter_rows(values_only=True))
                for table in _tables(file.name, rows, reading, size):
                    table.reach, table.grid = None, table.grid._replace(sheet=sheets[title]._worksheet_path)
                    table.notes += [f"Read the sheet '{title}' of {file}."] if len(sheets) > 1 else []
                    yield table
        except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
            raise HarnessError(f"{file} is not a readable workbook. Save it as .xlsx, without a password.") from error
