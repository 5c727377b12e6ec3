"""Which rows of a table are one item, and which split each item is in."""

from dataclasses import dataclass

import numpy as np

from harness.data.content import SEVERAL_VOTES, SPLIT_NAMES, SPLITS
from harness.data.table.cells import BadCell, Column, Table, groups, shown
from harness.names import fold


@dataclass(eq=False)
class Grouping:
    item: np.ndarray
    """For each row, its item's number."""
    row_split: np.ndarray
    """For each row, a position in SPLITS."""
    first: np.ndarray
    """For each item, its first row."""
    split: np.ndarray
    """For each item, a position in SPLITS."""
    ids: list[str]
    texts: Column
    second: Column


def plain_id(text: str) -> str:
    """An id without the `.0` that a round trip through floats leaves."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def _split(value: str) -> int:
    if value and fold(value) not in SPLIT_NAMES:
        raise BadCell(f"{shown(value)} is not train, dev or test. Correct it, or ignore the column: --column split=.")
    return SPLITS.index(SPLIT_NAMES.get(fold(value), "train"))


def _text_rows(table: Table, ids: Column, texts: Column, pairs: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """Each row's row with the text. Ids may restart in each split, and only one row may have it, as in merged cells."""
    rows, has_ids, filled = np.arange(len(table)), table["file"].array(lambda file: file.has_ids), texts.array()
    for row in np.flatnonzero(has_ids & filled & ~ids.array())[:1].tolist():
        raise table.fault(row, "id", "the id is blank. Fill it in, or ignore the column with --column id=.")
    key, _ = groups(ids.codes, splits)
    known = np.full(len(table), len(table))
    np.minimum.at(known, key[has_ids & filled], rows[has_ids & filled])
    source = np.where(has_ids & (known[key] < len(table)), known[key], rows)
    for row in np.flatnonzero(filled & (pairs[source] != pairs))[:1].tolist():
        problem = f"the id {shown(ids[row])} has another text in {table.place(source[row])}. Give each text its own id,"
        raise table.fault(row, "id", f"{problem} or ignore the column with --column id=.")
    return source


def group_rows(table: Table) -> Grouping:
    """Rows are one item if they share an id or, in a table of votes without ids, a text."""
    rows, ids, has_text = np.arange(len(table)), table.texts("id").map(plain_id), "text" in table.columns
    by_split = table.apply("split", _split, table.texts("split"))
    splits = by_split.array(int, np.int8) * (len(by_split.values) > 1)
    has_ids, second = table["file"].array(lambda file: file.has_ids), table.texts("second")
    stand_ins = ids if "id" in table.columns or has_text else Column.of(range(len(table)))
    texts = table.texts("text") if has_text else stand_ins.map(lambda name: f"item {name}")
    pairs = groups(texts.codes, second.codes)[0] if len(second.values) > 1 else texts.codes
    repeats = np.bincount(pairs[has_ids.all() | ~has_ids])
    repeated = (repeats > 1).sum() >= SEVERAL_VOTES * (repeats > 0).sum()
    named = table["annotator"].take(has_ids.all() | ~has_ids).values
    by_annotator = any(named) and all(isinstance(name, str) for name in named)
    source = _text_rows(table, ids, texts, pairs, splits) if has_ids.any() else rows
    # Without texts, nothing shows that an id in two splits is one item.
    item, first = groups(ids.codes, pairs[source], splits * (not has_text))
    if has_ids.all() and by_annotator and repeated and has_text and len(first) == len(table):
        table.notes.append(f"The column {table.titles['id']} differs in every row, so texts tell the items apart.")
        has_ids, source = ~has_ids, rows
    if not has_ids.all():
        is_plural = "label" not in table.columns and any(":" in name for name in table.columns)
        merge = by_annotator or (repeated and not is_plural)
        apart = np.where(has_ids, ids.codes, table["item"].codes if merge else rows)
        item, first = groups(has_ids, apart, pairs[source])
    split = np.zeros(len(first), np.int8)
    np.maximum.at(split, item, splits)  # an item with votes in several splits goes to the last of them
    if (moved := splits != split[item]).any():
        note = f"Kept {len(np.unique(item[moved])):,} items that had rows in two splits whole, in the later one"
        table.notes.append(f"{note}: {table.places(moved)}.")
    made = "item-" if has_ids.any() else ""  # another file's ids may be numbers too
    names = [name or f"{made}{at}" for at, name in enumerate(ids.at(first) if made else [""] * len(first), 1)]
    return Grouping(item, splits, first, split, names, texts.take(source[first]), second.take(source[first]))
