"""A table of cells that remembers where each row came from, whatever its format."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from harness.errors import HarnessError

Value = str | tuple["Value", ...] | dict[str, "Value"]
T = TypeVar("T")

MOST_BYTES = 1 << 30
MOST_DEPTH = 32
MOST_COLUMNS = 20_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def cell(value: Any, depth: int = 0) -> Value:
    """A value as stripped text, or a list or object of such. A missing value is the empty string."""
    if isinstance(value, str):
        text = value.strip().replace("\r\n", "\n").replace("\r", "\n")
        # Half an emoji, as left by a truncated tweet in JSON, cannot be encoded.
        return (
            text
            if text.isascii()
            else unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text.replace("\xa0", " ")))
        )
    if depth > MOST_DEPTH:
        raise RecursionError
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): cell(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple | set):
        return tuple(cell(part, depth + 1) for part in value)
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return cell(value.decode(errors="replace"))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@contextmanager
def shallow(name: object) -> Iterator[None]:
    """A block in which values that nest too deeply are the user's mistake."""
    try:
        yield
    except RecursionError as error:
        raise HarnessError(f"{name} nests values more than {MOST_DEPTH} deep. Save it as flat records.") from error


def plain_id(text: str) -> str:
    """An id without the `.0` that a round trip through floats leaves."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def shown(value: Value) -> str:
    """A cell as a message quotes it."""
    return repr(value) if len(repr(value)) <= 50 else f"{repr(value)[:47]}..."


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more


@dataclass(eq=False)
class Table:
    name: str
    columns: dict[str, list[Value]]
    places: list[tuple[str, str]]
    """For each row, its file and its place there, such as `row 12`."""
    cut_short: dict[int, Sequence[str]] = field(default_factory=dict)
    """For rows that end early, the columns that they do not reach."""
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """The columns that hold annotators' answers, where the format says so."""

    def __len__(self) -> int:
        return len(self.places)

    def fault(self, row: int, column: str, problem: str) -> HarnessError:
        return HarnessError(f"{', '.join(self.places[row])}, column '{column}': {problem}")

    def texts(self, column: str) -> list[str]:
        """A column that must hold plain values."""
        values = self.columns[column]
        for row, value in enumerate(values):
            if not isinstance(value, str):
                raise self.fault(row, column, f"expected one value, found {shown(value)}. Name another with --column.")
        return values  # type: ignore[return-value]

    def check_reaches(self, needed: Container[str | None]) -> None:
        """Refuse a row that ends before one of these columns."""
        for row, missing in self.cut_short.items():
            if column := next((name for name in missing if name in needed), None):
                raise self.fault(
                    row, column, "the row ends before it. Complete or remove the row; quote a text of several lines."
                )

    def some_places(self, rows: Sequence[int]) -> str:
        return listed((self.places[row][1] for row in rows), 5)


def batches(values: Iterable[T], size: int | None) -> Iterator[list[T]]:
    """Lists of `size` values, the last perhaps fewer, or with None one list of all."""
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise HarnessError(f"{name} has over {MOST_COLUMNS:,} columns. Save it with one row for each vote.")


def unique_names(header: Sequence[Any]) -> list[str]:
    """Column names. A blank one is named by its position, and a repeated one gets a count."""
    seen: Counter[str] = Counter()
    names = []
    for position, value in enumerate(header, 1):
        name = " ".join(str(cell(value)).split()) or f"Unnamed: {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def from_records(name: str, records: Iterable[tuple[str, Mapping[str, Any]]], keep_blank: bool = False) -> Table:
    """A table from (place, record) pairs. Records need not have the same fields."""
    filled = [(place, record) for place, record in records if keep_blank or any(map(cell, record.values()))]
    keys = list(dict.fromkeys(key for _, record in filled for key in record))
    check_width(name, len(keys))
    columns = ([cell(record.get(key)) for _, record in filled] for key in keys)
    return Table(name, dict(zip(unique_names(keys), columns, strict=True)), [(name, place) for place, _ in filled])


def joined(tables: Sequence[Table]) -> Table:
    """The rows of several tables. A column that one lacks is blank there."""
    names = dict.fromkeys(column for table in tables for column in table.columns)
    whole = Table(listed(table.name for table in tables), {name: [] for name in names}, [])
    for table in tables:
        for name, values in whole.columns.items():
            values += table.columns.get(name) or [""] * len(table)
        whole.cut_short |= {len(whole) + row: columns for row, columns in table.cut_short.items()}
        whole.places += table.places
        whole.notes += table.notes
        whole.questions += table.questions
    return whole
