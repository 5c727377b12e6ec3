"""The loss by which trials and epochs are chosen. It is smooth, and favours no kind of method.

Accuracy and F1 on a small dev set are too rough to choose by. Plain cross-entropy is smooth, but it punishes a method
for being confident and, where dev is noisy, for undoing the noise. So the probabilities first pass through a fitted
temperature and, where dev is noisy, a fitted matrix of transitions. `benchmarks/protocol.py` compares these rules.
"""

import numpy as np

from harness.data.labels import Prediction, TrainingData
from harness.scoring.metrics import loss_of, metric_named

TEMPERATURES = (0.05, 50.0)
MOST_CLASSES = 30
"""With more, dev cannot tell a whole matrix, and every transition has one rate."""


def dev_loss(prediction: Prediction, data: TrainingData) -> float:
    """Lower is better. A main metric that is smooth already is its own loss."""
    main = loss_of(data.info.metric, prediction, data.dev, data.schema)
    if metric_named(data.info.metric).smooth:
        return main
    # The metric breaks ties, for a system that tunes its hard labels alone.
    return fitted_cross_entropy(prediction.probabilities, data.dev.soft, transitions=data.noisy_dev) + 1e-6 * main


def _columns(probabilities: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Logits and gold shares as classes x labels, since NumPy reduces slowly over a short last axis."""
    logits = np.log(np.maximum(probabilities, 1e-30, dtype=np.float64)).reshape(-1, gold.shape[-1]).T.copy()
    return logits - logits.max(0), gold.reshape(-1, gold.shape[-1]).T.astype(np.float64, order="C")


def best_temperature(probabilities: np.ndarray, gold: np.ndarray) -> float:
    """The temperature with the lowest cross-entropy, which is convex in its inverse: find where the slope is zero."""
    from scipy.optimize import brentq

    logits, shares = _columns(probabilities, gold)
    observed, mass = (shares * logits).sum(), shares.sum(0)

    def slope(inverse: float) -> float:
        powers = np.exp(logits * inverse)
        return ((powers * logits).sum(0) / powers.sum(0)) @ mass - observed

    sharpest, flattest = (1 / temperature for temperature in TEMPERATURES)
    if slope(flattest) >= 0:
        return 1 / flattest
    return 1 / (sharpest if slope(sharpest) <= 0 else brentq(slope, flattest, sharpest, xtol=1e-5))


def fitted_cross_entropy(probabilities: np.ndarray, gold: np.ndarray, *, transitions: bool) -> float:
    """The least cross-entropy over temperatures and, with `transitions`, over matrices from true to given classes.

    No class may turn into another more often than it stays itself, or a model that swaps two would score as well.
    """
    from scipy.optimize import minimize

    logits, shares = _columns(probabilities, gold)
    (classes, labels), inverse = logits.shape, 1 / best_temperature(probabilities, gold)
    if not transitions:
        return float((shares * (np.log(np.exp(logits * inverse).sum(0)) - logits * inverse)).sum() / labels)
    others = ~np.eye(classes, dtype=bool)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        """`values` are the logarithm of the inverse temperature, and each transition's odds against staying."""
        odds = np.eye(classes)
        odds[others] = values[1:]
        matrix, scaled = odds / odds.sum(1, keepdims=True), logits * np.exp(values[0])
        true = np.exp(scaled)
        true /= true.sum(0)
        given = matrix.T @ true
        ratio = shares / given
        by_true, by_matrix = true * (matrix @ ratio), true @ ratio.T
        by_scale = ((by_true - true * by_true.sum(0)) * scaled).sum()
        by_odds = ((by_matrix - (by_matrix * matrix).sum(1, keepdims=True)) / odds.sum(1, keepdims=True))[others]
        slopes = np.append(by_scale, by_odds if len(values) > 2 else by_odds.sum())
        return -(shares * np.log(given)).sum() / labels, -slopes / labels

    free = others.sum() if classes <= MOST_CLASSES else 1
    bounds = [tuple(-np.log(TEMPERATURES[::-1])), *[(1e-6, 1)] * free]
    start = np.append(min(np.log(2 * inverse), bounds[0][1]), np.full(free, 0.4 / classes))
    return float(minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6, "maxiter": 60}).fun)
