"""The metrics, in numpy alone. Each is a mean over items, or a function of counts summed over items."""

from collections.abc import Callable

import numpy as np

from harness.data.labels import Prediction, Schema, SetInfo, Split
from harness.data.metric_names import METRICS, ONLY_FOR, applicable, check_metric
from harness.scoring.annotator_error import annotator_error
from harness.scoring.f1 import FROM_COUNTS, item_counts

__all__ = [
    "METRICS",
    "ONLY_FOR",
    "applicable",
    "best_thresholds",
    "check_metric",
    "lower_is_better",
    "measure",
    "per_item",
    "score",
]

ECE_BINS = 15


def _soft_ce(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """LeWiDi 2023's formula, with its constants."""
    return -(gold * np.log(np.clip(predicted, 1e-12, 1 - 1e-12) + 1e-9)).sum(-1)


def _wasserstein(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    gap = predicted / predicted.sum(-1, keepdims=True) - gold / gold.sum(-1, keepdims=True)
    return np.abs(gap.cumsum(-1)).sum(-1)


def _ece(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Each item's gap between confidence and gold share, signed as its bin's, so that the mean is the ECE."""
    confidence = predicted.max(-1)
    gap = confidence - np.take_along_axis(gold, predicted.argmax(-1)[..., None], -1)[..., 0]
    bins = np.minimum((confidence * ECE_BINS).astype(int), ECE_BINS - 1)
    return gap * np.sign(np.bincount(bins.ravel(), gap.ravel()))[bins]


# From predicted and gold distributions to items x heads.
DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "soft_ce": _soft_ce,
    "manhattan": lambda predicted, gold: np.abs(predicted - gold).sum(-1),
    "wasserstein": _wasserstein,
    "brier": lambda predicted, gold: np.square(predicted - gold).sum(-1),
    "ece": _ece,
}


def lower_is_better(name: str) -> bool:
    return name in DISTANCES or name == "annotator_error"


def per_item(name: str, prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
    """One value for each item, whose mean is the metric and whose spread gives its standard error.

    For F1 and its kin these are jackknife pseudo-values, centred on the metric.
    """
    if name in DISTANCES:
        return DISTANCES[name](prediction.probabilities.astype(np.float64), gold.soft.astype(np.float64)).mean(-1)
    if name == "accuracy":
        return (prediction.hard_labels == gold.labels).all(-1).astype(np.float64)
    if name == "annotator_error":
        return annotator_error(prediction, gold, schema)
    counts = item_counts(prediction.hard_labels, gold.labels, schema)
    total = counts.sum(1, keepdims=True, dtype=np.int32)
    whole, without = (FROM_COUNTS[name](*part, schema) for part in (total, total - counts))
    return whole + (len(gold) - 1) * (without.mean() - without)


def measure(name: str, prediction: Prediction, gold: Split, schema: Schema) -> float:
    """One metric."""
    if name in FROM_COUNTS:
        return float(FROM_COUNTS[name](*item_counts(prediction.hard_labels, gold.labels, schema).sum(1), schema))
    return float(per_item(name, prediction, gold, schema).mean())


def score(prediction: Prediction, gold: Split, info: SetInfo) -> dict[str, float]:
    """Every metric that applies, the main one first."""
    names = sorted(applicable(gold, info.schema), key=lambda name: name != info.metric)
    return {name: measure(name, prediction, gold, info.schema) for name in names}


def best_thresholds(probabilities: np.ndarray, gold: Split) -> np.ndarray:
    """For each label of a multi-label set, the threshold on `probabilities[..., 1]` with the best F1.

    A threshold lies midway between two items. A label with no positive item keeps 0.5.
    """
    thresholds = np.full(probabilities.shape[1], 0.5)
    for head in np.flatnonzero(gold.labels.any(0)):
        order = np.argsort(-probabilities[:, head, 1], kind="stable")
        ranked = np.append(probabilities[order, head, 1].astype(np.float64), 0)
        hits = gold.labels[order, head].cumsum()
        f1 = 2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])
        cuts = np.flatnonzero(ranked[:-1] > ranked[1:])
        if len(cuts):
            best = cuts[f1[cuts].argmax()]
            thresholds[head] = (ranked[best] + ranked[best + 1]) / 2
    return thresholds
