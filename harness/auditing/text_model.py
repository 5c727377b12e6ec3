"""What each text suggests: probabilities from classifiers that saw neither it nor a copy of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.auditing.audited_set import AuditedSet
from harness.auditing.linear_models import FOLDS, cross_validated
from harness.data.labels import TrainingData
from harness.data.splitting import text_keys
from harness.data.task import Dataset
from harness.errors import HarnessError
from harness.nn.classifier import Pooled
from harness.plugin.lab import Lab
from harness.plugin.out_of_fold import out_of_fold
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.systems import BASELINE

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
"""Smaller than the first of `quick`, whose first multilingual encoder is small already."""
LEAST_TEXTS = 5


def _fine_tuned(lab: Lab, targets: np.ndarray, keys: np.ndarray) -> dict[str, np.ndarray]:
    found = out_of_fold(lab, lab.encoders[0], lab.recipe, FOLDS, targets=targets, groups=keys, stop_early=False)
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
        if first.frozen:  # the linear models take each text's mean
            equipment = replace(equipment, encoders=(replace(first, pooling="plain"),))
        return Lab(TrainingData(info, split, split), 0, equipment)

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        keys = text_keys(items := self.whole.split.items)
        if (texts := len(np.unique(keys))) < LEAST_TEXTS:
            raise HarnessError(f"{self.whole.title} has too few different texts to audit: {texts}. Add more items.")
        if (encoder := self.lab.encoders[0]).frozen:
            return cross_validated(Pooled(encoder)(items), items, targets, keys)
        return self.lab.stage(_fine_tuned, targets, keys)["probabilities"]
