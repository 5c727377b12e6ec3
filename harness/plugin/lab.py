"""The lab: all that a system may ask of the harness while it fits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness import cache
from harness.data.items import Items
from harness.data.labels import Prediction, Split, TrainingData
from harness.nn import augment, classifier, masked_lm, training
from harness.nn.batch import Batch, on_device
from harness.nn.calibration import Calibration
from harness.nn.checkpoint import Checkpoint
from harness.nn.classifier import Classifier, Features, Network, Pooled
from harness.nn.encoder import Encoder
from harness.nn.hardware import Hardware
from harness.nn.losses import supervised
from harness.nn.own_model import Pretrained
from harness.nn.recipe import Recipe
from harness.plugin.history import History
from harness.scoring.dev_loss import dev_loss
from harness.scoring.metrics import measure

Report = Callable[[int, float], None]
"""Takes a step number and the dev loss there. It may raise to end a hopeless trial."""


@dataclass(frozen=True)
class Equipment:
    """What all the fits of one system on one set share."""

    encoders: tuple[Encoder, ...]
    masked_model: Checkpoint
    generator: Checkpoint | None
    hardware: Hardware
    recipe: Recipe
    features_recipe: Recipe
    engine: str
    """A hash of the code and the libraries that every system runs on."""
    fingerprint: str
    """It changes with the system's source, with the files that it read, and with --again."""


