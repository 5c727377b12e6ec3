"""How fast this machine runs the engine's two kinds of work, timed on made-up values. On a CPU, with one core.

A bare matrix product would not do: 8-bit layers, and a head's many short steps, gain from a newer processor at other
rates than it does.
"""

from collections.abc import Callable
from functools import cache
from statistics import median

import numpy as np
import torch
from torch import nn

from harness.cache import clock
from harness.nn.bodies import Attend, EachQuery
from harness.nn.classifier import ATTENTION_HIDDEN, Head
from harness.nn.compression import COMPONENTS
from harness.nn.eight_bit import quantise
from harness.nn.hardware import Hardware, one_thread
from harness.nn.packed import Packed
from harness.nn.recipe import Recipe
from harness.nn.training import Optimiser

WIDTH, ROWS = 768, 128
TEXTS, TOKENS = 64, 32
PROBE_SECONDS = 0.5


@cache
def token_seconds(hardware: Hardware) -> float:
    """For one token's way forwards through a base-size layer, two thirds of which is its feed-forward block."""
    with hardware.seeded(0), torch.no_grad():
        block = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        block.to(hardware.device, hardware.dtype)
        states = torch.randn(ROWS, WIDTH, dtype=hardware.dtype, device=hardware.device)
        if hardware.precision == "int8":
            quantise(block, lambda texts: block(states[:8]))
        return 1.5 * _seconds(lambda: block(states)[0, 0].item()) / ROWS


@cache
def item_seconds(hardware: Hardware) -> float:
    """For one item of `TOKENS` tokens in a training step of a head."""
    with hardware.seeded(0), torch.enable_grad():
        head = Head(EachQuery(COMPONENTS, ATTENTION_HIDDEN), nn.GELU(), (1, 2), rate=0.2)
        model = nn.Sequential(Attend(np.ones(COMPONENTS, np.float32)), head).to(hardware.device)
        states = torch.randint(-12, 12, (TEXTS * TOKENS, COMPONENTS + 1), dtype=torch.int8, device=hardware.device)
        batch = Packed(states, np.full(TEXTS, TOKENS))
        optimiser = Optimiser(model, Recipe(1, TEXTS, 1e-6, weight_decay=0.1, warmup=0, dropout=0.2), clip=False)

        def step() -> float:
            loss = -model(batch).log_softmax(-1).mean()
            optimiser.step(loss, 0, 1)
            return loss.item()

        return _seconds(step) / TEXTS


def _seconds(work: Callable[[], float]) -> float:
    """The median of several runs. `work` returns a number, so that a GPU has finished by then."""
    times: list[float] = []
    with one_thread():
        while len(times) < 5 or sum(times) < PROBE_SECONDS:
            start = clock()
            work()
            times.append(clock() - start)
    return median(times)
