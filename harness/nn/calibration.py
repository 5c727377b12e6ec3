"""Turning a model's probabilities into a prediction: one temperature, and multi-label thresholds, both from dev."""

from dataclasses import dataclass

import numpy as np

from harness.data.labels import Prediction, TrainingData
from harness.errors import Diverged
from harness.scoring.dev_loss import TEMPERATURES, best_temperature
from harness.scoring.metrics import best_thresholds, loss_of, metric_named


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities with their logits divided by a temperature."""
    logits = np.log(np.maximum(probabilities, 1e-30, dtype=np.float64)) / temperature
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def serving_temperature(on_dev: np.ndarray, data: TrainingData) -> float:
    """The temperature that is best for the main metric if that is smooth, and otherwise for cross-entropy."""
    from scipy.optimize import minimize_scalar

    name, likeliest = data.info.metric, best_temperature(on_dev, data.dev.soft)
    if name == "soft_ce" or not metric_named(name).smooth:
        return likeliest

    def loss(logarithm: float) -> float:
        return loss_of(name, Prediction(tempered(on_dev, np.exp(logarithm))), data.dev, data.schema)

    found = minimize_scalar(loss, bounds=np.log(TEMPERATURES), options={"xatol": 1e-3})
    return float(np.exp(found.x)) if found.fun < loss(np.log(likeliest)) else likeliest


@dataclass(frozen=True, eq=False)
class Calibration:
    """What turns a model's probabilities into a prediction."""

    temperature: float = 1.0
    """The logits are divided by it."""
    thresholds: np.ndarray | None = None
    """For each label of a multi-label task, the probability above which it is predicted."""

    @classmethod
    def fit(cls, on_dev: np.ndarray, data: TrainingData, calibrate: bool = True) -> Calibration:
        """From probabilities for the dev items. Where dev is noisy and test is not, the temperature stays 1."""
        if not np.isfinite(on_dev).all():
            raise Diverged("The model's probabilities are not finite. Try a lower learning_rate.")
        temperature = serving_temperature(on_dev, data) if calibrate and not data.noisy_dev else 1.0
        if data.schema.kind != "multi":
            return cls(temperature)
        return cls(temperature, best_thresholds(tempered(on_dev, temperature), data.dev))

    def apply(self, probabilities: np.ndarray) -> Prediction:
        """The prediction for probabilities of items x heads x classes."""
        probabilities = tempered(probabilities, self.temperature)
        if self.thresholds is None:
            return Prediction(probabilities)
        return Prediction(probabilities, (probabilities[..., 1] > self.thresholds).astype(np.int64))
