"""The votes in a table, in one form whatever its layout."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.data.table.cells import Table, Value, plain_id, shown
from harness.data.table.class_names import class_key, number
from harness.data.table.columns import ColumnRoles, class_of_column
from harness.data.table.reading import Kind
from harness.names import fold

FLAGS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False, "": False}
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
PAIRS = "(votes)"  # a column whose cells hold an annotator and a label for each vote
_BRACKETED = re.compile(r"\[.*\]", re.DOTALL)
_LIST_PART = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|]+))""")
_DECIMAL_COMMA = re.compile(r"-?\d+,[05]0*")
_SEPARATOR = re.compile("[,;|]")


class Ballot(NamedTuple):
    row: int
    column: str
    annotator: str | None
    labels: tuple[str, ...]
    """One label or, in a multi-label task, any number."""
    weight: float = 1


def _pieces(text: str) -> tuple[str, ...]:
    inner = text[1:-1] if _BRACKETED.fullmatch(text) else text
    return tuple(filter(None, ("".join(groups).strip() for groups in _LIST_PART.findall(inner))))


def _holds_lists(values: set[str], column: str, kind: Kind | None) -> bool:
    """Whether separators in these cells part several labels, as against being in a class's name."""
    separated = {value for value in values if _SEPARATOR.search(value)}
    if kind == "multi" or (values and all(map(_BRACKETED.fullmatch, values))):
        return True
    if fold(column) in ("votes", "annotations", "labels"):
        return bool(separated)
    if all(map(_DECIMAL_COMMA.fullmatch, separated)):
        return False
    alone = {class_key(value) for value in values - separated}
    pieces = [[class_key(piece) for piece in _pieces(value)] for value in separated]
    return any(len(set(own)) < len(own) or sum(piece in alone for piece in own) > 1 for own in pieces)


def parsed(table: Table, column: str, kind: Kind | None) -> list[Value]:
    """A column of labels, with lists that were written as text made into lists."""
    cells = [v["choices"] if isinstance(v, dict) and set(v) == {"choices"} else v for v in table.columns[column]]
    texts = {value for value in cells if value and isinstance(value, str)}
    if not _holds_lists(texts, column, kind):
        return cells
    lists = {text: _pieces(text) for text in texts}
    return [lists.get(value, value) if isinstance(value, str) else value for value in cells]


def _ballot(table: Table, row: int, column: str, annotator: Value | None, value: Value) -> Iterator[Ballot]:
    labels = (value,) if isinstance(value, str) else value
    if isinstance(labels, dict) or not all(isinstance(part, str) for part in (*labels, annotator or "")):
        raise table.fault(row, column, f"{shown(value)} is not a label. Name another column with --column.")
    if any(label in SPREADSHEET_ERRORS for label in labels):
        raise table.fault(row, column, f"{shown(value)} is a spreadsheet's error, not a label. Correct or clear it.")
    if value != "":
        yield Ballot(row, column, plain_id(str(annotator or "")) or None, tuple(filter(None, labels)))  # type: ignore[arg-type]


def one_a_row(table: Table, column: str, kind: Kind | None, annotator: str | None = None) -> Iterator[Ballot]:
    """The labels in a column that has at most one vote in a cell."""
    for row, value in enumerate(parsed(table, column, kind)):
        yield from _ballot(table, row, column, annotator, value)


def _label_column(table: Table, layout: ColumnRoles, kind: Kind | None) -> Iterator[Ballot]:
    column = layout.one["label"]
    values = parsed(table, column, kind)
    who = table.columns[layout.one["annotator"]] if "annotator" in layout.one else [""] * len(table)
    lists = [value for value in values if isinstance(value, tuple)]
    # A list is several votes, or one vote for several labels.
    if "annotator" in layout.one:
        panels = [_pieces(name) if isinstance(name, str) else name for name in who] if lists else []
        several = fold(layout.one["annotator"]).endswith("s") and any(len(panel) > 1 for panel in panels)
        several = several or any(isinstance(name, tuple) for name in who)
    elif kind is None:
        several = fold(column) in ("votes", "annotations") or any(len(set(map(str, own))) < len(own) for own in lists)
    else:
        several = kind != "multi"
    for row, (value, name) in enumerate(zip(values, who, strict=True)):
        votes: list[tuple[Value | None, Value]] = [(name, value)]
        if isinstance(value, dict):
            votes = list(value.items())
        elif isinstance(value, tuple) and (several or any(isinstance(part, tuple) for part in value)):
            names = (_pieces(name) if isinstance(name, str) else name) or [None] * len(value)
            if len(names) != len(value):
                raise table.fault(row, column, f"{len(value)} votes for {len(names)} annotators. Give each one vote.")
            votes = list(zip(names, value, strict=True))
        for annotator, label in votes:
            yield from _ballot(table, row, column, annotator, label)


def _counts(table: Table, columns: list[str]) -> Iterator[Ballot]:
    for column in columns:
        for row, value in enumerate(table.columns[column]):
            for label, count in value.items() if isinstance(value, dict) else [(class_of_column(column), value)]:
                if isinstance(count, tuple):  # the annotators who chose the class
                    yield from (ballot for name in count for ballot in _ballot(table, row, column, name, label))
                elif isinstance(count, dict) or (weight := number(count or "0")) is None or not 0 <= weight <= 1e4:
                    raise table.fault(
                        row, column, f"{shown(count)} is not a count or share from 0 to 10,000. Correct it."
                    )
                elif weight or row == 0:  # a class that nobody chose is still a class
                    yield Ballot(row, column, None, (label,), weight)


def _flags(table: Table, layout: ColumnRoles) -> Iterator[Ballot]:
    columns = layout.many["flags"]
    who = table.texts(layout.one["annotator"]) if "annotator" in layout.one else [""] * len(table)
    yield Ballot(0, columns[0], None, tuple(columns), 0)
    for row, values in enumerate(zip(*map(table.texts, columns), strict=True)):
        flags = [FLAGS.get(class_key(value)) for value in values]
        if None in flags:
            raise table.fault(row, columns[flags.index(None)], f"{shown(values[flags.index(None)])} should be 0 or 1.")
        if any(values):
            yield Ballot(
                row,
                columns[0],
                plain_id(who[row]) or None,
                tuple(c for c, flag in zip(columns, flags, strict=True) if flag),
            )


def ballots(table: Table, layout: ColumnRoles, kind: Kind | None) -> list[Ballot]:
    """Every vote. One with a weight of 0 only declares classes."""
    if layout.many.get("votes") == [PAIRS]:
        cast: Iterator[tuple[Any, ...]] = (
            (row, *pair) for row, pairs in enumerate(table.columns[PAIRS]) for pair in pairs
        )
        return [ballot for row, name, label in cast for ballot in _ballot(table, row, "votes", name, label)]
    if "votes" in layout.many:
        return [ballot for column in layout.many["votes"] for ballot in one_a_row(table, column, kind, column)]
    if "counts" in layout.many:
        return list(_counts(table, layout.many["counts"]))
    if "flags" in layout.many:
        return list(_flags(table, layout))
    return list(_label_column(table, layout, kind)) if "label" in layout.one else []
