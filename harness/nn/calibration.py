"""Turning a model's probabilities into a prediction: one temperature, and multi-label thresholds, both from dev."""

from dataclasses import dataclass

import numpy as np

from harness.data.labels import Prediction, TrainingData
from harness.errors import Diverged
from harness.scoring.metrics import best_thresholds

TEMPERATURES = (0.2, 50.0)


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities with their logits divided by a temperature."""
    logits = np.log(np.maximum(probabilities, 1e-30, dtype=np.float64)) / temperature
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def best_temperature(probabilities: np.ndarray, gold: np.ndarray) -> float:
    """The temperature with the lowest cross-entropy, which is convex in its inverse: find where the slope is zero."""
    from scipy.optimize import brentq

    # Classes first: NumPy reduces slowly over a short last axis.
    logits = np.log(np.maximum(probabilities, 1e-30, dtype=np.float64)).reshape(-1, gold.shape[-1]).T.copy()
    logits -= logits.max(0)
    shares = gold.reshape(-1, gold.shape[-1]).T
    observed, mass = (shares * logits).sum(), shares.sum(0)

    def slope(inverse: float) -> float:
        powers = np.exp(logits * inverse)
        return ((powers * logits).sum(0) / powers.sum(0)) @ mass - observed

    sharpest, flattest = (1 / temperature for temperature in TEMPERATURES)
    if slope(flattest) >= 0:
        return 1 / flattest
    return 1 / (sharpest if slope(sharpest) <= 0 else brentq(slope, flattest, sharpest, xtol=1e-5))


@dataclass(frozen=True, eq=False)
class Calibration:
    temperature: float = 1.0
    thresholds: np.ndarray | None = None
    """For each label of a multi-label task, the probability above which it is predicted."""

    @classmethod
    def fit(cls, on_dev: np.ndarray, data: TrainingData, calibrate: bool = True) -> "Calibration":
        """From probabilities for the dev items. Where dev is noisy and test is not, the temperature stays 1."""
        if not np.isfinite(on_dev).all():
            raise Diverged("The model's probabilities are not finite. Try a lower learning_rate.")
        temperature = best_temperature(on_dev, data.dev.soft) if calibrate and not data.noisy_dev else 1.0
        if data.schema.kind != "multi":
            return cls(temperature)
        return cls(temperature, best_thresholds(tempered(on_dev, temperature), data.dev))

    def apply(self, probabilities: np.ndarray) -> Prediction:
        probabilities = tempered(probabilities, self.temperature)
        if self.thresholds is None:
            return Prediction(probabilities)
        return Prediction(probabilities, (probabilities[..., 1] > self.thresholds).astype(np.int64))
