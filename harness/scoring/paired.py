"""Intervals, paired tests and tiers, over items and seeds.

An entry's values form a table of seeds x items, and so do the differences between two entries that share their seeds.
Its mean varies with the items that were drawn, with the seeds that were run, and with the noise in each cell. The
spread of the items' means and that of the seeds' means both hold the cells' noise, so it is taken out of one of them.
The result is read against Student's t: a bootstrap over a few seeds would take their spread for certain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
# These were set by simulation (benchmarks/tiers.py), to keep false findings at ALPHA and still find real gaps.
CAUTION = 16
BORROWED_FREEDOM = 2.5


@dataclass(frozen=True, eq=False)
class Estimate:
    """One entry's result on one set, by one metric."""

    scores: dict[int, float]
    """The score of each seed, by its number, in rising order of the numbers."""
    values: np.ndarray
    """Seeds x items: each item's value. Only their spread is used."""

    @property
    def score(self) -> float:
        return float(np.mean(list(self.scores.values())))

    @property
    def against_zero(self) -> Differences:
        """The pair (0, 1) of this gives the score's own interval."""
        return differences([self, Estimate(dict.fromkeys(self.scores, 0.0), np.zeros_like(self.values))])

    def __neg__(self) -> Estimate:
        return Estimate({seed: -score for seed, score in self.scores.items()}, -self.values)


@dataclass(frozen=True, eq=False)
class Differences:
    """Every field is entries x entries, and is about the row's score minus the column's."""

    difference: np.ndarray
    item_variance: np.ndarray
    """The variance over draws of the items, without the cells' noise."""
    item_freedom: np.ndarray
    seed_variance: np.ndarray
    """The variance over draws of the seeds, with the cells' noise."""
    seed_freedom: np.ndarray
    cell_variance: np.ndarray
    """The cells' noise. It is known well, and the seeds' variance cannot truly be less."""

    @staticmethod
    def mean(sets: Sequence[Differences]) -> Differences:
        """The mean over a suite's sets. Each has its own items and its own fits."""
        scale = len(sets) ** 2
        seeds = [(np.maximum(each.seed_variance, each.cell_variance), each.seed_freedom) for each in sets]
        return Differences(
            np.mean([each.difference for each in sets], 0),
            np.sum([each.item_variance for each in sets], 0) / scale,
            _freedom([(each.item_variance, each.item_freedom) for each in sets]),
            np.sum([each.seed_variance for each in sets], 0) / scale,
            _freedom(seeds),
            np.sum([each.cell_variance for each in sets], 0) / scale,
        )

    def against(self, column: int) -> Differences:
        """Every entry against one. Intervals for all pairs would take long on a large board."""
        return Differences(*(getattr(self, each.name)[:, column] for each in fields(self)))

    @property
    def error(self) -> np.ndarray:
        return np.sqrt(self.item_variance + np.maximum(self.seed_variance, self.cell_variance))

    @property
    def freedom(self) -> np.ndarray:
        """Satterthwaite's rule all but ignores a few seeds that agree by luck, so the fewer, the more they weigh."""
        weighted = self.seed_variance * (1 + CAUTION / self.seed_freedom**2)
        known = self.item_variance + np.maximum(self.cell_variance - self.seed_variance, 0)
        return _freedom([(known, self.item_freedom), (weighted, self.seed_freedom)])

    @cached_property
    def margin(self) -> np.ndarray:
        """Half the width of each pair's 95% interval."""
        return self.error * stdtrit(self.freedom, 1 - ALPHA / 2)

    @cached_property
    def p(self) -> np.ndarray:
        """Two-sided, for each pair taken alone."""
        return 2 * stdtr(self.freedom, -np.abs(self.difference).round(12) / np.maximum(self.error, 1e-100))

    @property
    def significant(self) -> np.ndarray:
        """Which pairs differ when all are tested at once, by Holm's correction."""
        pairs = np.triu_indices(len(self.difference), 1)
        significant = np.zeros(self.difference.shape, bool)
        significant[pairs] = holm(self._moderated().p[pairs])
        return significant | significant.T

    def _moderated(self) -> Differences:
        """The pairs' seed variances in the light of each other.

        Among many pairs some have seeds that agree by luck, so none is credited with less than the median variance.
        That floor rests on many runs, which earns each pair some degrees of freedom.
        """
        varies = self.seed_variance > 0
        if not varies.any():
            return self
        floor = np.median(self.seed_variance[varies])
        share = np.clip((varies.any(1).sum() - 2) / 8, 0, 1)  # none with two entries, all with ten
        return replace(
            self,
            seed_variance=np.where(varies, np.maximum(self.seed_variance, floor), 0),
            seed_freedom=self.seed_freedom + share * BORROWED_FREEDOM * np.sqrt(self.seed_freedom),
        )


