"""A cell's time on this machine, from the size of its data, its system's measured work and the speed of a product.

Work is counted in operations of a large matrix product that would take as long. `benchmarks/estimate.py` measures each
system's, and holds the estimates against finished runs.
"""

from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness.cache import clock
from harness.data.items import Items
from harness.data.protocol import TRUSTED
from harness.data.task import Dataset
from harness.nn.checkpoint import Checkpoint
from harness.nn.encoder import HEAD_TOKENS
from harness.nn.hardware import Hardware, one_thread
from harness.nn.own_model import OWN_MODEL
from harness.plugin.registry import is_built_in
from harness.plugin.system import NeuralSystem
from harness.runner.plan import Plan
from harness.runner.sweep.cells import Cell
from harness.systems import TRUSTED_CONTROL
from harness.toml_files import read_toml

WORK = Path(str(files("harness.systems"))) / "work.toml"
START_SECONDS, LOAD_SECONDS = 5, 5
"""To start a cell, and to load the models of one encoding."""
BASE_LAYER = 24 * 768**2
"""For one token in one base-size layer, forwards."""
SMALLER = {"distilroberta": (1.0, 5), "MiniLM-L6": (0.33, 6), "MiniLM-L12": (0.33, 12)}
"""By a part of its name, a model's work in base-size layers, and the layers read. A dry run downloads no model."""
ENCODING = {"int8": 0.7, "fp32": 1.15, "bf16": 1.4}
HEAD_ITEM, HEAD_TOKEN = 3e6, 1.6e5
"""For one epoch of a head: for each item, and for each of its tokens."""
SUMMARY_LAYER, WHOLE_LAYER = 8.5, 2.9
"""Training a layer, against one token's way forwards: for each item's summary token, or for each token."""
UNPRUNED, PRUNED_SHARE = 3, 0.6
"""The first trials run to their end, and later ones for about this share of a fit."""


@cache
def operations_a_second(hardware: Hardware) -> float:
    """On a CPU, those of one core."""
    left, right = (torch.ones(size, 1024, dtype=hardware.dtype, device=hardware.device) for size in (2048, 1024))
    times = []
    with one_thread():
        for _ in range(5):
            start = clock()
            float((left @ right)[0, 0])
            times.append(clock() - start)
    return 2 * 2048 * 1024 * 1024 / float(np.median(times))


def mean_tokens(items: Items, most: int) -> float:
    sample = items.take(slice(None, None, len(items) // 500 + 1))
    characters = np.array([*map(len, sample.texts)]) + np.array([*map(len, sample.second or [""])])
    return float(np.minimum(characters / 4 + 2, most).mean())


@dataclass(frozen=True)
class SetWork:
    """The work of one plan on one set."""

    plan: Plan
    dataset: Dataset

    @property
    def measured(self) -> dict[str, Any]:
        """A system that has not been measured is taken to train once on each of its encoders."""
        system = self.plan.system
        plain = {"trial": getattr(system, "encoders", 0), "seed": 0}
        unknown = {"reading": 0, "head": plain, "layers": plain}
        return _measured().get(system.name, unknown) if is_built_in(system) else unknown

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return self.plan.checkpoints(self.dataset.info.language)

    def tokens(self, *splits: Items) -> float:
        most = self.plan.options.max_tokens or self.dataset.info.max_tokens
        return sum(len(items) * mean_tokens(items, most) for items in splits)

    def layers(self, checkpoint: Checkpoint) -> tuple[float, int]:
        """The work of one token in one layer, and how many layers run."""
        size, depth = next((known for part, known in SMALLER.items() if part in checkpoint.name), (1.0, 12))
        return size * BASE_LAYER, min(depth, self.plan.profile.top or depth)

    def shared(self) -> dict[object, float]:
        """What is computed once for a set, by a key that other cells may have too."""
        plan, dataset, system = self.plan, self.dataset, self.plan.system
        train, found = dataset.train.items, dict[object, float]()
        if issubclass(system, NeuralSystem) and plan.profile.trained_layers is not None:
            tokens = self.tokens(train, dataset.dev.items, dataset.test_items) * ENCODING[plan.hardware.precision]
            for checkpoint in self.checkpoints[: system.encoders]:
                found[train.digest, plan.profile.name, checkpoint] = tokens * np.prod(self.layers(checkpoint))
        if self.measured["reading"] and plan.defaults.get("augmentation", True):
            own = self.measured["reading"] * BASE_LAYER * self.tokens(train)
            found[train.digest, plan.profile.name, system.name] = own
        return found

    def epoch(self) -> float:
        """One of the plain baseline's, with its prediction of dev."""
        profile, train = self.plan.profile, self.dataset.train.items
        items = (TRUSTED if self.plan.system.name == TRUSTED_CONTROL else len(train)) + len(self.dataset.dev) / 3
        (layer, depth), tokens = self.layers(self.checkpoints[0]), self.tokens(train) / len(train)
        if profile.trained_layers == 0 or not issubclass(self.plan.system, NeuralSystem):
            return items * (HEAD_ITEM + HEAD_TOKEN * min(tokens, HEAD_TOKENS))
        by_summary = profile.trained_layers and profile.pooling == "attention"
        return (
            items * layer * (profile.trained_layers or depth) * (SUMMARY_LAYER if by_summary else WHOLE_LAYER * tokens)
        )

    def training(self) -> float:
        plan = self.plan
        trials = plan.trials if plan.space else 0
        fits = 1 + min(trials, UNPRUNED) + PRUNED_SHARE * max(trials - UNPRUNED, 0)
        work = self.measured["head" if plan.profile.trained_layers == 0 else "layers"]
        epochs = plan.defaults.get("epochs", plan.profile.parameters["epochs"].default)
        return plan.seeds * (fits * work["trial"] + work["seed"]) * epochs * self.epoch()


@cache
def _measured() -> dict[str, Any]:
    return read_toml(WORK, "table of work")


def rough_seconds(cell: Cell, computed: set[object]) -> float | None:
    """On one core, or the GPU. `computed` holds what earlier cells will have put in the cache, and gains this cell's.

    It is None without the data, and for a system that runs a model of its own.
    """
    if cell.task is None or OWN_MODEL in cell.plan.uses:
        return None
    hardware, seconds = cell.plan.hardware, float(START_SECONDS)
    trains_on = replace(hardware, precision="fp32") if cell.plan.profile.trained_layers == 0 else hardware
    for work in (SetWork(cell.plan, dataset) for dataset in cell.task.sets):
        new = {key: operations for key, operations in work.shared().items() if key not in computed}
        seconds += LOAD_SECONDS * len(new) + sum(new.values()) / operations_a_second(hardware)
        seconds += work.training() / operations_a_second(trains_on)
        computed.update(new)
    return seconds
