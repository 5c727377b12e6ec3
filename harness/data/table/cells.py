"""A table of cells, whatever its format. A column stores each distinct value once, so rules run once for each."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress, count
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from harness.errors import HarnessError

MOST_ROWS, MOST_COLUMNS, MOST_DEPTH = 5_000_000, 20_000, 32
BATCH = 256  # rows; so few that they are freed before they wake the garbage collector
_SURROGATE = re.compile("[\ud800-\udfff]")  # half an emoji, as in a truncated tweet, cannot be encoded


class Fields(dict):
    """An object in a cell. It is never changed, so it can be hashed like any other value."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.items()))


class BadCell(Exception):
    """What is wrong with a value. `Table.apply` adds where it stands."""


def cell(value: Any, depth: int = 0) -> Any:
    """A value as stripped text, or a tuple or `Fields` of such. A missing value is the empty string."""
    if isinstance(value, str):
        if value.isascii() and "\r" not in value:
            return value.strip()
        text = value.strip().replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))
    if depth > MOST_DEPTH:
        raise RecursionError
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return Fields({str(key): cell(part, depth + 1) for key, part in value.items()})
    if isinstance(value, list | tuple | set):
        return tuple(cell(part, depth + 1) for part in value)
    if isinstance(value, bytes):
        return cell(value.decode(errors="replace"))
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def from_json(value: Any) -> Any:
    """The list or object that a text spells in JSON. Any other value stays as it is."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return cell(json.loads(value))
    return value


def shown(value: Any) -> str:
    """A cell as a message quotes it."""
    return repr(value) if len(repr(value)) <= 50 else f"{repr(value)[:47]}..."


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(name[:60] for name in names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def groups(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct combinations of keys in order of appearance: each row's number, and each one's first row."""
    rows = np.arange(len(keys[0]), dtype=np.int32)
    first = np.zeros_like(rows)  # for each row, the first with the same keys so far
    for more in filter(np.any, keys):
        key = np.cumsum(first == rows)[first] * (int(more.max()) + 1) + more
        if key.max() > 4 * len(rows):  # too many combinations for a place each
            key = np.unique(key, return_inverse=True)[1]
        lowest = np.full(key.max() + 1, len(rows), np.int32)
        np.minimum.at(lowest, key, rows)
        first = lowest[key]
    return (np.cumsum(first == rows, dtype=np.int32) - 1)[first], np.flatnonzero(first == rows)


@dataclass(frozen=True, eq=False)
class Column:
    values: list[Any]
    """The distinct values."""
    codes: np.ndarray
    """For each row, a position in `values`."""

    @classmethod
    def of(cls, values: Iterable[Any]) -> Column:
        number: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(number.__getitem__, values), np.int32)
        return cls(list(number), codes)

    @classmethod
    def constant(cls, value: Any, rows: int) -> Column:
        return cls([value] if rows else [], np.zeros(rows, np.int32))

    @classmethod
    def zipped(cls, *columns: Column) -> Column:
        """Each row's tuple of values."""
        number, first = groups(*(column.codes for column in columns))
        return cls(list(zip(*(column.at(first) for column in columns), strict=True)), number)

    @classmethod
    def joined(cls, columns: Sequence[Column]) -> Column:
        """The rows of one column after those of another."""
        values = cls.of(value for column in columns for value in column.values)
        own = np.split(values.codes, np.cumsum([len(column.values) for column in columns])[:-1])
        return cls(values.values, np.concatenate([at[c.codes] for at, c in zip(own, columns, strict=True)]))

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def at(self, rows: Any = slice(None)) -> list[Any]:
        return list(map(self.values.__getitem__, self.codes[rows].tolist()))

    def take(self, rows: Any) -> Column:
        used = np.zeros(len(self.values), bool)
        used[codes := self.codes[rows]] = True
        return Column(list(compress(self.values, used.tolist())), (np.cumsum(used, dtype=np.int32) - 1)[codes])

    def map(self, change: Callable[[Any], Any]) -> Column:
        if all(map(is_, values := list(map(change, self.values)), self.values)):
            return self
        return Column((changed := Column.of(values)).values, changed.codes[self.codes])

    def array(self, measure: Callable[[Any], Any] = bool, dtype: Any = bool) -> np.ndarray:
        """A number for each row; by default, whether it is filled."""
        return np.fromiter(map(measure, self.values), dtype)[self.codes]


def _field(value: Any, key: str) -> Any:
    if isinstance(value := from_json(value), tuple):
        return tuple(_field(part, key) for part in value)
    return value.get(key, "") if isinstance(value, dict) else ""


def _paths(value: Any) -> Iterator[str]:
    for part in value[:10] if isinstance(value, tuple) else [value]:
        for key, inner in part.items() if isinstance(part, dict) else ():
            yield from (f".{key}{rest}" for rest in ("", *_paths(inner)))


