"""What every reader produces, and the one rule that turns votes into labels."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.data.items import Items
from harness.data.labels import ANONYMOUS, Schema, Split, Votes

SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LABEL = np.int16
UNKNOWN = -1
SEVERAL_VOTES = 0.2  # the share of items with more than one vote from which a set counts as crowd-labelled


@dataclass(frozen=True, eq=False)
class Part:
    """A split as it was read, with its true labels where they are known."""

    split: Split
    truth: np.ndarray | None = None
    checked: np.ndarray | None = None
    """Items x heads: the label that a review settled on, or UNKNOWN. `split` has the labels as they were given."""

    def __len__(self) -> int:
        return len(self.split)

    def take(self, positions: np.ndarray) -> Part:
        truth, checked = (None if labels is None else labels[positions] for labels in (self.truth, self.checked))
        return Part(self.split.take(positions), truth, checked)

    def corrected(self, schema: Schema) -> Split:
        """The split with the checked labels. A changed one replaces the soft label, and an item's only vote."""
        if self.checked is None:
            return self.split
        split, votes = self.split, self.split.votes
        labels = np.where(self.checked == UNKNOWN, split.labels, self.checked)
        changed = (labels != split.labels).any(1)
        lone = (changed & (np.bincount(votes.item) == 1))[votes.item, None]
        votes = replace(votes, label=np.where(lone, labels[votes.item], votes.label))
        return Split(split.items, votes, np.where(changed[:, None, None], schema.one_hot(labels), split.soft), labels)


@dataclass(eq=False)
class Content:
    """One set as it was read. Splits that the files lack are cut from train later."""

    schema: Schema
    parts: dict[str, Part]
    unlabelled: Items | None = None
    """The test items, where their labels are private."""
    notes: list[str] = field(default_factory=list)
    original: dict[str, np.ndarray] = field(default_factory=dict)
    """By split, items x heads: a label stated beside the votes, as it was before any correction, or UNKNOWN."""
    drawn: dict[str, np.ndarray] = field(default_factory=dict)
    """By split, from an audit's sheet: each item's place in the sample that the audit drew, or 0."""
    has_text: bool = True
    """If not, ids stand in for the texts."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The columns that were read from a table, by role."""
    cut: tuple[str, ...] = ()
    """The splits that were cut from train."""


def votes_of(item: Sequence[int], annotator: Sequence[str | None], label: Sequence, schema: Schema) -> Votes:
    """Votes from parallel lists. An annotator of None is anonymous."""
    names = tuple(sorted({name for name in annotator if name is not None}))
    number: dict[str | None, int] = {None: ANONYMOUS} | {name: at for at, name in enumerate(names)}
    return Votes(
        np.array(item, np.int32),
        np.array([number[name] for name in annotator], np.int32),
        np.array(label, LABEL).reshape(len(item), schema.shape[0]),
        names,
    )


def majority(shares: np.ndarray, items: Items) -> np.ndarray:
    """Items x heads: the class with most votes. A tie goes to a draw that depends on the text alone."""
    labels = shares.argmax(-1).astype(LABEL)
    top = shares == shares.max(-1, keepdims=True)
    tied = np.flatnonzero((top.sum(-1) > 1).any(-1))
    for row, text in zip(tied, items.take(tied).texts, strict=True):
        draw = np.random.default_rng(zlib.crc32(text.encode())).random(shares.shape[1:])
        labels[row] = np.where(top[row], draw, -1).argmax(-1)
    return labels


def tallied(items: Items, votes: Votes, schema: Schema) -> Split:
    """The split that these votes make. Every item has at least one."""
    counts = votes.tally(len(items), schema.shape[1])
    return Split(items, votes, (counts / counts.sum(-1, keepdims=True)).astype(np.float32), majority(counts, items))


def plainly_labelled(items: Items, labels: np.ndarray, schema: Schema) -> Split:
    """A split with one anonymous vote for each item."""
    labels = labels.astype(LABEL).reshape(len(items), schema.shape[0])
    votes = Votes(np.arange(len(items), dtype=np.int32), np.full(len(items), ANONYMOUS, np.int32), labels)
    return Split(items, votes, schema.one_hot(labels), labels)


def relabelled(split: Split, labels: np.ndarray, schema: Schema) -> Split:
    """The split judged by other labels, such as the true ones. Its votes stay."""
    return replace(split, soft=schema.one_hot(labels), labels=labels)


def has_several_votes(split: Split) -> bool:
    """Whether the labels come from a crowd, as votes or as shares."""
    several = (np.bincount(split.votes.item) > 1) | (split.soft.max(-1) < 1).any(-1)
    return bool(several.mean() >= SEVERAL_VOTES)


def spellings(classes: Sequence[str], values: dict[str, str | tuple[str, ...]]) -> dict[str, int]:
    """The class number for each way in which a task's files write a class."""
    given = [values.get(name, ()) for name in classes]
    aliases = {value: at for at, own in enumerate(given) for value in ([own] if isinstance(own, str) else own)}
    return {name: at for at, name in enumerate(classes)} | aliases


def encode(chosen: Sequence[int], schema: Schema) -> list[int]:
    """One vote's class for each head, from the numbers of the classes that it names."""
    return [int(at in chosen) for at in range(len(schema.classes))] if schema.kind == "multi" else list(chosen)


def spelt(label: np.ndarray, schema: Schema) -> str | list[str]:
    """The name of the class in one vote or label; under `multi`, the names of those that are present."""
    return [schema.classes[at] for at in np.flatnonzero(label)] if schema.kind == "multi" else schema.classes[label[0]]
