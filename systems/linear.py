"""Logistic regression on the first encoder's frozen, mean-pooled features, with its penalty searched widely."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from harness import CalibratedSystem, Findings, Items, Lab, Pooled, TrainingData, param

MOST_ITEMS = 100_000
"""The features of so many items are held in memory at once."""


@dataclass(frozen=True)
class Regression:
    features: Pooled
    weights: np.ndarray
    """Width x heads x classes."""
    bias: np.ndarray

    def probabilities(self, items: Items) -> np.ndarray:
        parts = [items.take(slice(start, start + MOST_ITEMS)) for start in range(0, len(items), MOST_ITEMS)]
        logits = np.concatenate([np.tensordot(self.features(part), self.weights, 1) for part in parts])
        return softmax(logits + self.bias, -1)


class Linear(CalibratedSystem):
    name = "linear"

    penalty = param(0.1, 1e-4, 100.0, log=True, least=1e-9, help="Of the squared weights, against the mean loss.")

    def download(self, lab: Lab) -> None:
        lab.download()

    def train(self, data: TrainingData, lab: Lab) -> Regression:
        train, pooled = data.train, lab.pooled(lab.encoders[0])
        if len(train) > MOST_ITEMS:
            train = train.take(np.sort(lab.rng.permutation(len(train))[:MOST_ITEMS]))
            self.findings = Findings(notes=(f"it learnt from {MOST_ITEMS:,} random train items, which is its limit.",))
        features = pooled(train.items)
        mean, deviation = features.mean(0), features.std(0)
        scale = (deviation > 1e-4) / deviation.clip(1e-4)
        weights, bias = regress((features - mean) * scale, train.soft, self.penalty)
        weights *= scale[:, None, None]
        return Regression(pooled, weights, bias - np.tensordot(mean, weights, 1))


def regress(features: np.ndarray, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights and bias that minimise the mean cross-entropy plus penalty / 2 times the squared weights."""
    shape = (features.shape[1] + 1, *targets.shape[1:])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = np.split(flat.reshape(shape).astype(features.dtype), [-1])
        log_p = log_softmax(np.tensordot(features, weights, 1) + bias, -1)
        errors = (np.exp(log_p) - targets).astype(features.dtype) / len(features)
        value = penalty / 2 * np.square(weights).sum(dtype=float) - (targets * log_p).sum(dtype=float) / len(features)
        return value, np.append(np.tensordot(features.T, errors, 1) + penalty * weights, errors.sum(0)).astype(float)

    found = minimize(
        loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-7}
    )
    solution = found.x.reshape(shape).astype(np.float32)
    return solution[:-1], solution[-1]


PARTS = (Regression,)
"""What a saved model may be made of. Saved models name these, so their names and fields must not change."""
