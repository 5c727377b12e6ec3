"""The loss by which trials and epochs are chosen. It is smooth, and favours no kind of method.

Accuracy and F1 on a small dev set are too rough to choose by. Plain cross-entropy is smooth, but it punishes a method
for being confident and, where dev is noisy, for undoing the noise. So the probabilities first pass through a fitted
temperature. `benchmarks/protocol.py` compares these rules.
"""

import numpy as np

from harness.data.labels import Prediction, TrainingData
from harness.scoring.metrics import loss_of, metric_named

TEMPERATURES = (0.05, 50.0)


def dev_loss(prediction: Prediction, data: TrainingData) -> float:
    """Lower is better. A main metric that is smooth already is its own loss."""
    main = loss_of(data.info.metric, prediction, data.dev, data.schema)
    if metric_named(data.info.metric).smooth:
        return main
    # The metric breaks ties, for a system that tunes its hard labels alone.
    return tempered_cross_entropy(prediction.probabilities, data.dev.soft) + 1e-6 * main


def by_class(probabilities: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Logits and gold shares as classes x labels, since NumPy reduces slowly over a short last axis."""
    logits = np.log(np.maximum(probabilities, 1e-30, dtype=np.float64)).reshape(-1, gold.shape[-1]).T.copy()
    return logits - logits.max(0), gold.reshape(-1, gold.shape[-1]).T.astype(np.float64, order="C")


def best_temperature(probabilities: np.ndarray, gold: np.ndarray) -> float:
    """The temperature with the lowest cross-entropy, which is convex in its inverse: find where the slope is zero."""
    from scipy.optimize import brentq

    logits, shares = by_class(probabilities, gold)
    observed, mass = (shares * logits).sum(), shares.sum(0)

    def slope(inverse: float) -> float:
        powers = np.exp(logits * inverse)
        return ((powers * logits).sum(0) / powers.sum(0)) @ mass - observed

    sharpest, flattest = (1 / temperature for temperature in TEMPERATURES)
    if slope(flattest) >= 0:
        return 1 / flattest
    return 1 / (sharpest if slope(sharpest) <= 0 else brentq(slope, flattest, sharpest, xtol=1e-5))


def tempered_cross_entropy(probabilities: np.ndarray, gold: np.ndarray) -> float:
    """The least cross-entropy over all temperatures."""
    logits, shares = by_class(probabilities, gold)
    logits /= best_temperature(probabilities, gold)
    return float((shares * (np.log(np.exp(logits).sum(0)) - logits)).sum(0).mean())
