"""JSON and JSON Lines: plain records, LeWiDi's files and Label Studio's export."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness.data.readers.lewidi import annotations, text_and_context
from harness.data.table.cells import Table, batches, from_records, shallow
from harness.data.table.columns import SPLIT_NAMES
from harness.data.table.decoding import decoded
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.names import fold

Records = Iterator[tuple[str, Any]]
_SPACE = re.compile(r"\s*")


def _documents(name: str, text: str, start: int = 1) -> Records:
    """Each JSON value in the text with its line, so that one reader serves JSON and JSON Lines."""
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
        yield f"line {line}", value


def _all(values: Any, kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def _records(document: Any) -> Records:
    """The records of one document: a list, lists by split, a list under some key, records by id, or columns."""
    if not isinstance(document, dict):
        yield from (
            (f"record {n}", record) for n, record in enumerate(document if isinstance(document, list) else [0], 1)
        )
        return
    lists = {key: value for key, value in document.items() if value and isinstance(value, list) and _all(value, dict)}
    if lists and all(fold(key) in SPLIT_NAMES for key in lists):
        for split, records in lists.items():
            yield from ((f"{split} {place}", record | {"split": split}) for place, record in _records(records))
    elif len(lists) == 1:
        yield from _records(*lists.values())
    elif _all(document.values(), list) and len(set(map(len, document.values()))) == 1:
        yield from _records([dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)])
    elif not _all(document.values(), dict):
        yield "record 1", document
    elif all(key.isdigit() for column in document.values() for key in column):  # as pandas writes a frame
        rows = dict.fromkeys(key for column in document.values() for key in column)
        yield from _records([{name: column.get(row) for name, column in document.items()} for row in rows])
    else:
        yield from ((f"item {key}", {"id": key} | record) for key, record in document.items())


def _lewidi_votes(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    text, second = text_and_context(record["text"])
    item = {"id": record.get("id"), "text": text, "second": second, "split": record.get("split")}
    for annotator, label in annotations(record) if record["annotations"] else [(None, None)]:
        yield item | {"annotator": annotator, "label": label}


def _label_studio_votes(record: dict[str, Any], questions: set[str]) -> Iterator[dict[str, Any]]:
    """One row for each annotation, with a column for each question. Skipped annotations are no votes."""
    item = record["data"] | {"id": record.get("id")}
    for annotation in [each for each in record["annotations"] if not each.get("was_cancelled")] or [{}]:
        who = annotation.get("completed_by")
        answers = {
            result["from_name"]: result["value"][result["type"]]
            for result in annotation.get("result", [])
            if result.get("type") in ("choices", "rating")
        }
        questions.update(answers)
        yield item | answers | {"annotator": who.get("email") or who.get("id") if isinstance(who, dict) else who}


def _rows(name: str, records: Records, questions: set[str]) -> Records:
    for place, record in records:
        if not isinstance(record, dict):
            raise HarnessError(f'{name}, {place}: expected an object such as {{"text": ..., "label": ...}}.')
        if "annotations" in record and isinstance(record.get("data"), dict):
            layout, votes = "Label Studio", _label_studio_votes(record, questions)
        elif {"annotation task", "annotations", "annotators"} <= record.keys():
            layout, votes = "LeWiDi", _lewidi_votes(record)
        else:
            yield place, record
            continue
        try:
            yield from [(place, vote) for vote in votes]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise HarnessError(f"{name}, {place}: not in {layout}'s layout ({error!r}). Export it again.") from error


def has_a_record_a_line(head: str) -> bool:
    return bool(re.match(r"(\s*\{[^\r\n]*\}[ \t]*(?=[\r\n]|\Z)){2}", head))


def json_lines_tables(name: str, lines: Iterable[str], size: int) -> Iterator[Table]:
    """The records of JSON Lines, `size` at a time."""
    records = (record for number, line in enumerate(lines, 1) for record in _documents(name, line.rstrip(), number))
    with shallow(name):
        for batch in batches(records, size):
            yield from_records(name, _rows(name, iter(batch), set()), keep_blank=True)


def read_json(path: Path, reading: Reading) -> Table:
    text, notes = decoded(path, reading)
    documents = list(_documents(path.name, text))
    questions: set[str] = set()
    records = _records(documents[0][1]) if len(documents) == 1 else iter(documents)
    table = from_records(path.name, _rows(path.name, records, questions))
    table.notes += notes
    table.questions += questions
    return table
