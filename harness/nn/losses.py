"""Losses and target transformations that several methods share. Logits and targets are items x heads x classes."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from harness.nn.batch import Batch


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Items x heads, against hard or soft targets."""
    return -(targets * logits.log_softmax(-1)).sum(-1)


def squared_error(logits: Tensor, targets: Tensor) -> Tensor:
    """Items x heads: the squared distance between the probabilities and the targets, summed over the classes."""
    return (logits.softmax(-1) - targets).square().sum(-1)


def mean_where(losses: Tensor, chosen: Tensor) -> Tensor:
    """The mean of the losses where `chosen`, of the same shape, is true; or 0 if it never is."""
    return (losses * chosen).sum() / chosen.sum().clamp(min=1)


def sharpen[Array: (np.ndarray, Tensor)](probabilities: Array, temperature: float) -> Array:
    """Raise probabilities, with the classes last, to the power 1 / temperature, and renormalise."""
    top = probabilities.amax(-1) if isinstance(probabilities, Tensor) else probabilities.max(-1)
    powers = (probabilities / top[..., None]) ** (1 / temperature)
    return powers / powers.sum(-1)[..., None]


def mixup(features: Tensor, targets: Tensor, alpha: float, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Mix each row of features (items x width) and of targets (items x heads x classes) with a random other row.

    A row keeps the larger of a Beta(alpha, alpha) draw and its complement of itself.
    """
    draw = rng.beta(alpha, alpha) if alpha > 0 else 1.0
    own = float(max(draw, 1 - draw))
    partners = torch.from_numpy(rng.permutation(len(features))).to(features.device)
    return torch.lerp(features[partners], features, own), torch.lerp(targets[partners], targets, own)


def lower_component(losses: np.ndarray) -> np.ndarray:
    """For each of a row of losses, the chance that it comes from the lower of two Gaussians fitted to them all."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    if np.ptp(losses) < 1e-9:
        return np.ones(len(losses))
    scaled = ((losses - losses.min()) / np.ptp(losses)).astype(np.float64)[:, None]
    mixture = GaussianMixture(2, max_iter=10, tol=1e-2, reg_covar=5e-4, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(scaled).predict_proba(scaled)[:, mixture.means_.argmin()]


def supervised(model: nn.Module, targets: np.ndarray, weights: np.ndarray | None = None) -> Callable[[Batch], Tensor]:
    """The plain loss: cross-entropy against targets, each item and head with its weight."""

    def loss(batch: Batch) -> Tensor:
        losses = cross_entropy(model(batch), batch.take(targets))
        return (losses if weights is None else losses * batch.take(weights)).mean()

    return loss
