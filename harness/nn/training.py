"""The one training loop. A method supplies the loss; batching, precision, schedule and the best epoch are here."""

from collections.abc import Callable, Sequence
from math import ceil, inf
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from harness.data.items import Items
from harness.errors import Diverged
from harness.nn.batch import Batch
from harness.nn.classifier import Network
from harness.nn.recipe import Recipe
from harness.progress import bar

Loss = Callable[[Batch], Tensor]

POOL = 8
"""So many batches' worth of random items are sorted by length together."""
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False, "fused": True}


class Optimiser:
    """AdamW with a linear rise and fall. Weights in bf16 are updated through fp32 masters.

    It calls torch's function and not its class, whose first use imports the compiler: a second or more in each process.
    """

    def __init__(self, model: nn.Module, recipe: Recipe, clip: bool) -> None:
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.masters = [weight if weight.dtype == torch.float32 else weight.detach().float() for weight in self.weights]
        self.copies = [pair for pair in zip(self.weights, self.masters, strict=True) if pair[0] is not pair[1]]
        self.states = [
            (master, torch.zeros_like(master), torch.zeros_like(master), master.new_zeros(()))
            for master in self.masters
        ]
        """Each master with its two moments and its count of steps."""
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
        rate = self.recipe.learning_rate * min((step + 1) / rising, (steps - step) / (steps - rising + 1))
        with torch.no_grad():
            for decays in (True, False):
                states = [each for each in self.states if each[0].grad is not None and (each[0].ndim > 1) == decays]
                if states:
                    masters, first, second, counts = map(list, zip(*states, strict=True))
                    lists: Any = (masters, [master.grad for master in masters], first, second, [], counts)
                    adamw(*lists, lr=rate, weight_decay=self.recipe.weight_decay * decays, **ADAM)
            for weight, master in self.copies:
                weight.copy_(master)


def batches_of(lengths: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch's rows, in so many batches of texts of like length."""
    order = rng.permutation(len(lengths))
    pools = np.arange(len(order)) * ceil(count / POOL) // len(order)
    batches = np.array_split(order[np.lexsort((lengths[order], pools))], count)
    return [np.sort(batches[number]) for number in rng.permutation(count)]


def train(
    model: Network,
    parts: Sequence[Items],
    loss: Loss,
    recipe: Recipe,
    seed: int,
    *,
    judge: Callable[[int], float] | None = None,
    before_epoch: Callable[[int], None] | None = None,
    after_epoch: Callable[[int], None] | None = None,
    beside: nn.Module | None = None,
) -> None:
    """Train in place. `judge` scores the model after an epoch, lower being better; the best epoch's weights stay.

    The hooks get the epoch's number, from 0. `after_epoch` runs before the judge.
    """
    parts = tuple(part for part in parts if len(part))
    for part in parts:
        model.charge(part)
    size, device = sum(map(len, parts)), model.hardware.device
    batches = ceil(size / recipe.batch_size)
    steps, order = batches * recipe.epochs, np.random.default_rng(seed)
    lengths = np.concatenate([model.lengths(part) for part in parts] or [np.zeros(0)])
    optimiser = Optimiser(model, recipe, clip=not model.small)
    changing = [*optimiser.weights, *(beside.parameters() if beside else ())]
    best, best_weights = inf, []

    with model.hardware.seeded(seed), model.threads(), bar("Training", steps) as advance:
        for epoch in range(recipe.epochs if size else 0):
            if before_epoch is not None:
                before_epoch(epoch)
            model.train()
            total = torch.zeros((), device=device)
            for step, rows in enumerate(batches_of(lengths, batches, order), epoch * batches):
                value = loss(Batch(parts, rows, device, step / steps))
                optimiser.step(value, step, steps)
                total += value.detach()
                advance(1)
            if not total.isfinite():
                raise Diverged(f"The loss was {total.item()} in epoch {epoch + 1}. Try a lower learning_rate.")
            if after_epoch is not None:
                after_epoch(epoch)
            if judge is not None and (score := judge(epoch)) < best:
                best, best_weights = score, [weight.detach().clone() for weight in changing]

    model.eval().zero_grad()
    with torch.no_grad():
        for weight, kept in zip(changing, best_weights, strict=False):
            weight.copy_(kept)
