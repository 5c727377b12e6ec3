"""A final fit, epoch by epoch. It holds what the model said, and never the truth, which is applied afterwards."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.data.items import Items
from harness.nn.classifier import Network

MOST_WATCHED = 2000
"""How many train items are predicted after each epoch."""


@dataclass
class Epoch:
    training: int
    number: int
    logged: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    said: np.ndarray | None = None
    """The model's labels for the watched items."""
    chooses: bool = False
    """Whether the training keeps its best epoch, and not its last."""


class History:
    def __init__(self, train_size: int, watches_train: bool) -> None:
        self.epochs: list[Epoch] = []
        self.watched = np.sort(np.random.default_rng(0).permutation(train_size)[: MOST_WATCHED if watches_train else 0])

    def begin(self, training: int, number: int) -> None:
        self.epochs.append(Epoch(training, number))

    def log(self, values: Mapping[str, float]) -> None:
        if not self.epochs:  # before any training, or in a system that has a loop of its own
            self.begin(0, 0)
        for name, value in values.items():
            self.epochs[-1].logged[name].append(value)

    def observe(self, model: Network, trained_on: Items, train: Items, chooses: bool) -> None:
        self.epochs[-1].chooses = chooses
        if len(self.watched):
            # A system may train on its own form of the texts, such as cleaned ones.
            items = trained_on if trained_on is train or trained_on.ids == train.ids else train
            self.epochs[-1].said = model.probabilities(items.take(self.watched)).argmax(-1)

    def records(self, given: np.ndarray, truth: np.ndarray | None) -> list[dict[str, Any]]:
        """The fields of each `EpochRecord`. `given` and `truth` are train items x heads."""
        kept: dict[int, Epoch] = {}
        for epoch in self.epochs:
            best = kept.setdefault(epoch.training, epoch)
            if not epoch.chooses or epoch.logged["dev_loss"] < best.logged["dev_loss"]:
                kept[epoch.training] = epoch
        records = []
        for epoch in self.epochs:
            series: dict[str, Any] = dict(epoch.logged)
            if epoch.said is not None and truth is not None:
                true, stated = truth[self.watched], given[self.watched]
                hits, wrong = epoch.said == true, stated != true
                series |= {"right": hits[~wrong], "wrong": hits[wrong], "memorised": (epoch.said == stated)[wrong]}
            means = {name: float(np.mean(each)) for name, each in series.items() if len(each)}
            values = {name: float(f"{mean:.5g}") if np.isfinite(mean) else None for name, mean in means.items()}
            records.append(
                {
                    "training": epoch.training,
                    "epoch": epoch.number,
                    "kept": kept[epoch.training] is epoch,
                    "values": values,
                }
            )
        return records
