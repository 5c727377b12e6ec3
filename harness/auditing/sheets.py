"""`items.csv` and `annotators.csv`. `data/table/audit_sheet.py` reads the first back."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
from pandas import DataFrame

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW
from harness.auditing.audited_set import AuditedSet
from harness.auditing.verdicts import Judgement
from harness.data.content import UNKNOWN, spelt
from harness.data.labels import ANONYMOUS, Schema, Split
from harness.data.table.audit_sheet import GUARDED, ORIGINAL, SOFT, VOTES
from harness.results.spreadsheet import csv_lines

_json = json.JSONEncoder(ensure_ascii=False).encode
_NEGATIVE = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]{1,6})?")


def _labels(labels: np.ndarray, schema: Schema) -> list[str]:
    names = ("" if label[0] == UNKNOWN else spelt(label, schema) for label in labels)
    return [name if isinstance(name, str) else _json(name) for name in names]


def _votes(split: Split, schema: Schema) -> Iterator[str]:
    """An object by annotator or, if that cannot hold an item's votes, a list in which named ones are objects."""
    votes = split.votes
    cast: list[list[tuple[str | None, Any]]] = [[] for _ in range(len(split))]
    for item, who, label in zip(votes.item.tolist(), votes.annotator.tolist(), votes.label, strict=True):
        cast[item].append((None if who == ANONYMOUS else votes.names[who], spelt(label, schema)))
    for pairs in cast:
        named = dict(pairs)
        fits = len(named) == len(pairs) and None not in named
        yield _json(named if fits else [label if name is None else {name: label} for name, label in pairs])


def per_class(values: np.ndarray, schema: Schema) -> np.ndarray:
    """From ... x heads x classes to a value for each class name: under `multi`, that of the label being present."""
    return values[..., 1] if schema.kind == "multi" else values[..., 0, :]


def _soft_labels(split: Split, schema: Schema) -> Iterator[str]:
    for shares in per_class(split.soft, schema):
        yield _json({schema.classes[at]: round(float(shares[at]), 4) for at in np.flatnonzero(shares)})


def items_sheet(whole: AuditedSet, found: Judgement) -> DataFrame:
    """Most suspect first. The index is each item's position in the whole."""
    split, schema = whole.split, whole.info.schema
    columns = {
        "id": split.items.ids,
        "text": split.items.texts,
        "second": split.items.second,
        "label": _labels(found.labels, schema),
        "suggested": _labels(found.suggested, schema),
        "suspicion": found.suspicion.round(6),
        "verdict": found.verdict,
        "predicted": None if found.predicted is None else _labels(found.predicted, schema),
        "conflict": [f"same text {number}" if number else "" for number in found.conflict],
        VOTES: list(_votes(split, schema)),
        SOFT: list(_soft_labels(split, schema)),
        ORIGINAL: _labels(found.given, schema),
        "sample": np.array([place or None for place in found.sample.tolist()], object),
        "vote_need": found.vote_need,
        "split": whole.split_names,
        "gold": _labels(whole.truth, schema) if (whole.truth != UNKNOWN).any() else None,
    }
    sheet = DataFrame({name: values for name, values in columns.items() if values is not None})
    return sheet.iloc[np.argsort(-found.suspicion, kind="stable")]


def annotators_sheet(whole: AuditedSet, found: Judgement) -> DataFrame | None:
    """Most trusted first."""
    if (panel := found.panel) is None:
        return None
    bias = per_class(panel.bias, whole.info.schema)
    columns = {
        "annotator": panel.names,
        "votes": panel.votes,
        "trust": panel.trust,
        "agreement": panel.agreement,
        "kappa": panel.kappa,
        "tmv_weight": panel.graph.trust(),
        "flag": np.where(panel.standing == SPAM, SPAM, ""),
        "evidence": panel.evidence,
        "note": np.where(np.isin(panel.standing, [TOO_FEW, PERSPECTIVE, CONTRARY]), panel.standing, ""),
        "group": np.array(["", "A", "B"])[panel.group],
        **{f"bias_{name}": bias[:, at] for at, name in enumerate(whole.info.schema.classes)},
    }
    return DataFrame(columns).sort_values("trust", ascending=False, kind="stable", ignore_index=True).round(4)


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return None if value != value else value
    if _NEGATIVE.fullmatch(value):  # a number is no formula, so a label such as -1 needs no guard
        return Decimal(value)
    return GUARDED.sub("''", value)  # reading takes one apostrophe off


def spreadsheet(sheet: DataFrame) -> str:
    """CSV with the byte-order mark that Excel needs to read UTF-8."""
    rows = zip(*(sheet[name].tolist() for name in sheet), strict=True)
    return "\ufeff" + csv_lines([sheet.columns]) + csv_lines(map(_cell, row) for row in rows)
