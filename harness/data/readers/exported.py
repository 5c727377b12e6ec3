"""Harness's own JSON Lines layout, one item a line, which holds a split exactly. `export.py` writes it."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from harness.data.content import LABEL, Content, Part, encode, majority, spellings, votes_of
from harness.data.definition import SetDefinition, Strict
from harness.data.items import Items
from harness.data.labels import Schema, Split
from harness.errors import HarnessError

Label = str | list[str]


class Line(Strict):
    id: str
    text: str
    second: str | None = None
    annotators: list[str] | None = None
    votes: tuple[tuple[str | None, Label], ...] = ()
    soft: list[list[float]] | None = None
    """Heads x classes, where that is not the share of the votes."""
    label: Label | None = None
    """The given label, where that is not the majority."""
    gold: Label | None = None


def _lines(path: Path) -> list[Line]:
    lines = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            lines.append(Line.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            raise HarnessError(f"{path}, line {number}: {fault['msg']} {fault['loc']}. Restore the file.") from error
    return lines


def _part(lines: list[Line], items: Items, schema: Schema) -> Part:
    number = spellings(schema.classes, {})

    def code(label: Label) -> list[int]:
        return encode([number[name] for name in ([label] if isinstance(label, str) else label)], schema)

    rows = [(item, name, code(label)) for item, line in enumerate(lines) for name, label in line.votes]
    item, names, codes = zip(*rows, strict=True)
    votes = votes_of(item, names, codes, schema)
    counts = votes.tally(len(lines), schema.shape[1])
    if not counts.any(-1).all():
        raise ValueError("an item has no votes")
    soft, labels = (counts / counts.sum(-1, keepdims=True)).astype(np.float32), majority(counts, items)
    for row, line in enumerate(lines):
        if line.soft is not None:
            soft[row] = line.soft
        if line.label is not None:
            labels[row] = code(line.label)
    gold = [code(line.gold) for line in lines if line.gold is not None]
    return Part(Split(items, votes, soft, labels), np.array(gold, LABEL) if len(gold) == len(lines) else None)


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    content = Content(definition.label_schema, {})
    for name, (path,) in paths.items():
        lines = _lines(path)
        items = Items.of(
            [line.text for line in lines],
            [line.second or "" for line in lines] if any(line.second is not None for line in lines) else None,
            [line.id for line in lines],
            [line.annotators or [] for line in lines] if any(line.annotators is not None for line in lines) else None,
        )
        if name == "test" and not any(line.votes for line in lines):
            content.unlabelled = items
            continue
        try:
            content.parts[name] = _part(lines, items, content.schema)
        except (KeyError, ValueError) as error:
            raise HarnessError(f"{path} does not fit its task's classes ({error}). Restore the file.") from error
    return content
