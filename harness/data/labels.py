"""Labels, splits and data sets. Every target and prediction is an array of items x heads x classes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from harness.data.items import Items

ANONYMOUS = -1


@dataclass(frozen=True)
class Schema:
    """What a set's labels mean."""

    kind: Literal["single", "ordinal", "multi"]
    """One class for each item, one on a scale, or any number of labels."""
    classes: tuple[str, ...]
    """The class names, in scale order if ordinal. Under `multi`, one name for each (no, yes) head."""

    @property
    def shape(self) -> tuple[int, int]:
        """Heads and classes."""
        return (len(self.classes), 2) if self.kind == "multi" else (1, len(self.classes))

    def one_hot(self, labels: np.ndarray) -> np.ndarray:
        """Class numbers, with a last axis added over the classes."""
        return np.eye(self.shape[1], dtype=np.float32)[labels]


@dataclass(frozen=True, eq=False)
class Votes:
    """One row for each vote."""

    item: np.ndarray
    """The item's position in its split."""
    annotator: np.ndarray
    """A position in `names`, or ANONYMOUS."""
    label: np.ndarray
    """Votes x heads: the class chosen."""
    names: tuple[str, ...] = ()
    """The annotators' names."""

    def __len__(self) -> int:
        return len(self.item)

    def tally(self, items: int, classes: int, weights: np.ndarray | None = None) -> np.ndarray:
        """Items x heads x classes: the number of votes, or the sum of their weights."""
        cells = self.item.astype(np.int64) * classes
        heads = [np.bincount(cells + label, weights, items * classes) for label in self.label.T]
        return np.stack([head.reshape(items, classes) for head in heads], axis=1).astype(np.float64, copy=False)

    def take(self, positions: np.ndarray, items: int) -> Votes:
        """The votes on the distinct items at `positions` among `items`, which are numbered anew."""
        renumbered = np.full(items, -1, np.int32)
        renumbered[positions] = np.arange(len(positions))
        item = renumbered[self.item]
        kept = item >= 0
        return Votes(item[kept], self.annotator[kept], self.label[kept], self.names)


@dataclass(frozen=True, eq=False)
class Split:
    """Items with their labels."""

    items: Items
    """The texts."""
    votes: Votes
    """Every vote on them."""
    soft: np.ndarray
    """Items x heads x classes: the share of the votes that each class got."""
    labels: np.ndarray
    """Items x heads: the given label, which is the majority where there are several votes."""

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def hard(self) -> np.ndarray:
        """Items x heads x classes: the given label, one-hot."""
        return np.eye(self.soft.shape[-1], dtype=np.float32)[self.labels]

    def take(self, positions: np.ndarray) -> Split:
        """Some of the items, by distinct positions or a mask."""
        at = np.arange(len(self))[positions]
        return Split(self.items.take(at), self.votes.take(at, len(self)), self.soft[at], self.labels[at])

    def with_items(self, items: Items) -> Split:
        """The same labels on other texts."""
        return replace(self, items=items)


@dataclass(frozen=True)
class SetInfo:
    """What anyone may know about a set: a task, or one member of a suite."""

    name: str
    """The member's name, such as `hs-brexit`, or the task's own."""
    schema: Schema
    """Its classes."""
    language: str
    """An ISO 639 code, or `mul` for several or unknown. Only `en` gets English encoders."""
    metric: str
    """The main metric, which tunes and ranks."""
    max_tokens: int = 128
    """Where its texts are cut."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    """All that a system is given to learn from."""

    info: SetInfo
    """The set's name, language and main metric."""
    train: Split
    """The items to learn from, with any injected noise. Its arrays are read-only."""
    dev: Split
    """The items for choosing epochs and parameters."""
    noisy_dev: bool = False
    """Whether dev labels carry noise that test labels do not. Calibrating on them would learn the noise."""
    find_trusted: Callable[[], Split] | None = field(default=None, repr=False)
    suite: tuple[Split, ...] = ()
    """For a system that declares `suite`: the train splits of the suite's other sets with labels of this shape."""

    @property
    def schema(self) -> Schema:
        """The classes."""
        return self.info.schema

    @cached_property
    def trusted(self) -> Split:
        """About 100 items with reliable labels, none from dev, for a system that declares `trusted`."""
        if self.find_trusted is None:
            raise AttributeError('To get the trusted set, a system declares uses = ("trusted",).')
        return self.find_trusted()


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a system says about some items."""

    probabilities: np.ndarray
    """Items x heads x classes."""
    labels: np.ndarray | None = None
    """Items x heads: hard labels, where they are not simply the most probable classes."""
    annotator_labels: np.ndarray | None = None
    """Pairs x heads: a class for each item and annotator, in the order of `Items.annotators`, flattened."""

    @property
    def hard_labels(self) -> np.ndarray:
        """Items x heads: `labels`, or else the most probable classes."""
        return self.probabilities.argmax(-1) if self.labels is None else self.labels


@dataclass(frozen=True, eq=False)
class Findings:
    """What a method concluded about the train labels. Every field is optional."""

    flagged: np.ndarray | None = None
    """Train items x heads, true where the given label is thought wrong."""
    relabelled: np.ndarray | None = None
    """Train items x heads: the class that the method would give instead, or the given one."""
    discarded: np.ndarray | None = None
    """Train items x heads, true where the label was left out of training."""
    trust: dict[str, float] = field(default_factory=dict)
    """A score for each annotator."""
    counts: dict[str, float] = field(default_factory=dict)
    """Other figures, such as the edges of an agreement graph."""
    notes: tuple[str, ...] = ()
    """Sentences that the run prints for the user."""
