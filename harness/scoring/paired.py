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
# A few seeds often lie closer together than their true spread, and Satterthwaite's rule would then all but ignore
# them. These two were set by simulation, to keep false findings under ALPHA and still find real gaps.
CAUTION = 2
BORROWED_FREEDOM = 4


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
        """The mean over a suite's sets. Each has its own items and its own fits."""
        count = len(parts)
        known = [part.deviations for part in parts if part.deviations is not None]
        return cls(
            sum(part.score for part in parts) / count,
            min(part.items for part in parts),
            sum(part.item_variance for part in parts) / count**2,
            min(part.seeds for part in parts),
            sum(part.seed_variance for part in parts) / count**2,
            np.concatenate(known) / count if len(known) == count else None,
        )

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        freedom = _freedom((self.item_variance, self.items - 1), (CAUTION * self.seed_variance, self.seeds - 1))
        return float((self.item_variance + self.seed_variance) ** 0.5 * stdtrit(freedom, 1 - ALPHA / 2))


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
    item = np.maximum(np.add.outer(item, item) - 2 * covariance, 0)
    seed, own = _moderated(seed, seeds)
    items = min(estimate.items for estimate in estimates)
    freedom = _freedom((item, items - 1), (seed[:, None], own[:, None]), (seed, own))
    return Differences(np.subtract.outer(score, score), np.sqrt(item + np.add.outer(seed, seed)), freedom)


def _moderated(variance: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries' seed variances and their degrees of freedom, in the light of each other.

    Some entries have seeds that agree by luck, so none that varies is credited with less than CAUTION times the median
    variance. That floor rests on many runs, which earns an entry of three seeds or more some degrees of freedom.
    Two seeds earn none, and with fewer than four entries count for less than their one.
    """
    varies = variance > 0
    if not varies.any():
        return variance, seeds - 1
    floor = CAUTION * np.median((variance * seeds)[varies]) / seeds
    borrowed = np.clip((varies.sum() - 2) / 2, 0, BORROWED_FREEDOM)
    freedom = np.where(seeds > 2, seeds - 1 + borrowed, np.clip(varies.sum() / 4, 0.5, 1))
    return np.where(varies, np.maximum(variance, floor), 0), freedom


def _freedom(*parts: tuple[np.ndarray | float, np.ndarray | int]) -> np.ndarray:
    """Satterthwaite's degrees of freedom for a sum of variances, each given with its own."""
    total = np.maximum(sum(variance for variance, _ in parts), 1e-100)
    return 1 / np.maximum(sum((variance / total) ** 2 / np.where(own > 0, own, 1) for variance, own in parts), 1e-9)