class Grid(NamedTuple):
    """Where a table that was read whole stands in its delimited file or workbook, for writing to a copy."""

    titles: tuple[str, ...]
    headers: tuple[int, ...]
    """The row numbers of the header and of its repeats."""
    delimiter: str = ""
    quoting: Any = None
    sheet: str = ""
    """The sheet's file in the workbook."""


@dataclass(eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    origins: Column
    """For each row, its file and what `numbers` counts there, such as `("my.csv", "row")`."""
    numbers: np.ndarray
    notes: list[str] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)
    """The user's name for each column that was renamed."""
    reach: np.ndarray | None = None
    """How many cells each row of a grid has."""
    grid: Grid = Grid((), ())

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Column:
        """A column, a nested field by its dotted name, or else blanks."""
        parent, dot, key = name.rpartition(".")
        if dot and name not in self.columns:
            return self[parent].map(lambda value: _field(value, key))
        return self.columns.get(name) or Column.constant("", len(self))

    def names(self) -> list[str]:
        """The columns, each followed by the dotted names of the fields that its first values hold."""
        inner = ((name, value) for name, column in self.columns.items() for value in column.values[:200] or [""])
        return list(dict.fromkeys(name + path for name, value in inner for path in ("", *_paths(from_json(value)))))

    def take(self, rows: np.ndarray) -> Table:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        reach = None if self.reach is None else self.reach[rows]
        return replace(self, columns=columns, origins=self.origins.take(rows), numbers=self.numbers[rows], reach=reach)

    def place(self, row: int) -> str:
        return "{}, {} {}".format(*self.origins[row], self.numbers[row])

    def places(self, rows: np.ndarray) -> str:
        """Each file that has some of these rows, with the first few."""
        origins = self.origins.take(rows)
        numbers = (listed(map(str, np.unique(self.numbers[rows][origins.codes == at])), 5) for at in count())
        return "; ".join(f"{file}, {unit} {own}" for (file, unit), own in zip(origins.values, numbers, strict=False))

    def fault(self, row: int, name: str, problem: object) -> HarnessError:
        return HarnessError(f"{self.place(row)}, column '{self.titles.get(name, name)}': {problem}")

    def check_reaches(self, name: str) -> None:
        if self.reach is not None and name in self.columns:
            for row in np.flatnonzero(self.reach <= list(self.columns).index(name))[:1].tolist():
                raise self.fault(row, name, "the row ends before it. Complete the row; quote a text of several lines.")

    def apply(self, name: str, rule: Callable[[Any], Any], column: Column | None = None) -> Column:
        """Map a rule over a column, or over one made from it, and say where the rule finds a bad cell."""
        column = column or self[name]

        def placed(value: Any) -> Any:
            try:
                return rule(value)
            except BadCell as problem:
                raise self.fault(int(np.argmax(column.codes == column.values.index(value))), name, problem) from None

        return column.map(placed)

    def texts(self, name: str) -> Column:
        """A column that must hold plain values."""
        column = self[name]
        if set(map(type, column.values)) - {str}:
            row = int(column.array(lambda value: not isinstance(value, str)).argmax())
            raise self.fault(row, name, f"expected one value, found {shown(column[row])}. Name another with --column.")
        return column


def encoded(name: str, parts: Iterable[Mapping[Any, Sequence[Any]]]) -> dict[Any, Column]:
    """Columns from batches of raw values by key. A key that a batch lacks is blank there."""
    numbers: dict[Any, dict[Any, int]] = defaultdict(lambda: defaultdict(count().__next__))
    codes: dict[Any, list[np.ndarray]] = defaultdict(list)
    rows = 0
    for part in parts:
        size = max(map(len, part.values()), default=0)
        if rows + size > MOST_ROWS or len(numbers.keys() | part.keys()) > MOST_COLUMNS:
            raise HarnessError(f"{name} has over {MOST_ROWS:,} rows or {MOST_COLUMNS:,} columns. Use a part of it.")
        for key in dict.fromkeys([*numbers, *part]):
            if rows and key not in numbers:
                codes[key].append(np.full(rows, numbers[key][""], np.int32))
            values = part.get(key) or [""] * size
            plain = values if set(map(type, values)) == {str} else map(cell, values)
            codes[key].append(np.fromiter(map(numbers[key].__getitem__, plain), np.int32, size))
        rows += size
    raw = ((key, Column(list(numbers.pop(key)), np.concatenate(codes.pop(key)))) for key in list(numbers))
    return {key: column.map(cell) for key, column in raw}


def title_of(name: Any) -> str:
    """A column's name as a table has it."""
    return " ".join(str(cell(name)).split())


def table_of(name: str, header: Iterable[Any], columns: Iterable[Column], origins: Column, numbers: Any) -> Table:
    """A blank column name becomes the column's position, and a repeated one gets a count."""
    seen: Counter[str] = Counter()
    named = {}
    for position, (title, column) in enumerate(zip(header, columns, strict=True), 1):
        seen[title := title_of(title) or f"Unnamed: {position}"] += 1
        named[title if seen[title] == 1 else f"{title} ({seen[title]})"] = column
    return Table(name, named, origins, np.asarray(numbers, np.int64))