@dataclass(eq=False)
class Lab:
    """All that a system may ask of the harness while it fits."""

    data: TrainingData
    """What the system may learn from."""
    seed: int
    """This repeat's seed."""
    equipment: Equipment = field(repr=False)
    calibrate: bool = True
    _report: Report | None = None
    _history: History | None = None
    _branch: tuple[int, ...] = ()
    """Where this lab's random numbers fork from the fit's: each stage has its own, used or not."""
    _stages: int = 0
    _trainings: int = 0

    @cached_property
    def rng(self) -> np.random.Generator:
        """The only source of random numbers that a system should use."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self._branch))

    @property
    def encoders(self) -> tuple[Encoder, ...]:
        """Three, the first being the plain baseline's. Fewer given with --encoder are repeated."""
        return self.equipment.encoders

    @property
    def recipe(self) -> Recipe:
        """The profile's untuned recipe, with any --set applied. It suits early stages, which trials then share."""
        return self.equipment.recipe

    @property
    def features_recipe(self) -> Recipe:
        """A recipe for a head on fixed features, whatever the profile."""
        return self.equipment.features_recipe

    def download(self, encoders: int = 1, *, augmenters: bool = False) -> None:
        """Fetch the first few encoders, and the models that augment."""
        wanted = [encoder.checkpoint for encoder in self.encoders[:encoders]]
        for checkpoint in filter(None, wanted + augmenters * [self.equipment.masked_model, self.equipment.generator]):
            _ = checkpoint.folder

    def stage(self, compute: Callable[..., Mapping[str, Any]], *arguments: Any) -> dict[str, np.ndarray]:
        """`compute(lab, *arguments)`, a dict of arrays, from the cache if this seed has computed it before.

        `compute` is a module-level function, so that its arguments and `lab.data` are all that it can depend on.
        """
        self._stages += 1
        lab = Lab(self.data, self.seed, self.equipment, self.calibrate, _branch=(*self._branch, self._stages))
        return self.shared(compute, lab, *arguments)

    def shared(self, compute: Callable[..., Mapping[str, Any]], *arguments: Any) -> dict[str, np.ndarray]:
        """`compute(*arguments)`, a dict of arrays, from the cache if any trial or seed has computed it before.

        `compute` is a module-level function that draws no random numbers.
        """
        if getattr(compute, "__closure__", None) or hasattr(compute, "__self__") or "<" in compute.__qualname__:
            raise TypeError("A cached stage must be a module-level function. Pass what it needs as arguments.")
        code = (self.equipment.engine, self.equipment.fingerprint, compute.__module__, compute.__qualname__)

        def make(folder: Path) -> dict[str, Any]:
            cache.save_arrays(folder, compute(*arguments))
            return {}

        return cache.stored("stages", cache.key(code, arguments), make).arrays()

    @cached_property
    def digest(self) -> str:
        """A hash of all that this lab gives a system."""
        data = self.data
        splits = [data.train, data.dev, *data.suite, *([data.trusted] if data.find_trusted else [])]
        listed = [(split, split.items.root[0], split.items.ids, split.items.annotators) for split in splits]
        return cache.key(data.info, data.noisy_dev, listed, self.seed, self._branch, self.equipment, self.calibrate)

    def features(self, compute: Callable[[Items], np.ndarray]) -> Features:
        """Features of the system's own, items x width, to use in place of an encoder."""
        return Features(compute, self.equipment.hardware)

    def pooled(self, encoder: Encoder) -> Pooled:
        """A function from items to an encoder's mean-pooled features, items x width. It is frozen under any profile."""
        return Pooled(replace(encoder, trained_layers=0, pooling="plain"))

    def pretrained(self, name: str, commit: str | None = None, *, stand_in: str = "bert") -> Pretrained:
        """A model of the system's own. The manifest records its commit, and the board marks the row `own model`.

        - `name`: a folder, `ID@COMMIT`, or a Hub id whose `commit` is given.
        - `stand_in`: the architecture of the tiny model that `harness check` gives in its place, such as `t5`.
        """
        return Pretrained.find(name, commit, stand_in, self.equipment.hardware)

    def classifier(
        self,
        encoder: Encoder | Features,
        recipe: Recipe,
        items: Items | None = None,
        *,
        shape: tuple[int, int] | None = None,
    ) -> Classifier:
        """An untrained classifier. Frozen features are standardised on `items`, by default those of train.

        `shape` gives it other heads x classes than the task's. An `Extension` then turns its logits into the task's.
        """
        sample = self.data.train.items if items is None else items
        encoder.charge(sample)  # first, so that encoding draws none of the classifier's random numbers
        return self.module(lambda: classifier.build(encoder, sample, shape or self.data.schema.shape, recipe.dropout))

    @property
    def device(self) -> str:
        """Where the run's tensors are: `cpu`, `cuda`, `cuda:N` or `mps`."""
        return self.equipment.hardware.device

    def tensor(self, array: np.ndarray) -> Tensor:
        """A copy of an array on the device. With a row for each item, it is state for `batch.take` and `batch.put`."""
        return on_device(array.copy(), self.device)

    def seeded(self) -> AbstractContextManager[None]:
        """A block in which torch's random numbers come from this lab."""
        return self.equipment.hardware.seeded(int(self.rng.integers(2**63)))

    def module[Module: nn.Module](self, build: Callable[[], Module]) -> Module:
        """A torch module of the system's own, seeded by this lab and on its device."""
        with self.seeded():
            return build().to(self.device)

    def train(
        self,
        model: Network,
        items: Items | Sequence[Items],
        loss: Callable[[Batch], Tensor],
        recipe: Recipe,
        *,
        before_epoch: Callable[[int], None] | None = None,
        after_epoch: Callable[[int], None] | None = None,
        dev: Items | None = None,
        stop_early: bool = True,
        beside: nn.Module | None = None,
    ) -> None:
        """Lower `loss` over batches of the items, and keep the epoch with the lowest dev loss.

        `dev` stands in for the dev texts where the system has changed its texts, as by cleaning them. `beside` is a
        network that the loss itself updates, and that returns to the best epoch with the model.
        """
        self._trainings += 1

        parts, seed = [items] if isinstance(items, Items) else items, int(self.rng.integers(2**63))
        history, number = self._history, self._trainings
        dev_items, judged = self.data.dev.items if dev is None else dev, stop_early or self._history is not None
        if judged:
            model.charge(dev_items)  # here it is encoded on every core, and inside the loop it would be on one

        def judge(epoch: int) -> float:
            on_dev = self._calibrated(model.probabilities(dev_items))
            score = dev_loss(on_dev, self.data)
            if self._report is not None and recipe.epochs / 3 <= epoch + 1 < recipe.epochs:
                self._report(1000 * number + epoch, score)
            if history is not None:
                self.log(
                    dev_loss=score, dev_score=measure(self.data.info.metric, on_dev, self.data.dev, self.data.schema)
                )
                history.observe(model, parts[0], self.data.train.items, chooses=stop_early)
            return score if stop_early else -epoch

        def begin(epoch: int) -> None:
            if history is not None:
                history.begin(number, epoch + 1)
            if before_epoch is not None:
                before_epoch(epoch)

        training.train(
            model,
            parts,
            loss,
            recipe,
            seed,
            judge=judge if judged else None,
            before_epoch=begin,
            after_epoch=after_epoch,
            beside=beside,
        )

    def fit(
        self,
        encoder: Encoder | Features,
        items: Items | Sequence[Items],
        targets: np.ndarray,
        recipe: Recipe,
        weights: np.ndarray | None = None,
        **options: Any,
    ) -> Classifier:
        """A new classifier, trained by cross-entropy. `weights` is items x heads; `options` go to `train`."""
        model = self.classifier(encoder, recipe, items if isinstance(items, Items) else items[0])
        self.train(model, items, supervised(model, targets, weights), recipe, **options)
        return model

    def dev_loss(self, on_dev: np.ndarray) -> float:
        """The loss by which epochs and trials are chosen, of probabilities for the dev items. Lower is better."""
        return dev_loss(self._calibrated(on_dev), self.data)

    def _calibrated(self, on_dev: np.ndarray) -> Prediction:
        return Calibration.fit(on_dev, self.data, self.calibrate).apply(on_dev)

    def log(self, **values: float | Tensor) -> None:
        """Add numbers to the learning curves of the final fits. Those logged within one epoch are averaged."""
        if self._history is not None:
            self._history.log(
                {name: float(torch.as_tensor(value, dtype=torch.float64).detach()) for name, value in values.items()}
            )

    def sample(self, split: Split, size: int) -> Batch:
        """A batch of distinct random items."""
        rows = self.rng.permutation(len(split))[:size]
        return Batch((split.items,), np.sort(rows), self.device)

    def adapted(self, encoder: Encoder, epochs: int) -> Encoder:
        """The encoder after masked-language training on the train texts, if it trains whole and has that head."""
        if not (epochs and encoder.trains_whole and encoder.checkpoint.predicts_words):
            return encoder
        return masked_lm.adapt(
            encoder, self.data.train.items, replace(self.recipe, epochs=epochs), self.equipment.engine
        )

    def substituted(self, items: Items, variant: int = 0) -> Items:
        """The items with some neutral words replaced in context. Each variant picks other words."""
        equipment = self.equipment
        return augment.substitute(items, equipment.masked_model, equipment.hardware, self.data.info.max_tokens, variant)

    @property
    def can_continue(self) -> bool:
        """Whether a generative model speaks the task's language."""
        return self.equipment.generator is not None

    def continued(self, items: Items) -> Items:
        """The items with a few generated words appended or, where no generator speaks their language, substituted."""
        if self.equipment.generator is None:
            return self.substituted(items, variant=1)
        return augment.continue_(items, self.equipment.generator, self.equipment.hardware)
