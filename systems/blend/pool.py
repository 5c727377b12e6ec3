"""Pooling several models' probabilities, with weights from dev."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from harness import AnnotatorNetwork, Items, Predictor

SHRINKAGE = 10.0
"""How strongly the members' weights are drawn together, in nats over the whole of dev."""


@dataclass(frozen=True)
class Pool:
    """A weighted geometric mean of the members' probabilities."""

    members: Sequence[Predictor]
    weights: Sequence[float]

    def probabilities(self, items: Items) -> np.ndarray:
        return self.of([member.probabilities(items) for member in self.members])

    def of(self, probabilities: Sequence[np.ndarray]) -> np.ndarray:
        return softmax(np.tensordot(self.weights, logits(probabilities), 1), -1)


class AnnotatorPool(Pool):
    """A pool in which some members tell annotators apart. The others say the same for all of an item's annotators."""

    def annotator_probabilities(self, items: Items) -> np.ndarray:
        counts = [len(names) for names in items.annotators or []]
        return self.of(
            [
                member.annotator_probabilities(items)
                if isinstance(member, AnnotatorNetwork)
                else np.repeat(member.probabilities(items), counts, axis=0)
                for member in self.members
            ]
        )


@dataclass(frozen=True)
class Panel:
    """What older saved models hold for `annotators=true`. New text has no annotators, so only `model` speaks."""

    model: Predictor
    names: Sequence[str]
    leanings: np.ndarray
    ordinal: bool

    def probabilities(self, items: Items) -> np.ndarray:
        return self.model.probabilities(items)


def logits(probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """Members x items x heads x classes."""
    return np.log(np.maximum(probabilities, 1e-12, dtype=np.float64))


def pooling_weights(on_dev: np.ndarray, gold: np.ndarray, alike: int | None = None) -> np.ndarray:
    """Weights that sum to 1. Their scale is fitted with them and then dropped, since that is the temperature.

    Those of the first `alike` members, by default all, are drawn together.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        pooled, spread = softmax(np.tensordot(weights, on_dev, 1), -1), np.zeros_like(weights)
        spread[:alike] = weights[:alike] - weights[:alike].mean()
        value = -(gold * np.log(pooled + 1e-300)).sum() + SHRINKAGE * spread @ spread
        return value, np.tensordot(on_dev, pooled * gold.sum(-1, keepdims=True) - gold, 3) + 2 * SHRINKAGE * spread

    if not np.isfinite(on_dev).all():  # calibration reports the divergence
        return np.ones(len(on_dev))
    found = minimize(loss, np.ones(len(on_dev)) / len(on_dev), jac=True, bounds=[(1e-3, None)] * len(on_dev)).x
    return found / found.sum()
