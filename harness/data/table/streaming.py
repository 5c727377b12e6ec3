"""The texts of a file of any length, a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

from harness.data.items import Items
from harness.data.table import documents, formats, grids
from harness.data.table.cells import Table, batches, cell, listed, plain_id
from harness.data.table.columns import familiar, recognise_texts
from harness.data.table.decoding import opened
from harness.data.table.reading import Reading
from harness.errors import HarnessError

TABLE_ROWS = 2048
"""How many rows are read at once, the first of which show which columns are filled."""
TextRow = tuple[str | None, str, str]
"""An id, a text and its second text."""


def _plain_lines(name: str, lines: Iterable[str]) -> Iterator[Table]:
    for batch in batches(enumerate(lines, 1), TABLE_ROWS):
        yield Table(name, {"text": [cell(line) for _, line in batch]}, [(name, f"line {n}") for n, _ in batch])


def _tables(path: Path, reading: Reading) -> Iterable[Table]:
    opener = formats.opener(path)
    if opener is formats.read_parquet:
        return formats.parquet_tables(path, TABLE_ROWS)
    if opener is grids.read_workbook:
        return [formats.open_table(path, reading)]
    head, lines = opened(path, reading)
    if opener is documents.read_json:
        if documents.has_a_record_a_line(head):
            return documents.json_lines_tables(path.name, lines, TABLE_ROWS)
        return [formats.open_table(path, reading)]
    delimiter, known = grids.delimiter_of(head, reading)
    # One familiar name is not enough to make a header: a line of prose can have `comment` between two commas.
    if path.suffix.lower() == ".txt" and known < 2 and not reading.columns:
        return _plain_lines(path.name, lines)
    # A line that is one familiar name heads a single column. Where no other header is found, titles may precede it.
    top = head.lstrip().splitlines()[: 1 if known else grids.HEADER_WITHIN]
    if known < 2 and any(familiar([line.strip(' "')], reading) for line in top):
        delimiter = grids.ONE_COLUMN
    return grids.tables(path.name, grids.rows_of(path.name, head, lines, delimiter), reading, TABLE_ROWS)


def _rows(path: Path, second: bool, reading: Reading) -> Iterator[TextRow]:
    tables = iter(_tables(path, reading))
    first = next(tables, None)
    if not first:
        raise HarnessError(f"{path} has no rows of data under a header. Check that it is the right file.")
    columns = recognise_texts(first, reading).one
    if second and "second" not in columns:
        raise HarnessError(
            f"{path}: the model reads pairs of texts, and no filled column looks like the second. Its columns are "
            f"{listed(first.columns)}. Name one with --column second=NAME."
        )
    wanted = [columns.get("id"), columns["text"], columns["second"] if second else None]
    for table in chain([first], tables):
        table.check_reaches({columns["text"]})
        ids, texts, seconds = (table.texts(name) if name in table.columns else [""] * len(table) for name in wanted)
        for _, same in groupby(range(len(table)), table.places.__getitem__):  # a JSON item has a row for each vote
            row = next(same)
            yield plain_id(ids[row]) if "id" in columns else None, texts[row], seconds[row]


def read_items(path: Path, *, second: bool, reading: Reading | None = None, size: int = 2048) -> Iterator[Items]:
    """Every row of a file in order, `size` at a time. Without an id column, ids count the rows from 1.

    Only workbooks, and JSON that is not a record a line, are held in memory whole.
    """
    if not path.is_file():
        raise HarnessError(f"{path} is not a file. Check the path.")
    try:
        for batch in batches(enumerate(_rows(path, second, reading or Reading()), 1), size):
            ids = [str(number) if row[0] is None else row[0] for number, row in batch]
            yield Items.of([row[1] for _, row in batch], [row[2] for _, row in batch] if second else None, ids)
    except OSError as error:
        raise HarnessError(f"Could not read {path}: {error.strerror}. Check its permissions.") from error
