"""The decisions file that a report downloads, read back. docs/audit.md describes the format."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, Field

from harness.auditing.audited_set import AuditedSet
from harness.data.content import encode
from harness.data.definition import Strict
from harness.data.labels import Schema
from harness.data.table.cells import listed, shown
from harness.data.table.data_files import check_size
from harness.errors import HarnessError
from harness.toml_files import naming_faults

FORMAT = 1
type Paths = str | Path | Sequence[str | Path]


class _Named(Strict):
    id: str
    split: str = ""


class _Decision(_Named):
    label: str | list[str] | None = Field(description="None takes back the decision of an earlier file.")
    was: str | list[str] | None = Field(None, description="The label that the report showed; only for people to read.")
    at: AwareDatetime


class _Decisions(Strict):
    format: Literal[1]
    source: str
    items: int
    fingerprint: str
    sample: tuple[_Named, ...] = Field((), description="The drawn items, in the order in which to check them.")
    decisions: list[_Decision]


def _read(path: Path, whole: AuditedSet) -> _Decisions:
    again = "Give the file that the report's “Download decisions” button saved."
    try:
        check_size(path, path.stat().st_size)
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise HarnessError(f"Could not read {path}: {error.strerror}. {again}") from error
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"{path} is not valid JSON ({error}). {again}") from error
    if not isinstance(document, dict) or not {"format", "decisions"} <= document.keys():
        raise HarnessError(f"{path} is not a decisions file. {again}")
    if isinstance(document["format"], int) and document["format"] > FORMAT:
        raise HarnessError(
            f"{path} has format {shown(document['format'])}, and this Harness reads {FORMAT}. Upgrade it."
        )
    with naming_faults(str(path), [*_Decisions.model_fields, *_Decision.model_fields]):
        found = _Decisions.model_validate(document)
    if found.fingerprint != whole.fingerprint:
        raise HarnessError(
            f"{path} was made for other data: {shown(found.source)} with {found.items:,} items. {whole.title} has "
            f"{len(whole.split):,} items, and its ids, texts or labels differ. Give the file as it was audited, or a "
            "copy that `harness correct` made of it, with the same reading options."
        )
    return found


def _positions(named: Sequence[_Named], position: dict[tuple[str, str], int], path: Path) -> Iterator[int]:
    seen = set()
    for item in named:
        if (at := position.get((item.split, item.id))) is None or at in seen:
            problem = "is not in the data" if at is None else "stands there twice"
            raise HarnessError(f"{path}: the item {shown(item.id)} {problem}. Download the decisions again.")
        seen.add(at)
        yield at


def _encoded(decision: _Decision, schema: Schema, path: Path) -> list[int]:
    names = decision.label if isinstance(decision.label, list) else [decision.label]
    if isinstance(decision.label, list) != (schema.kind == "multi") or not set(names) <= set(schema.classes):
        expected = "a list of any" if schema.kind == "multi" else "one"
        raise HarnessError(
            f"{path}: the item {shown(decision.id)} has the label {shown(decision.label)}. It must be {expected} of "
            f"{listed(schema.classes)}."
        )
    return encode([schema.classes.index(name) for name in names], schema)


def with_decisions(whole: AuditedSet, decisions: Paths) -> AuditedSet:
    """The set with the labels that these files decide. Where two decide one item, the later decision counts."""
    paths = [Path(path).expanduser() for path in ([decisions] if isinstance(decisions, str | Path) else decisions)]
    if not paths:
        return whole
    files = [(_read(path, whole), path) for path in paths]
    position = {key: at for at, key in enumerate(whole.keys)}
    checked, times, samples = whole.checked.copy(), np.zeros(len(position), np.int64), [whole.drawn]
    for found, path in files:
        for decision, at in zip(found.decisions, _positions(found.decisions, position, path), strict=True):
            label = whole.checked[at] if decision.label is None else _encoded(decision, whole.info.schema, path)
            if (time := max(round(1000 * decision.at.timestamp()), 0)) >= times[at]:
                checked[at], times[at] = label, time
        samples.append(drawn := np.zeros(len(checked), int))
        drawn[list(_positions(found.sample, position, path))] = np.arange(len(found.sample)) + 1
    whole = replace(whole, checked=checked, checked_at=times)
    # Two reports on one file may have drawn different samples, which cannot be pooled.
    return replace(whole, drawn=max(reversed(samples), key=lambda drawn: np.count_nonzero(drawn[whole.is_checked])))
