"""A cell's time on this machine, from the size of its data, its system's measured work and the machine's speed.

An encoder's work is counted in tokens that go forwards through one base-size layer. `benchmarks/estimate.py` measures
each system's work, and holds the estimates against finished runs.
"""

from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.items import Items
from harness.data.protocol import TRUSTED
from harness.data.task import Dataset
from harness.nn.checkpoint import Checkpoint
from harness.nn.encoder import HEAD_TOKENS
from harness.nn.own_model import OWN_MODEL
from harness.plugin.registry import is_built_in
from harness.plugin.system import NeuralSystem
from harness.runner.plan import Plan
from harness.runner.sweep.cells import Cell
from harness.runner.sweep.machine_speed import TOKENS, item_seconds, token_seconds
from harness.systems import TRUSTED_CONTROL
from harness.toml_files import read_toml

WORK = Path(str(files("harness.systems"))) / "work.toml"
START_SECONDS, LOAD_SECONDS = 5, 5
"""To start a cell, and to load the models of one encoding."""
SMALLER = {"distilroberta": (1.0, 5), "MiniLM-L6": (0.33, 6), "MiniLM-L12": (0.33, 12)}
"""By a part of its name, a model's work in base-size layers, and the layers read. A dry run downloads no model."""
ENCODING = 1.2
"""Encoding a token, with attention and storage, against its products alone."""
HEAD_ITEM, HEAD_TOKENS_SHARE = 0.4, 0.65
"""An item in a head's epoch, against a timed one: the part that is fixed, and the part that grows with its tokens."""
SUMMARY_LAYER, WHOLE_LAYER = 8.5, 2.9
"""Training a layer, against one token's way forwards: for each item's summary token, or for each token."""
UNPRUNED, PRUNED_SHARE = 3, 0.6
"""The first trials run to their end, and later ones for about this share of a fit."""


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
        return size, min(depth, self.plan.profile.top or depth)

    def shared(self) -> dict[object, float]:
        """What is computed once for a set, by a key that other cells may have too."""
        plan, dataset, system = self.plan, self.dataset, self.plan.system
        train, found = dataset.train.items, dict[object, float]()
        if issubclass(system, NeuralSystem) and plan.profile.trained_layers is not None:
            tokens = self.tokens(train, dataset.dev.items, dataset.test_items) * ENCODING
            for checkpoint in self.checkpoints[: system.encoders]:
                found[train.digest, plan.profile.name, checkpoint] = tokens * np.prod(self.layers(checkpoint))
        if self.measured["reading"] and plan.defaults.get("augmentation", True):
            own = self.measured["reading"] * self.tokens(train)
            found[train.digest, plan.profile.name, system.name] = own
        return found

    def epoch(self) -> float:
        """The seconds of one of the plain baseline's, with its prediction of dev."""
        profile, hardware, train = self.plan.profile, self.plan.hardware, self.dataset.train.items
        items = (TRUSTED if self.plan.system.name == TRUSTED_CONTROL else len(train)) + len(self.dataset.dev) / 3
        (layer, depth), tokens = self.layers(self.checkpoints[0]), self.tokens(train) / len(train)
        if profile.trained_layers == 0 or not issubclass(self.plan.system, NeuralSystem):
            return items * item_seconds(hardware) * (HEAD_ITEM + HEAD_TOKENS_SHARE * min(tokens, HEAD_TOKENS) / TOKENS)
        by_summary = profile.trained_layers and profile.pooling == "attention"
        work = layer * (profile.trained_layers or depth) * (SUMMARY_LAYER if by_summary else WHOLE_LAYER * tokens)
        trains_on = replace(hardware, precision="fp32") if hardware.precision == "int8" else hardware
        return items * work * token_seconds(trains_on)

    def training_seconds(self) -> float:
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
    seconds = float(START_SECONDS)
    for work in (SetWork(cell.plan, dataset) for dataset in cell.task.sets):
        new = {key: tokens for key, tokens in work.shared().items() if key not in computed}
        seconds += LOAD_SECONDS * len(new) + sum(new.values()) * token_seconds(cell.plan.hardware)
        seconds += work.training_seconds()
        computed.update(new)
    return seconds
