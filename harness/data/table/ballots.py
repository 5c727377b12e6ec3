"""The votes in a table, in one form whatever its layout."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from harness.data.table.audit_sheet import ORIGINAL
from harness.data.table.cells import BadCell, Column, Table, from_json, shown
from harness.data.table.class_names import class_key, number
from harness.data.table.columns import class_of_column
from harness.data.table.grouping import plain_id
from harness.data.table.reading import Reading
from harness.names import fold

FLAGS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False, "": False}
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
DESCRIBING = ("gold", "stated", ORIGINAL, "checked")
"""The columns whose label describes the item, and is no vote."""
_BRACKETED = re.compile(r"\[.*\]", re.DOTALL)
_LIST_PART = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,;|]+))""")


class Ballot(NamedTuple):
    column: str
    annotator: str
    labels: tuple[str, ...]
    """One label or, in a multi-label task, any number."""
    weight: float = 1
    """A count or a share. A ballot of weight 0 only declares its classes."""


class Ballots(NamedTuple):
    rows: np.ndarray
    """Where in the table each ballot is from."""
    cast: Column

    def take(self, at: np.ndarray) -> Ballots:
        return Ballots(self.rows[at], self.cast.take(at))


def _pieces(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    inner = text[1:-1] if _BRACKETED.fullmatch(text) else text
    return tuple(filter(None, ("".join(parts).strip() for parts in _LIST_PART.findall(inner))))


def _holds_lists(values: set[str], title: str, reading: Reading) -> bool:
    """Whether separators in these cells part several labels, as against being in a class's name."""
    separated = {value for value in values if re.search("[,;|]", value)}
    if reading.kind == "multi" or (values and all(map(_BRACKETED.fullmatch, values))):
        return True
    if fold(title) in ("votes", "annotations", "labels", "annotatorlabels"):
        return bool(separated)
    if all(re.fullmatch(r"-?\d+,[05]0*", value) for value in separated):  # decimal commas
        return False
    alone = {class_key(value) for value in values - separated}
    pieces = [[class_key(piece) for piece in _pieces(value)] for value in separated]
    return any(len(set(own)) < len(own) or sum(piece in alone for piece in own) > 1 for own in pieces)


def _unwrapped(value: Any) -> Any:
    """Nested JSON in a cell as values, and Label Studio's objects as their labels. A taxonomy's path is one label."""
    value = from_json(value) if isinstance(value, str) and re.match(r"\{|\[\s*[\[{]", value) else value
    inner = value[0] if isinstance(value, tuple) and len(value) == 1 else value
    if not (isinstance(inner, dict) and len(inner) == 1 and inner.keys() & {"choices", "rating", "taxonomy"}):
        return value
    (labels,) = inner.values()
    if isinstance(labels, tuple):
        return tuple(" > ".join(map(str, path)) if isinstance(path, tuple) else path for path in labels)
    return labels


def _labels_in(table: Table, name: str, reading: Reading) -> Column:
    """A column of labels, with lists that were written as text made into lists."""
    column = table[name].map(_unwrapped)
    texts = {value for value in column.values if value and isinstance(value, str)}
    holds_lists = _holds_lists(texts, table.titles.get(name, name), reading)
    return column.map(lambda value: value and _pieces(value)) if holds_lists else column


def _cast(table: Table, name: str, cells: Column, votes: Callable[[Any], Iterable[Any]], reading: Reading) -> Ballots:
    """`votes` gives, for the value in a cell, each vote's annotator, label or labels, and perhaps weight."""

    def checked(value: Any) -> Iterator[Ballot]:
        for annotator, given, *weight in votes(value):
            labels = (given,) if isinstance(given, str) else given
            if isinstance(labels, dict) or not all(isinstance(part, str) for part in (*labels, annotator or "")):
                raise BadCell(f"{shown(given)} is not a label. Name another column, or a field as in label=a.b.")
            if SPREADSHEET_ERRORS.intersection(labels).difference(reading.missing):
                raise BadCell(f"{shown(given)} is a spreadsheet's error, not a label. Correct or clear it.")
            if given != "":
                yield Ballot(name, plain_id(annotator or ""), tuple(filter(None, labels)), *weight)

    lists = table.apply(name, lambda value: tuple(checked(value)), cells)
    lengths = np.array([len(own) for own in lists.values])
    sizes, starts = lengths[lists.codes], (np.cumsum(lengths) - lengths)[lists.codes]
    at = np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    return Ballots(np.repeat(np.arange(len(table), dtype=np.int32), sizes), Column.of(chain(*lists.values)).take(at))


def _by_row(table: Table, name: str, reading: Reading) -> Ballots:
    """A column with a vote or a list of votes in each cell. A list may also be one vote for several labels."""
    labels, who = _labels_in(table, name, reading), table["annotator"]
    lists = [value for value in labels.values if isinstance(value, tuple)]
    panels = who.take(labels.array(lambda value: isinstance(value, tuple))).values
    if name != "label" and reading.kind != "multi":
        several = True
    elif "annotator" in table.columns:
        several = fold(table.titles.get("annotator", "")).endswith("s") and any(len(_pieces(p)) > 1 for p in panels)
    elif reading.kind is None:
        several = fold(table.titles[name]) in ("votes", "annotations") or any(len(set(v)) < len(v) for v in lists)
    else:
        several = reading.kind != "multi"

    def votes(pair: tuple[Any, Any]) -> Iterable[Any]:
        value, names = pair
        if isinstance(value, dict):
            return value.items()
        if isinstance(value, tuple) and (several or any(isinstance(part, tuple) for part in (names, *value))):
            if len(names := _pieces(names) or [""] * len(value)) != len(value):
                raise BadCell(f"{len(value)} votes for {len(names)} annotators. Give each one vote.")
            return zip(names, value, strict=True)
        return [(names or ("" if name == "label" else table.titles[name]), value)] if value != "" else []

    return _cast(table, name, Column.zipped(labels, who), votes, reading)


def _counts(table: Table, name: str, reading: Reading) -> Ballots:
    def votes(value: Any) -> Iterator[Any]:
        for label, count in value.items() if isinstance(value, dict) else [(class_of_column(title), value)]:
            weight = (
                None if isinstance(count, dict | tuple) else 0 if count in reading.missing else number(count or "0")
            )
            if isinstance(count, tuple):  # the annotators who chose the class
                yield from ((annotator, label) for annotator in count)
            elif weight is None or not 0 <= weight <= 1e4:
                raise BadCell(f"{shown(count)} is not a count or share from 0 to 10,000. Correct it.")
            elif weight or (value == table[name][0] and (value or len(plural) > 1)):
                yield "", label, weight  # a class that nobody chose is still a class

    title, plural = table.titles[name], [key for key in table.columns if key.startswith("counts:")]
    found = _cast(table, name, table[name], votes, reading)
    return found.take((found.rows == 0) | found.cast.array(lambda ballot: ballot.weight))


def _flags(table: Table, names: list[str], reading: Reading) -> Iterator[Ballots]:
    def flag(value: Any) -> bool | None:
        if value not in reading.missing and class_key(str(value)) not in FLAGS:
            raise BadCell(f"{shown(value)} should be 0 or 1.")
        return FLAGS[class_key(value)] if value and value not in reading.missing else None

    def chosen(flags: tuple[bool | None, ...]) -> Any:
        return "" if set(flags) == {None} else tuple(title for title, on in zip(titles, flags, strict=True) if on)

    titles = tuple(table.titles[name] for name in names)
    labels = Column.zipped(*(table.apply(name, flag) for name in names)).map(chosen)
    yield Ballots(np.zeros(1, np.int32), Column.of([Ballot(names[0], "", titles, 0)]))
    yield _cast(table, names[0], Column.zipped(table.texts("annotator"), labels), lambda pair: [pair], reading)


def with_checked(table: Table, found: Ballots, multi: bool, reading: Reading) -> Ballots:
    """The ballots, and the checked labels too. Those are read last, since they have no say in what the classes are."""
    if "checked" not in table.columns:
        return found

    def labels(value: Any) -> list[Any]:
        listing = from_json(value) if multi else value
        return [("", _pieces(listing) if multi and value != "" else listing)]

    more = _cast(table, "checked", table["checked"], labels, reading)
    return Ballots(np.concatenate([found.rows, more.rows]), Column.joined([found.cast, more.cast]))


def ballots(table: Table, reading: Reading) -> Ballots:
    """Every vote, and every label that describes an item."""
    votes, counts, flags = ([n for n in table.columns if n.startswith(r)] for r in ("votes:", "counts:", "flags:"))
    alone = [name for name in votes if len(votes) == 1 or name == "votes:votes"]
    found = [_by_row(table, name, reading) for name in ("label", *alone) if name in table.columns]
    found += [_counts(table, name, reading) for name in counts]
    found += _flags(table, flags, reading) if flags else []
    for name in (n for n in (*votes, *DESCRIBING) if n in table.columns and n not in (*alone, "checked")):
        who = Column.constant(table.titles[name] if name in votes else "", len(table))
        cells = Column.zipped(who, _labels_in(table, name, reading))
        found.append(_cast(table, name, cells, lambda pair: [pair], reading))
    return Ballots(np.concatenate([own.rows for own in found]), Column.joined([own.cast for own in found]))
