"""Predicting each annotator: the text's logits, plus that annotator's leaning towards each class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from harness import Items, Predictor, Split

PENALTIES = (1.0, 4.0, 16.0, 1e9)
"""The last gives nobody a leaning, for sets where dev shows none."""
STRENGTHS = (1.0, 1.25, 1.5)
"""Leanings are learnt against a model that has seen the same votes, so they come out too small."""
STEPS = 30


@dataclass(frozen=True)
class Panel:
    model: Predictor
    names: Sequence[str]
    leanings: np.ndarray
    """Annotators x heads x classes, and a last row of zeros for anyone unknown."""
    ordinal: bool

    @classmethod
    def fit(cls, model: Predictor, train: Split, dev: Split, ordinal: bool) -> Panel:
        """With the penalty and strength that give the lowest cross-entropy on dev."""
        on_train, on_dev = logits_of(model, train.items), logits_of(model, dev.items)
        found = [leanings(on_train, train, penalty) for penalty in PENALTIES]
        panels = [
            cls(model, train.votes.names, each * strength, ordinal) for each, strength in product(found, STRENGTHS)
        ]
        return min(panels, key=lambda panel: -(dev.soft * np.log(panel._mean(on_dev, dev.items))).sum())

    def probabilities(self, items: Items) -> np.ndarray:
        """The mean over each item's annotators."""
        return self._mean(logits_of(self.model, items), items)

    def labels(self, items: Items) -> np.ndarray:
        """Pairs x heads: each annotator's likeliest class or, on a scale, their median."""
        own, _ = self._each(logits_of(self.model, items), items)
        return (own.cumsum(-1) >= 0.5).argmax(-1) if self.ordinal else own.argmax(-1)

    def _each(self, logits: np.ndarray, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Pairs x heads x classes, and each pair's item."""
        number, listed = {name: at for at, name in enumerate(self.names)}, items.annotators or []
        item = np.repeat(np.arange(len(listed)), np.array([*map(len, listed)], int))
        who = np.array([number.get(name, -1) for names in listed for name in names], int)
        return softmax(logits[item] + self.leanings[who], -1), item

    def _mean(self, logits: np.ndarray, items: Items) -> np.ndarray:
        own, item = self._each(logits, items)
        total = softmax(logits, -1)  # stays for an item that names nobody
        total[item] = 0
        np.add.at(total, item, own)
        return total / total.sum(-1, keepdims=True)


def logits_of(model: Predictor, items: Items) -> np.ndarray:
    return np.log(np.maximum(model.probabilities(items), 1e-12, dtype=np.float64))


def leanings(logits: np.ndarray, train: Split, penalty: float) -> np.ndarray:
    """The offsets that make the votes likeliest, under a squared penalty."""
    votes = train.votes
    named = votes.annotator >= 0
    who, given, base = votes.annotator[named], np.eye(logits.shape[-1])[votes.label[named]], logits[votes.item[named]]
    offsets = np.zeros((len(votes.names) + 1, *logits.shape[1:]))
    for _ in range(STEPS):
        expected, slope, curve = softmax(base + offsets[who], -1), -penalty * offsets, np.full_like(offsets, penalty)
        np.add.at(slope, who, given - expected)
        np.add.at(curve, who, 2 * expected * (1 - expected))  # twice its diagonal bounds a softmax's curvature
        offsets += (slope / curve).clip(-1, 1)
    return offsets
