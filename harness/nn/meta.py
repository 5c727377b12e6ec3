"""Meta-learning through one step of a classifier's head.

The step leaves out the encoder's layers: their second derivatives would take several times the work, and fused
attention has none. Dropout is off within it, so that the passes of one estimate see the same network.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

Forward = Callable[[Tensor], Tensor]
"""A head with some weights: from features to logits."""
HeadLoss = Callable[[Forward], Tensor]


def _forward(head: nn.Module, weights: dict[str, Tensor], features: Tensor) -> Tensor:
    training = head.training
    try:
        return torch.func.functional_call(head.eval(), weights, (features,))
    finally:
        head.train(training)


def _gradient(head: nn.Module, loss: HeadLoss, weights: dict[str, Tensor], keep: bool = False) -> dict[str, Tensor]:
    value = loss(partial(_forward, head, weights))
    return dict(zip(weights, torch.autograd.grad(value, list(weights.values()), create_graph=keep), strict=True))


def _moved(weights: dict[str, Tensor], direction: dict[str, Tensor], size: float) -> dict[str, Tensor]:
    return {name: weight.add(direction[name], alpha=size) for name, weight in weights.items()}


def trial_step(head: nn.Module, loss: HeadLoss, rate: float) -> Forward:
    """The head after one gradient step on `loss`, differentiable in whatever that loss depends on."""
    weights: dict[str, Tensor] = dict(head.named_parameters())
    return partial(_forward, head, _moved(weights, _gradient(head, loss, weights, keep=True), -rate))


def estimated_meta_loss(head: nn.Module, loss: HeadLoss, trusted_loss: HeadLoss, rate: float) -> Tensor:
    """A value whose gradient estimates that of `trusted_loss(trial_step(head, loss, rate))` by finite differences.

    That gradient is -rate times the change in the gradient of `loss` as the head moves along the trusted gradient.
    """
    weights: dict[str, Tensor] = dict(head.named_parameters())
    along = _gradient(head, trusted_loss, _moved(weights, _gradient(head, loss, weights), -rate))
    size = 0.01 / max(float(nn.utils.get_total_norm(along.values())), 1e-12)
    with torch.no_grad():
        ahead, behind = (partial(_forward, head, _moved(weights, along, sign * size)) for sign in (1, -1))
    return -rate * (loss(ahead) - loss(behind)) / (2 * size)


class MetaOptimiser:
    """Adam for a meta network. It leaves the classifier's gradients alone."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        self.weights = list(network.parameters())
        self.adam = torch.optim.Adam(self.weights, rate, fused=True)

    def step(self, loss: Tensor) -> None:
        """Take one step down the gradient of a scalar loss."""
        self.adam.zero_grad()
        loss.backward(inputs=self.weights)
        self.adam.step()
