"""Which rows of a table are one item, and which split each item is in."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from harness.data.content import SEVERAL_VOTES, SPLITS
from harness.data.table.cells import Table, listed, plain_id, shown
from harness.data.table.columns import SPLIT_NAMES, ColumnRoles
from harness.names import fold


@dataclass(eq=False)
class Grouping:
    item: list[int]
    """For each row, its item's number."""
    first: list[int]
    """For each item, its first row."""
    ids: list[str]
    texts: list[str]
    second: list[str] | None
    split: np.ndarray
    """For each item, a position in SPLITS."""


def _splits(table: Table, column: str | None) -> list[int]:
    if column is None:
        return [0] * len(table)
    values = table.texts(column)
    for value in dict.fromkeys(values):
        if value and fold(value) not in SPLIT_NAMES:
            problem = (
                f"{shown(value)} is not train, dev or test. Correct it, or ignore the column with --column split=."
            )
            raise table.fault(values.index(value), column, problem)
    number = {value: SPLITS.index(SPLIT_NAMES.get(fold(value), "train")) for value in set(values)}
    if len(set(number.values())) == 1:
        return [0] * len(table)
    return [number[value] for value in values]


def _keys_by_id(table: Table, layout: ColumnRoles, texts: list[tuple[str, str]], splits: list[int]) -> list[tuple]:
    """Ids may restart in each split, and an item's text may stand on only one of its rows, as in merged cells."""
    column = layout.one["id"]
    ids = [plain_id(value) for value in table.texts(column)]
    known: dict[tuple[str, int], int] = {}
    for row, key in enumerate(zip(ids, splits, strict=True)):
        if texts[row][0] and not key[0]:
            raise table.fault(row, column, "the id is blank. Fill it in, or ignore the column with --column id=.")
        if texts[row][0] and texts[first := known.setdefault(key, row)] != texts[row]:
            raise table.fault(
                row,
                column,
                f"the id {shown(key[0])} has another text in {table.places[first][1]}. Give each text its own id, "
                "or ignore the column with --column id=.",
            )
    return [(key[0], texts[known.get(key, row)]) for row, key in enumerate(zip(ids, splits, strict=True))]


def _texts(table: Table, layout: ColumnRoles) -> list[str]:
    """Without texts, ids or row numbers stand in."""
    if "text" in layout.one:
        return table.texts(layout.one["text"])
    ids = table.texts(layout.one["id"]) if "id" in layout.one else map(str, range(len(table)))
    return [f"item {plain_id(value)}" for value in ids]


def group_rows(table: Table, layout: ColumnRoles) -> Grouping:
    """Rows are one item if they share an id or, in a table of votes without ids, a text."""
    second = table.texts(layout.one["second"]) if "second" in layout.one else [""] * len(table)
    texts = list(zip(_texts(table, layout), second, strict=True))
    splits = _splits(table, layout.one.get("split"))
    repeats = Counter(texts)
    repeated = sum(count > 1 for count in repeats.values()) >= SEVERAL_VOTES * len(repeats)
    by_annotator = "annotator" in layout.one and all(isinstance(v, str) for v in table.columns[layout.one["annotator"]])
    keys = _keys_by_id(table, layout, texts, splits) if "id" in layout.one else None
    if keys and by_annotator and repeated and len(set(keys)) == len(keys):
        table.notes.append(
            f"The column {layout.one['id']} differs in every row, so items are told apart by their text."
        )
        keys = None
    has_ids = keys is not None
    if keys is None:
        merge = by_annotator or (repeated and not layout.many)
        keys = [("" if merge else row, text) for row, text in enumerate(texts)]

    number: dict[tuple, int] = {}
    item = [number.setdefault(key, len(number)) for key in keys]
    split = np.zeros(len(number), int)
    np.maximum.at(split, item, splits)  # an item with votes in several splits goes to the last of them
    if moved := sorted({at for at, own in zip(item, splits, strict=True) if own != split[at]}):
        names = listed((shown(key[1][0]) for key, at in number.items() if at in moved[:3]), 3)
        table.notes.append(f"Kept {len(moved):,} items that had rows in two splits whole, in the later one: {names}.")
    return Grouping(
        item,
        np.unique(item, return_index=True)[1].tolist(),
        [key[0] if has_ids else str(at + 1) for key, at in number.items()],
        [key[1][0] for key in number],
        [key[1][1] for key in number] if any(second) else None,
        split,
    )
