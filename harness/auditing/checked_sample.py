"""Drawing items for a person to check, and what the checked ones say about all the others."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats
from scipy.optimize import minimize
from scipy.special import expit, logit

SIZE, FEWEST = 100, 20
LEVEL_SPREAD, SLOPE, SLOPE_SPREAD, CLASS_SPREAD = 3.0, 0.5, 0.5, 0.7
"""The calibration's normal priors, in log-odds."""


def draw(suspicion: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each item's place in a sample, or 0: one item from each hundredth of the ranking, in random order.

    The labels are the seed. The same data get the same sample, and data whose sample was put right get another.
    """
    rng, items = np.random.default_rng(zlib.crc32(labels.astype(np.int16).tobytes())), len(suspicion)
    size, ranking = min(SIZE, items), np.argsort(-suspicion, kind="stable")
    stratum = np.argsort(ranking) * size // items
    shuffled, place = rng.permutation(items), np.zeros(items, int)
    place[shuffled[np.unique(stratum[shuffled], return_index=True)[1]]] = rng.permutation(size) + 1
    return place


def _checked_start(sample: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The start of the sample that promises the narrowest interval. Any start is random; its checked part is not."""
    order = np.argsort(sample)[(sample == 0).sum() :]
    sizes = np.arange(1, len(order) + 1)
    widths = np.cumsum(~known[order]) / sizes + 2 / np.sqrt(sizes)
    return order[: widths.argmin() + 1 if widths.min(initial=2) <= 2 / np.sqrt(FEWEST) else 0]


def _looks_random(gold: np.ndarray, suspicion: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the items with gold are spread over the ranking and the labels as the others are."""
    if gold.sum() < FEWEST:
        return False
    ranks = stats.ks_2samp(suspicion[gold], suspicion[~gold], method="asymp")
    return min(ranks.pvalue, stats.chi2_contingency(stats.contingency.crosstab(gold, classes).count).pvalue) > 0.01


def representative(
    sample: np.ndarray, known: np.ndarray, gold: np.ndarray, suspicion: np.ndarray, classes: np.ndarray
) -> tuple[str, np.ndarray]:
    """The basis of an estimate, and the positions of the items that stand for all. Those that a user picked do not."""
    if known.all():
        return "all", np.arange(len(known))
    if len(start := _checked_start(sample, known)):
        return "sample", start
    return ("gold", np.flatnonzero(gold)) if _looks_random(gold, suspicion, classes) else ("bound", start)


@dataclass(frozen=True)
class WrongLabels:
    """How many of the labels, as first given, are wrong."""

    basis: str
    """`all` items, the drawn `sample`, those with `gold`, or none, which leaves a `bound`."""
    checked: int
    """How many items the estimate rests on."""
    found: int
    """How many are known to be wrong, however they came to be checked."""
    low: int
    estimate: int | None = None
    high: int | None = None


def count_wrong(basis: str, rows: np.ndarray, known: np.ndarray, wrong: np.ndarray, chance: np.ndarray) -> WrongLabels:
    """Clopper and Pearson's 95% interval. A skipped item counts as right at its low end, and wrong at the high one."""
    hits, checked, found = int(wrong[rows].sum()), int(known[rows].sum()), int(wrong.sum())
    low = stats.binomtest(hits, len(rows)).proportion_ci().low
    high = stats.binomtest(hits + len(rows) - checked, len(rows)).proportion_ci().high
    # Gold may lean to one end of the ranking by too little to be refused.
    lean = chance.mean() - chance[rows].mean() if basis == "gold" else 0
    shares = np.array([low + min(lean, 0), hits / checked + lean, high + max(lean, 0)])
    counts = (shares * len(known)).round().clip(found, found + (~known).sum())
    return WrongLabels(basis, checked, found, *map(int, counts))


def calibrated(suspicion: np.ndarray, classes: np.ndarray, rows: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Each label's chance of being wrong: a logistic regression over `rows`, on its suspicion, rank and class."""
    items, kinds = len(classes), classes.max() + 1
    scores = np.c_[logit(suspicion.clip(1e-4, 1 - 1e-4)), stats.norm.ppf(stats.rankdata(suspicion) / (items + 1))]
    by_class = sparse.csr_array((np.ones(items), (np.arange(items), classes)))
    design = sparse.hstack([np.c_[scores - scores.mean(0), np.ones(items)], by_class, by_class * scores[:, 1:]], "csr")
    seen, usual = design[rows], np.repeat([SLOPE, 0], [2, 1 + 2 * kinds])
    precision = np.repeat([SLOPE_SPREAD, LEVEL_SPREAD, CLASS_SPREAD, SLOPE_SPREAD], [2, 1, kinds, kinds]) ** -2

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = seen @ values, precision * (values - usual)
        loss = (np.logaddexp(0, odds) - wrong[rows] * odds).sum() + pull @ (values - usual) / 2
        return loss, seen.T @ (expit(odds) - wrong[rows]) + pull

    return expit(design @ minimize(cost, usual, jac=True, method="L-BFGS-B").x)


def recalibrated(
    truth: np.ndarray, given: np.ndarray, actual: np.ndarray, rows: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """`truth` with each item's `chance` spread over its other classes, leaning to the confusions seen in `rows`.

    `truth` is items x heads x classes, and the `given` and `actual` labels are one-hot in that shape.
    """
    others, errors = truth * (1 - given), actual[rows] * (1 - given[rows])
    others += (others.mean((1, 2), keepdims=True) / 4 + 1e-12) * (1 - given)  # no class is ruled out
    weights = chance * max(errors.sum() / max(errors.any((1, 2)).sum(), 1), 1)  # a wrong item may have several faults

    def spread(values: np.ndarray) -> np.ndarray:
        return (values * (weights / values.sum((1, 2)))[:, None, None]).clip(max=chance[:, None, None])

    seen, expected = (np.einsum("nhg,nht->hgt", given[rows], each) for each in (errors, spread(others)[rows]))
    others = spread(others * np.einsum("nhg,hgt->nht", given, (seen + 1) / (expected + 1)))
    return others + given * (1 - others.sum(-1, keepdims=True))
