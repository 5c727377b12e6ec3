"""The JSON files of the Learning With Disagreements tasks of 2023 and 2025.

Only the texts and the annotators' names reach the items: the other fields derive from the labels.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.content import LABEL, Content, Part, encode, spellings, tallied, votes_of
from harness.data.definition import SetDefinition
from harness.data.items import Items
from harness.data.labels import Schema, Split

# The judged field, then its context, nearest turn first.
TEXT_FIELDS = (
    ("user", "agent", "prev_user", "prev_agent"),
    ("response", "context"),
    ("reply", "post"),
    ("statement", "context"),
    ("Question1", "Question2"),
)
NO_TURN = "_"


def text_and_context(text: Any) -> tuple[str, str | None]:
    """The judged text and its context, from a string, an object, or ConvAbuse's object in a string."""
    if isinstance(text, str) and text.startswith('{"prev_agent"'):
        text = json.loads(text)
    if not isinstance(text, dict):
        return text, None
    judged, *context = next((fields for fields in TEXT_FIELDS if set(fields) == set(text)), tuple(text))
    return text[judged], "\n".join(text[name] for name in context if text[name] not in ("", NO_TURN))


def annotations(record: dict[str, Any]) -> list[tuple[str, str]]:
    """Each vote's annotator and label, as written."""
    given = record["annotations"]
    if isinstance(given, dict):
        return list(given.items())
    return list(zip(record["annotators"].split(","), given.split(","), strict=True))


def _soft_label(given: dict[str, Any], schema: Schema) -> list[list[float]]:
    # The files list classes in scale order, though they spell them in several ways.
    if schema.kind == "multi":
        return [[given[name]["0"], given[name]["1"]] for name in schema.classes]
    return [[given[key] for key in sorted(given, key=float)]]


def _split(records: dict[str, Any], schema: Schema, number: dict[str, int]) -> Split:
    texts, contexts = zip(*(text_and_context(record["text"]) for record in records.values()), strict=True)
    given = [annotations(record) for record in records.values()]
    annotators = [list(dict.fromkeys(name for name, _ in votes)) for votes in given]
    items = Items.of(texts, None if contexts[0] is None else contexts, list(records), annotators)
    rows = [(item, name, label) for item, votes in enumerate(given) for name, label in votes]
    item, names, labels = zip(*rows, strict=True)
    codes = {label: encode([number[part] for part in label.split(",")], schema) for label in set(labels)}
    split = tallied(items, votes_of(item, names, [codes[label] for label in labels], schema), schema)
    # Official scores use the files' rounded soft labels, and their own draws among tied classes.
    split = replace(split, soft=np.array([_soft_label(r["soft_label"], schema) for r in records.values()], np.float32))
    if "hard_label" in next(iter(records.values())):
        split = replace(split, labels=np.array([[int(record["hard_label"])] for record in records.values()], LABEL))
    return split


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    schema = definition.label_schema
    number = spellings(definition.classes, definition.values)
    parts = {name: Part(_split(json.loads(path.read_bytes()), schema, number)) for name, (path,) in paths.items()}
    return Content(schema, parts)
