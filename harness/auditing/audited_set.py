"""Every labelled item of a set as one split, with nothing cut off or dropped. An audit reads this."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.data.content import LABEL, UNKNOWN, Content, spelt
from harness.data.definition import SetDefinition, reading_keys
from harness.data.items import Items
from harness.data.labels import SetInfo, Split, Votes
from harness.data.loading import language_of, read_set
from harness.data.lookup import ad_hoc, resolve
from harness.data.splitting import standalone
from harness.data.table.cells import groups
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.files import sha256_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class AuditedSet:
    title: str
    info: SetInfo
    split: Split
    has_text: bool
    splits: list[str]
    """Each item's split."""
    original: np.ndarray
    """Items x heads: the label stated beside the votes, as it was before any correction, or UNKNOWN."""
    truth: np.ndarray
    """Items x heads, or UNKNOWN."""
    notes: tuple[str, ...]
    hashes: tuple[str, ...]
    """The SHA-256 of each file read."""
    checked: np.ndarray
    """Items x heads: the label that a person settled on in a review, or UNKNOWN."""
    drawn: np.ndarray
    """For each item, its place, from 1, in the sample that an earlier audit drew, or 0."""
    checked_at: np.ndarray | None = None
    """For each item, when a decisions file says that it was checked, in milliseconds since 1970, or 0."""
    is_own_table: bool = True
    """Whether it came from the user's own table or frame, of which a corrected copy can be made."""

    @property
    def split_names(self) -> list[str] | None:
        """Each item's split, if the source has several."""
        return self.splits if self.splits[0] != self.splits[-1] else None

    @property
    def is_checked(self) -> np.ndarray:
        """For each item, whether a person confirmed or changed its label."""
        return self.checked[:, 0] != UNKNOWN

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        """What names each item in a decisions file: its split, if there are several, and its id."""
        return list(zip(self.split_names or [""] * len(self.split), self.split.items.ids, strict=True))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the ids, texts and given labels, whatever their order or format. Checked labels leave it alone."""
        schema, items, votes = self.info.schema, self.split.items, self.split.votes
        names = [*votes.names, ""]  # an anonymous vote is numbered -1
        cast: list[list[str]] = [[] for _ in range(len(items))]
        for item, who, label in zip(
            votes.item.tolist(), votes.annotator.tolist(), self._spelt(votes.label), strict=True
        ):
            cast[item].append(f"{names[who]}\t{label}")
        second, original = items.second or [""] * len(items), self._spelt(self.original)
        lines = zip(self.keys, items.texts, second, original, map(sorted, cast), strict=True)
        return sha256_of(json.dumps([sorted(schema.classes), sorted(lines)]).encode())[:32]

    def _spelt(self, labels: np.ndarray) -> list[str]:
        distinct, at = distinct_labels(labels)
        names = ([] if label[0] == UNKNOWN else spelt(label, self.info.schema) for label in distinct)
        return np.array([n if isinstance(n, str) else "\t".join(sorted(n)) for n in names], object)[at].tolist()

    @property
    def stated(self) -> np.ndarray:
        """For each item, whether its label stands whatever the votes say."""
        return self.original[:, 0] != UNKNOWN

    @property
    def corrected(self) -> np.ndarray:
        """For each item, whether someone changed its label after an audit."""
        return self.stated & (self.original != self.split.labels).any(1)


def distinct_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows among labels of items x heads, and each item's position among them."""
    at, first = groups(*(labels.T.astype(np.int32) - UNKNOWN))
    return labels[first], at


def _joined(splits: list[Split], has_text: bool) -> Split:
    splits = standalone(*splits)
    starts, parts = np.cumsum([0, *map(len, splits)]), [split.items for split in splits]
    texts = [text if has_text else "" for items in parts for text in items.texts]
    second = [text for items in parts for text in items.second or [""] * len(items)]
    votes = Votes(
        np.concatenate([split.votes.item + start for split, start in zip(splits, starts, strict=False)]),
        np.concatenate([split.votes.annotator for split in splits]),
        np.concatenate([split.votes.label for split in splits]),
        splits[0].votes.names,
    )
    items = Items.of(texts, second if any(second) else None, [id_ for items in parts for id_ in items.ids])
    return Split(items, votes, *(np.concatenate([getattr(s, name) for s in splits]) for name in ("soft", "labels")))


def _whole(title: str, spec: SetDefinition, content: Content, hashes: dict[str, str]) -> AuditedSet:
    parts = content.parts
    split = _joined([part.split for part in parts.values()], content.has_text)

    def known(arrays: Mapping[str, np.ndarray | None]) -> np.ndarray:
        blanks = {name: np.full(part.split.labels.shape, UNKNOWN, LABEL) for name, part in parts.items()}
        return np.concatenate([blank if (own := arrays.get(name)) is None else own for name, blank in blanks.items()])

    original, checked = known(content.original), known({name: part.checked for name, part in parts.items()})
    edited = (original != UNKNOWN) & (original != split.labels).any(1, keepdims=True)  # in an audit's sheet
    language = language_of(split.items, spec, content.notes) if content.has_text else "mul"
    return AuditedSet(
        title,
        SetInfo(title, content.schema, language, "soft_ce", spec.max_tokens),
        split,
        content.has_text,
        [name for name, part in parts.items() for _ in range(len(part))],
        original,
        known({name: part.truth for name, part in parts.items()}),
        tuple(content.notes),
        tuple(hashes.values()),
        np.where(edited & (checked == UNKNOWN), split.labels, checked),
        np.concatenate([content.drawn.get(name, np.zeros(len(part), int)) for name, part in parts.items()]),
    )


def load_whole(source: str | Path | DataFrame, reading: Reading | Mapping[str, Any] | None = None) -> AuditedSet:
    """From any source that `load_task` takes. A table may lack texts. A built-in task's test split is left out."""
    keys = reading_keys(reading)
    if not isinstance(source, str | Path):
        from harness.data.table.formats import from_frame
        from harness.data.table.reader import from_tables

        spec = ad_hoc("frame", "the frame", keys).definition.sets["frame"]
        return _whole("the frame", spec, from_tables([("all", from_frame(source))], spec, whole=True), {})
    origin = resolve(source, keys)
    name, *others = origin.asked
    if others and origin.builtin:
        raise HarnessError(f"{source} is a suite. Name one of {', '.join(f'{source}/{n}' for n in origin.asked)}.")
    if others:
        raise HarnessError(f"{source} has the sets {', '.join(origin.asked)}. Give the data file of one.")
    spec = origin.definition.sets[name]
    content, hashes = read_set(origin, spec, whole=True)
    if origin.builtin and "test" in content.parts:
        del content.parts["test"]
        content.notes.append("Left out the test split, whose labels are for scoring alone.")
    is_published = bool(origin.builtin or spec.hub)
    whole = _whole(origin.source if is_published else Path(origin.source).name, spec, content, hashes)
    return replace(whole, is_own_table=spec.reader == "table" and not is_published)
