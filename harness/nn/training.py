"""The one training loop. A method supplies the loss; batching, precision, schedule and early stopping are here."""

from collections.abc import Callable, Sequence
from math import ceil, inf
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.data.items import Items
from harness.errors import Diverged
from harness.nn.batch import Batch
from harness.nn.classifier import Network
from harness.nn.recipe import Recipe
from harness.progress import bar

Loss = Callable[[Batch], Tensor]

PATIENCE = 3
"""Training stops after so many epochs without a better dev score."""


class Optimiser:
    """AdamW with a linear rise and fall. Weights in bf16 are updated through fp32 masters."""

    def __init__(self, model: nn.Module, recipe: Recipe, clip: bool) -> None:
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.masters = [weight if weight.dtype == torch.float32 else weight.detach().float() for weight in self.weights]
        self.copies = [pair for pair in zip(self.weights, self.masters, strict=True) if pair[0] is not pair[1]]
        groups: list[dict[str, Any]] = [
            {"params": [master for master in self.masters if master.ndim > 1]},
            {"params": [master for master in self.masters if master.ndim <= 1], "weight_decay": 0.0},
        ]
        self.adam = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
        self.recipe, self.clip = recipe, clip

    def step(self, loss: Tensor, step: int, steps: int) -> None:
        for weight in self.weights:
            weight.grad = None
        loss.backward(inputs=self.weights)
        for weight, master in self.copies:
            master.grad = None if weight.grad is None else weight.grad.float()
        if self.clip:
            nn.utils.clip_grad_norm_(self.masters, 1.0, foreach=loss.device.type != "mps")
        rising = max(ceil(self.recipe.warmup * steps), 1)
        for group in self.adam.param_groups:
            group["lr"] = self.recipe.learning_rate * min((step + 1) / rising, (steps - step) / (steps - rising + 1))
        self.adam.step()
        with torch.no_grad():
            for weight, master in self.copies:
                weight.copy_(master)


def train(
    model: Network,
    parts: Sequence[Items],
    loss: Loss,
    recipe: Recipe,
    seed: int,
    *,
    judge: Callable[[int], float] | None = None,
    before_epoch: Callable[[int], None] | None = None,
    beside: nn.Module | None = None,
) -> None:
    """Train in place. `judge` scores the model after an epoch, lower being better; the best epoch's weights stay."""
    parts = tuple(part for part in parts if len(part))
    for part in parts:
        model.charge(part)
    size, device = sum(map(len, parts)), model.hardware.device
    batches = ceil(size / recipe.batch_size)
    steps, order = batches * recipe.epochs, np.random.default_rng(seed)
    optimiser = Optimiser(model, recipe, clip=not model.small)
    changing = [*optimiser.weights, *(beside.parameters() if beside else ())]
    best, best_epoch, best_weights = inf, 0, []

    with model.hardware.seeded(seed), model.threads(), bar("Training", steps) as advance:
        for epoch in range(recipe.epochs if size else 0):
            if before_epoch is not None:
                before_epoch(epoch)
            model.train()
            total = torch.zeros((), device=device)
            for step, rows in enumerate(np.array_split(order.permutation(size), batches), epoch * batches):
                value = loss(Batch(parts, np.sort(rows), device, step / steps))
                optimiser.step(value, step, steps)
                total += value.detach()
                advance(1)
            if not total.isfinite():
                raise Diverged(f"The loss was {total.item()} in epoch {epoch + 1}. Try a lower learning_rate.")
            if judge is None:
                continue
            if (score := judge(epoch)) < best:
                best, best_epoch = score, epoch
                best_weights = [weight.detach().clone() for weight in changing]
            elif epoch - best_epoch >= PATIENCE:
                break

    model.eval().zero_grad()
    with torch.no_grad():
        for weight, kept in zip(changing, best_weights, strict=False):
            weight.copy_(kept)