def differences(estimates: Sequence[Estimate]) -> Differences:
    """Compare every pair of entries that were scored on the same items.

    Two entries with the same seed numbers are paired by seed too. Otherwise their seeds count as independent.
    """
    count, items = len(estimates), estimates[0].values.shape[1]
    item_freedom = max(items - 1, 1)
    by_item = np.stack([each.values.mean(0) - each.values.mean() for each in estimates])
    over_items = by_item @ by_item.T / (items * item_freedom)
    over_seeds, over_cells = np.zeros((2, count, count))
    for seeds in {tuple(each.scores) for each in estimates if len(each.scores) > 1}:
        alike = [at for at, each in enumerate(estimates) if tuple(each.scores) == seeds]
        by_seed = np.array([list(estimates[at].scores.values()) for at in alike])
        by_seed -= by_seed.mean(1, keepdims=True)
        cells = np.stack([estimates[at].values - by_item[at] for at in alike])
        cells = (cells - cells.mean(2, keepdims=True)).reshape(len(alike), -1)
        scale = len(seeds) * (len(seeds) - 1)
        over_seeds[np.ix_(alike, alike)] = by_seed @ by_seed.T / scale
        over_cells[np.ix_(alike, alike)] = cells @ cells.T / (scale * items * item_freedom)
    item, seed, cell = map(_of_differences, (over_items, over_seeds, over_cells))
    # An entry whose seeds do not vary puts no limit on the freedom.
    varies = over_seeds.diagonal() + over_cells.diagonal() > 1e-24
    own = np.where(varies, [len(each.scores) - 1 for each in estimates], item_freedom)
    scores = np.array([each.score for each in estimates])
    return Differences(
        np.subtract.outer(scores, scores),
        np.maximum(item - cell, 0),
        np.full((count, count), item_freedom),
        seed,
        np.minimum.outer(own, own),
        cell,
    )


def holm(p: np.ndarray) -> np.ndarray:
    """Which of the p-values stand when the chance of any false finding is held to ALPHA."""
    order = np.argsort(p, kind="stable")
    passed = np.empty(len(p), bool)
    passed[order] = np.logical_and.accumulate(p[order] * np.arange(len(p), 0, -1) <= ALPHA)
    return passed


def tiers(ranks: Sequence[int], behind: np.ndarray) -> list[int]:
    """Consecutive bands of a ranking. `behind[i, j]` says that entry i is significantly worse than entry j above it.

    A new tier starts at the first rank that has an entry behind one of the current tier. So every boundary is a
    significant difference, and no tier has one within it.
    """
    found: list[int] = []
    tier, start = 1, 0
    for _, tied in groupby(ranks):
        first, count = len(found), len(list(tied))
        if behind[first : first + count, start:first].any():
            tier, start = tier + 1, first
        found += [tier] * count
    return found


def _of_differences(covariance: np.ndarray) -> np.ndarray:
    """The variance of each pair's difference. What rounding leaves of none is none."""
    apart = np.add.outer(covariance.diagonal(), covariance.diagonal())
    variance = apart - 2 * covariance
    return np.where(variance > 1e-12 * apart + 1e-24, variance, 0)


def _freedom(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Satterthwaite's degrees of freedom for a sum of variances, each given with its own."""
    total = np.maximum(np.sum([variance for variance, _ in parts], 0), 1e-100)
    return 1 / np.maximum(np.sum([(variance / total) ** 2 / own for variance, own in parts], 0), 1e-9)
