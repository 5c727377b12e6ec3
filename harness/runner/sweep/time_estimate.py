"""A rough time for a cell on this machine, from the size of its data and the speed of a matrix product."""

import time
from functools import cache

import numpy as np
import torch

from harness.data.items import Items
from harness.nn.hardware import Hardware
from harness.plugin.system import NeuralSystem
from harness.runner.sweep.cells import Cell

LAYER = 14e6
"""Operations for one token in one base-size layer, forwards."""
HEAD_SECONDS = 5e-5
"""For one item in one epoch of a head on frozen features."""
SUMMARY_ONLY = 1 / 7.5
"""Training layers for the summary token alone, against every token, as benchmarks/engine.py measures it."""
START_SECONDS = 5
METHOD = 1.5
"""A typical method's work, against the plain baseline's."""
AUGMENTED = 18
"""Layers for each train token in augmentation: over the seeds, about 60% of the texts are rewritten twice."""


@cache
def operations_a_second(hardware: Hardware) -> float:
    left, right = (torch.ones(size, 1024, dtype=hardware.dtype, device=hardware.device) for size in (2048, 1024))
    times = []
    for _ in range(3):
        start = time.perf_counter()
        float((left @ right)[0, 0])
        times.append(time.perf_counter() - start)
    return 2 * 2048 * 1024 * 1024 / min(times)


def _tokens(items: Items, most: int) -> float:
    sample = items.take(slice(None, None, len(items) // 500 + 1))
    characters = np.array([*map(len, sample.texts)]) + np.array([*map(len, sample.second or [""])])
    return len(items) * float(np.minimum(characters / 4 + 2, most).mean())


def rough_seconds(cell: Cell, encoded: set[tuple[str, str]]) -> float | None:
    """`encoded` holds the sets and profiles that earlier cells will have encoded, and gains this cell's."""
    plan, seconds = cell.plan, float(START_SECONDS)
    if cell.task is None:
        return None
    if not issubclass(plan.system, NeuralSystem):
        return seconds
    profile, layer = plan.profile, LAYER / operations_a_second(plan.hardware)
    epochs = plan.defaults["epochs"] * (plan.trials * bool(plan.space) + 1) * plan.seeds * METHOD
    share = SUMMARY_ONLY if profile.pooling == "attention" else 1.0
    trained = 12 if profile.trained_layers is None else profile.trained_layers * share
    for dataset in cell.task.sets:
        splits = (dataset.train.items, dataset.dev.items, dataset.test_items)
        train, *held_out = (_tokens(items, dataset.info.max_tokens) for items in splits)
        if profile.trained_layers is not None and (key := (dataset.train.items.digest, profile.name)) not in encoded:
            encoded.add(key)
            seconds += (train + sum(held_out)) * 10 * layer  # the three encoders come to about ten such layers
        if plan.defaults.get("augmentation") and (key := (dataset.train.items.digest, "augmented")) not in encoded:
            encoded.add(key)
            seconds += train * AUGMENTED * layer
        seconds += epochs * (len(dataset.train) * HEAD_SECONDS + 3 * train * trained * layer)
    return seconds
