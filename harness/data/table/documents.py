"""JSON and JSON Lines: plain records, and the nested ones of Label Studio and LeWiDi, which become a row a vote."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import batched, chain, islice
from operator import getitem, setitem
from typing import Any

from harness.data.content import SPLIT_NAMES
from harness.data.readers.lewidi import annotations, text_and_context
from harness.data.table.cells import BATCH, Column, Table, encoded, table_of
from harness.data.table.checked_labels import AFTER
from harness.data.table.data_files import DataFile
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.names import fold

Records = Iterator[tuple[str, int, Any]]
"""What the number counts, the number, and the record."""
Put = Callable[[str, Any], None]
"""Sets a field of one record in the document that holds it."""
_SPACE = re.compile(r"\s*")


def documents(name: str, text: str, start: int = 1) -> Iterator[tuple[int, slice, Any]]:
    """Each JSON value in the text, after its line and its place."""
    decoder, at, line, counted = json.JSONDecoder(), 0, start, 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            place = f"line {start + error.lineno - 1}, column {error.colno}"
            raise HarnessError(f"{name}, {place}: not valid JSON ({error.msg}). Correct it there.") from error
        except ValueError as error:
            raise HarnessError(f"{name}, line {line}: a number is too long. Put it in quotes.") from error
        yield line, slice(counted, at), value


def _by_line(name: str, text: str, start: int = 1) -> Records:
    return (("line", line, value) for line, _, value in documents(name, text, start))


def _all(values: Any, kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def records_of(document: Any) -> list[tuple[Any, Put]]:
    """The records of one document: a list, lists by split, a list under some key, records by id, or columns."""
    if not isinstance(document, dict):
        return [
            (record, partial(setitem, record)) for record in (document if isinstance(document, list) else [document])
        ]
    lists = {key: value for key, value in document.items() if value and isinstance(value, list) and _all(value, dict)}
    if lists and all(fold(key) in SPLIT_NAMES for key in lists):
        return [(record | {"split": split}, record.__setitem__) for split, own in lists.items() for record in own]
    if len(lists) == 1:
        return records_of(*lists.values())
    if _all(document.values(), list) and len(sizes := set(map(len, document.values()))) == 1:
        blank: Any = [None] * sizes.pop()
        return [_row_of(document, blank, row, getitem) for row in range(len(blank))]
    if not _all(document.values(), dict):
        return records_of([document])
    if all(key.isdigit() for column in document.values() for key in column):  # as pandas writes a frame
        blank = dict.fromkeys(key for column in document.values() for key in column)
        return [_row_of(document, blank, row, dict.get) for row in blank]
    return [({"id": key} | record, record.__setitem__) for key, record in document.items()]


def _row_of(columns: dict[str, Any], blank: Any, row: Any, get: Callable[[Any, Any], Any]) -> tuple[Any, Put]:
    def put(name: str, value: Any) -> None:
        if name not in columns:
            columns[name] = blank.copy()
        columns[name][row] = value

    return {name: get(column, row) for name, column in columns.items()}, put


def _lewidi_votes(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    text, second = text_and_context(record["text"])
    item = {"id": record.get("id"), "text": text, "second": second, "split": record.get("split")}
    for annotator, label in annotations(record) if record["annotations"] else [(None, None)]:
        yield item | {"annotator": annotator, "label": label}


def _label_studio_votes(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for annotation in record["annotations"] or [{}]:
        who, cancelled = annotation.get("completed_by"), bool(annotation.get("was_cancelled"))
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        row = record["data"] | {"id": record.get("id"), "annotator": who, "was_cancelled": cancelled}
        for result in annotation.get("result") or []:
            if (kind := result.get("type")) in ("choices", "rating", "taxonomy"):
                for prefix in ("result", "ground_truth") if annotation.get("ground_truth") else ("result",):
                    row[f"{prefix}.{result['from_name']}"] = {kind: result["value"][kind]}
        yield row


def _rows(name: str, records: Iterable[tuple[str, int, Any]]) -> Records:
    for unit, number, record in records:
        if not isinstance(record, dict):
            raise HarnessError(f'{name}, {unit} {number}: expected an object such as {{"text": ..., "label": ...}}.')
        if "annotations" in record and isinstance(record.get("data"), dict):
            layout, votes = "Label Studio", _label_studio_votes(record)
        elif "annotation task" in record and {"annotations", "annotators"} <= record.keys():
            layout, votes = "LeWiDi", _lewidi_votes(record)
        else:
            layout, votes = "", iter([record])
        try:
            checked = {AFTER: record[AFTER]} if layout and AFTER in record else None
            yield from [(unit, number, vote | checked if checked else vote) for vote in votes]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise HarnessError(f"{name}, {unit} {number}: not in {layout}'s layout ({error!r}).") from error


def from_records(name: str, records: Iterable[tuple[str, int, Any]]) -> Table:
    """Records need not have the same fields."""
    numbers: list[int] = []

    def parts() -> Iterator[dict[Any, Any]]:
        for batch in batched(records, BATCH):
            units, own, rows = zip(*batch, strict=True)
            numbers.extend(own)
            yield {None: units} | {key: [row.get(key) for row in rows] for key in dict.fromkeys(chain(*rows))}

    columns = encoded(name, parts())
    origins = columns.pop(None, Column.of([])).map(lambda unit: (name, unit))
    return table_of(name, columns, columns.values(), origins, numbers)


def read_json(file: DataFile, reading: Reading, size: int | None) -> Iterator[Table]:
    """JSON Lines is read a line at a time. Any other JSON is held in memory whole."""
    with file.text(reading.encoding) as lines:
        head = "".join(islice(lines, 30))
        if re.match(r"(\s*\{[^\r\n]*\}[ \t]*(?=[\r\n]|\Z)){2}", head):
            numbered = enumerate(chain(re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", head), lines), 1)
            records: Any = (each for number, line in numbered for each in _by_line(file.name, line.rstrip(), number))
        elif len(records := list(_by_line(file.name, head + lines.read()))) == 1:
            records = (("record", number, own) for number, (own, _) in enumerate(records_of(records.pop()[2]), 1))
        for batch in batched(records, size) if size else [records]:
            yield from_records(file.name, _rows(file.name, batch))
