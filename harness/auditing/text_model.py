"""What each text suggests: probabilities from classifiers that saw neither it nor a copy of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np

from harness.auditing.audited_set import AuditedSet
from harness.data.labels import TrainingData
from harness.data.splitting import text_keys
from harness.data.task import Dataset
from harness.errors import HarnessError
from harness.nn.recipe import Recipe
from harness.plugin.lab import Lab
from harness.plugin.out_of_fold import out_of_fold
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.systems import BASELINE

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
"""Smaller than the first of `quick`, whose first multilingual encoder is small already."""
FOLDS, LEAST_TEXTS, LEAST_STEPS = 5, 5, 150


def head_recipe(items: int) -> Recipe:
    """Short and heavily regularised, since no clean dev set can say when a head starts to learn the noise."""
    size = min(128, max(16, items // 32))
    epochs = max(4, min(20, ceil(LEAST_STEPS * size / items)))
    return Recipe(epochs=epochs, batch_size=size, learning_rate=2e-3, weight_decay=3.0, warmup=0.1, dropout=0.5)


def _cross_validate(lab: Lab, recipe: Recipe, targets: np.ndarray, folds: int) -> dict[str, np.ndarray]:
    keys = text_keys(lab.data.train.items)
    found = out_of_fold(lab, lab.encoders[0], recipe, folds, targets=targets, groups=keys, stop_early=False)
    return {"probabilities": found}


@dataclass(frozen=True)
class TextModel:
    whole: AuditedSet
    encoder: str | Path | None = None
    profile: str | Path | None = None
    device: str | None = None

    @cached_property
    def lab(self) -> Lab:
        info, split = self.whole.info, self.whole.split
        encoder = self.encoder or (ENGLISH if info.language == "en" and not self.profile else None)
        encoders = [encoder] if encoder else []
        request = RunOptions(BASELINE, None, self.profile or "quick", encoders=encoders, device=self.device)
        experiment = Experiment(request.plan(), Dataset(info, split, split, split.items, None))
        equipment, first = experiment.equipment, experiment.equipment.encoders[0]
        if first.frozen:  # `head_recipe` and the verdicts' thresholds were settled on mean-pooled features
            equipment = replace(equipment, encoders=(replace(first, pooling="plain"),))
        return Lab(TrainingData(info, split, split), 0, equipment)

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        if (texts := len(np.unique(text_keys(self.whole.split.items)))) < LEAST_TEXTS:
            raise HarnessError(f"{self.whole.title} has too few different texts to audit: {texts}. Add more items.")
        recipe = head_recipe(len(targets)) if self.lab.encoders[0].frozen else self.lab.recipe
        return self.lab.stage(_cross_validate, recipe, targets, FOLDS)["probabilities"]
