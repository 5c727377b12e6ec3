"""The Python files that `harness new` writes: a system, a kind of noise and a metric."""

import re
from pathlib import Path

from harness.errors import HarnessError
from harness.files import write_text
from harness.names import fold
from harness.plugin.registry import listed

PLUGIN = '''"""Soft labels with label smoothing. The board shows this line."""

import harness


class {class_name}(harness.NeuralSystem):
    name = "{name}"

    # A default beside its search range. The harness tunes it on dev, with the learning rate and the rest.
    smoothing = harness.param(0.05, 0.0, 0.3, help="The share of each target that is spread evenly.")

    def train(self, data: harness.TrainingData, lab: harness.Lab) -> harness.Classifier:
        # Targets and logits are items x heads x classes, so this runs on every kind of task.
        classes = data.train.soft.shape[-1]
        targets = (1 - self.smoothing) * data.train.soft + self.smoothing / classes
        model = lab.classifier(lab.encoders[0], self.recipe)

        def loss(batch: harness.Batch):
            return harness.cross_entropy(model(batch), batch.take(targets)).mean()

        # The loop batches, keeps the best epoch on dev, and stops hopeless trials.
        lab.train(model, data.train.items, loss, self.recipe)
        return model
'''


NOISE = '''"""Short texts are labelled in haste: the shorter a text, the likelier it gets another class."""

import numpy as np

import harness


def noise(split: harness.Split, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The new class numbers, items x heads. Draw from `rng` alone, which differs for each seed."""
    lengths = np.array([len(text) for text in split.items.texts])
    haste = 1 / (lengths + 1)
    moved = rng.random(len(split)) < rate * haste / haste.mean()
    classes = split.soft.shape[-1]
    others = (split.labels + rng.integers(1, classes, split.labels.shape)) % classes
    return np.where(moved[:, None], others, split.labels)
'''

METRIC = '''"""The Hellinger distance from the gold soft label."""

import numpy as np

import harness


def metric(probabilities: np.ndarray, gold: harness.Split) -> np.ndarray:
    """A value for each item, or one number for them all. `probabilities` is items x heads x classes."""
    return np.sqrt(np.square(np.sqrt(probabilities) - np.sqrt(gold.soft)).sum(-1) / 2).mean(-1)


metric.lower_is_better = True
'''

TEMPLATES = {"system": PLUGIN, "noise": NOISE, "metric": METRIC}


def write_plugin(name: str, folder: Path, kind: str = "system") -> Path:
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,59}", name):
        raise HarnessError(f"'{name}' cannot name a {kind}. Begin with a letter; use letters, digits and hyphens.")
    if fold(name) in {"harness", *(fold(each.name) for each in listed())}:
        raise HarnessError(f"The name {name} is taken. Choose another.")
    path = folder / f"{name}.py"
    if path.exists():
        raise HarnessError(f"{path} exists already. Choose another name, or remove it.")
    class_name = "".join(word.capitalize() for word in re.split("[-_]", name))
    write_text(path, TEMPLATES[kind].format(name=name, class_name=f"{class_name}System"))
    return path
