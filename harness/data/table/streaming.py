"""The texts of a file of any length, a few at a time."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import batched, chain
from pathlib import Path

import numpy as np

from harness.data.items import Items
from harness.data.table.cells import Table, listed
from harness.data.table.columns import ColumnRoles, documented, familiar
from harness.data.table.data_files import DataFile, files_at
from harness.data.table.documents import from_records
from harness.data.table.formats import open_tables
from harness.data.table.grouping import plain_id
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.names import fold
from harness.progress import note

TABLE_ROWS = 2048
"""How many rows are read at once, the first of which show which columns are filled."""


def _tables(file: DataFile, reading: Reading) -> Iterator[Table]:
    if file.suffix == ".txt" and not reading.columns:
        with file.text(reading.encoding) as lines:
            # One known name is not enough to make a header: a line of prose can have `comment` between two commas.
            if familiar(re.split("[\t;,|]", first := lines.readline()), reading) < 2:
                records = (("line", at, {"text": line}) for at, line in enumerate(chain([first], lines), 1) if line)
                yield from (from_records(file.name, batch) for batch in batched(records, TABLE_ROWS))
                return
    yield from open_tables(file, reading, TABLE_ROWS)


def _roles(table: Table, reading: Reading, wanted: tuple[str, ...], trained: Mapping[str, str]) -> ColumnRoles:
    names = {fold(name) for name in table.names()}
    same = {role: name for role, name in trained.items() if fold(name) in names}
    found = ColumnRoles(table, replace(reading, columns=same | dict(reading.columns)))
    found.find_texts("id")
    for role in wanted:
        # A column that the user picked by hand has no stand-in, except one that is called by its role.
        picked = role in trained and role not in found.stated and not documented(trained[role], role)
        if role not in found.roles or (picked and fold(found.one(role)) != role):
            known = f" was trained on the column '{trained[role]}' and" if role in trained else ""
            found.roles.pop(role, None)
            raise found.ask(f"the model{known} needs the {role}, but no column is named like it.", [role])
    read = "; ".join(f"{role} = {found.one(role)}" for role in ("id", *wanted) if role in found.roles)
    as_trained = same and all(fold(found.one(role)) == fold(name) for role, name in trained.items())
    note(f"Read {table.name}: {read}{', as in training' if as_trained else ''}.")
    if unused := [name for name in found.filled if name not in map(found.one, (*wanted, "id"))]:
        note(f"Columns of {table.name} that were not used: {listed(unused, 50)}.")
    return found


def _rows(file: DataFile, reading: Reading, wanted: tuple[str, ...], trained: Mapping[str, str]) -> Iterator[tuple]:
    if not (first := next(tables := _tables(file, reading), None)):
        raise HarnessError(f"{file} has no rows of data under a header. Check that it is the right file.")
    found = _roles(first, reading, wanted, trained)
    for table in chain([first], tables):
        table.check_reaches(found.one("text"))
        for line in (line for line in table.notes if table is first or line not in first.notes):
            note(line)
        rows = np.flatnonzero(np.diff(table.numbers, prepend=-1))  # a JSON item has a row for each vote
        yield from zip(*(table.texts(found.one(role)).at(rows) for role in ("id", *wanted)), strict=True)


def read_items(
    path: Path, *, second: bool, reading: Reading | None = None, size: int = 2048, trained: Mapping[str, str] = {}
) -> Iterator[Items]:
    """Every row of a file in order, `size` at a time. A row without an id gets its number, counted from 1.

    `trained` has the columns that the model learnt from. Only JSON that is not a record a line is held in memory whole.
    """
    if not path.is_file():
        raise HarnessError(f"{path} is not a file. Check the path.")
    wanted = ("text", "second") if second else ("text",)
    rows = chain.from_iterable(_rows(file, reading or Reading(), wanted, trained) for file in files_at(path, path.name))
    for batch in batched(enumerate(rows, 1), size):
        ids = [plain_id(row[0]) or str(number) for number, row in batch]
        yield Items.of([row[1] for _, row in batch], [row[2] for _, row in batch] if second else None, ids)
