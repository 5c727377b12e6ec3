"""Intervals and paired tests over items and seeds.

A score varies with the test items that were drawn and with the seeds that were run. The two variances are added, and
the result is read against Student's t. A bootstrap over three seeds would take their spread for certain.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
# Three seeds often lie closer together than their true spread, and Satterthwaite's rule would then all but ignore
# them. So, for the degrees of freedom only, their variance is counted this many times.
CAUTION = 2


@dataclass(frozen=True, eq=False)
class Estimate:
    """One entry's score on one metric."""

    score: float
    items: int
    item_variance: float
    """The variance of the score over draws of the items."""
    seeds: int
    seed_variance: float
    """The variance of the score over draws of the seeds; 0 with one seed."""
    deviations: np.ndarray | None = None
    """Each item's share of the score, centred and scaled so that their squares sum to `item_variance`.
    Without them the entry cannot be paired, and its errors are taken to be independent of the others'."""

    @classmethod
    def of(cls, scores: Sequence[float], per_item: np.ndarray) -> Estimate:
        """From each seed's score and each item's value, averaged over the seeds."""
        items, seeds = len(per_item), len(scores)
        deviations = (per_item - per_item.mean()) / np.sqrt(items * max(items - 1, 1))
        seed_variance = float(np.var(scores, ddof=1)) / seeds if np.ptp(scores) > 1e-12 else 0.0
        return cls(float(np.mean(scores)), items, float(np.square(deviations).sum()), seeds, seed_variance, deviations)

    @classmethod
    def mean(cls, parts: Sequence[Estimate]) -> Estimate:
        """The mean over a suite's sets. Their items are independent; their seeds are not assumed to be."""
        count = len(parts)
        known = [part.deviations for part in parts if part.deviations is not None]
        return cls(
            sum(part.score for part in parts) / count,
            min(part.items for part in parts),
            sum(part.item_variance for part in parts) / count**2,
            min(part.seeds for part in parts),
            (sum(part.seed_variance**0.5 for part in parts) / count) ** 2,
            np.concatenate(known) / count if len(known) == count else None,
        )

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        error, freedom = _combine(self.item_variance, self.items, self.seed_variance, self.seeds)
        return float(error * stdtrit(freedom, 1 - ALPHA / 2))


@dataclass(frozen=True, eq=False)
class Differences:
    """Entries x entries: the row's score minus the column's."""

    difference: np.ndarray
    error: np.ndarray
    freedom: np.ndarray

    @property
    def margin(self) -> np.ndarray:
        return self.error * stdtrit(self.freedom, 1 - ALPHA / 2)

    @property
    def p(self) -> np.ndarray:
        """Two-sided, before any correction."""
        distance = np.abs(self.difference).round(12)
        return 2 * stdtr(self.freedom, -distance / np.maximum(self.error, 1e-100))

    @property
    def significant(self) -> np.ndarray:
        """Which pairs differ, by Holm's correction over all pairs."""
        pairs = np.triu_indices(len(self.difference), 1)
        p = self.p[pairs]
        order = np.argsort(p, kind="stable")
        passed = np.empty(len(p), bool)
        passed[order] = np.logical_and.accumulate(p[order] * np.arange(len(p), 0, -1) <= ALPHA)
        significant = np.zeros(self.difference.shape, bool)
        significant[pairs] = passed
        return significant | significant.T


def differences(estimates: Sequence[Estimate]) -> Differences:
    """Compare every pair of entries that were scored on the same items."""
    score, item, seed, seeds = (
        np.array([getattr(estimate, name) for estimate in estimates], float)
        for name in ("score", "item_variance", "seed_variance", "seeds")
    )
    covariance = np.zeros((len(estimates), len(estimates)))
    paired = {row: each.deviations for row, each in enumerate(estimates) if each.deviations is not None}
    if paired:
        deviations = np.stack(list(paired.values()))
        covariance[np.ix_(list(paired), list(paired))] = deviations @ deviations.T
    if (seed > 0).any():
        # Among many entries, some have seeds that agree by luck. None is credited with less than the median spread.
        seed = np.where(seed > 0, np.maximum(seed, np.median((seed * seeds)[seed > 0]) / seeds), 0)
    varying = np.where(seed > 0, seeds, np.inf)
    error, freedom = _combine(
        np.maximum(np.add.outer(item, item) - 2 * covariance, 0),
        min(estimate.items for estimate in estimates),
        np.add.outer(seed, seed),
        np.minimum.outer(varying, varying),
    )
    return Differences(np.subtract.outer(score, score), error, freedom)


def _combine(
    item: np.ndarray | float, items: int, seed: np.ndarray | float, seeds: np.ndarray | int
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error, and Satterthwaite's degrees of freedom with the seeds of one entry only."""
    share = CAUTION * seed / np.maximum(item + CAUTION * seed, 1e-100)
    spread = (1 - share) ** 2 / max(items - 1, 1) + share**2 / np.maximum(seeds - 1, 1)
    return np.sqrt(item + seed), 1 / np.maximum(spread, 1e-9)
