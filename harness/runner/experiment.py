"""One system on one set: each seed is a whole repeat, with its own noise, its own study and its own final fit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harness import cache
from harness.data.items import Items
from harness.data.labels import Prediction, SetInfo, TrainingData
from harness.data.protocol import Prepared, prepare
from harness.data.task import Dataset, Task
from harness.errors import Declined, Diverged
from harness.nn.encoder import Encoder
from harness.nn.own_model import noticing_own_models
from harness.plugin.history import History
from harness.plugin.lab import Equipment, Lab, Report
from harness.plugin.registry import is_built_in
from harness.plugin.system import NeuralSystem, System
from harness.results.predictions import check_prediction
from harness.runner.fingerprints import Ledger, engine_code, home_of, plugin_files, versions
from harness.runner.label_findings import summarise
from harness.runner.plan import Plan
from harness.runner.profiles import load_profile
from harness.scoring.dev_loss import dev_loss
from harness.scoring.metrics import measure
from harness.user_code import running

ENCODERS = 3
PARTS = ("probabilities", "labels", "annotator_labels")


@dataclass(frozen=True)
class Fit:
    """One seed's results."""

    predictions: dict[str, Prediction]
    """By split."""
    facts: dict[str, Any]
    cached: bool
    parameters: dict[str, Any]
    trials: Sequence[dict[str, Any]] = ()


class Experiment:
    def __init__(self, plan: Plan, dataset: Dataset, others: Sequence[Dataset] = (), version: int = 1) -> None:
        if plan.options.max_tokens:
            dataset = replace(dataset, info=replace(dataset.info, max_tokens=plan.options.max_tokens))
        self.plan, self.dataset, self.others, self.version = plan, dataset, others, version
        self.title = f"{plan.system.name} on {dataset.info.name}"
        self._prepared: dict[int, tuple[TrainingData, Prepared]] = {}

    def ledger(self, again: bool = False) -> Ledger:
        plan, dataset = self.plan, self.dataset
        setting = (plan.profile.name, plan.encoders, plan.noise, plan.options.dev, dataset.info, dataset.train.items)
        return Ledger(cache.key(plan.system.name, plan.code, setting), again)

    @cached_property
    def _ledger(self) -> Ledger:
        return self.ledger()

    @cached_property
    def equipment(self) -> Equipment:
        plan, profile, info = self.plan, self.plan.profile, self.dataset.info
        models = profile.models(info.language)
        checkpoints = plan.checkpoints(info.language)
        settings = (plan.hardware, info.max_tokens, profile.trained_layers, profile.top, profile.pooling)
        train, test_size = self.dataset.train.items, len(self.dataset.test_items)
        encoders = [Encoder(each, *settings, train=train, test_size=test_size) for each in checkpoints]
        recipe = profile.default_recipe(plan.overrides if issubclass(plan.system, NeuralSystem) else {})
        return Equipment(
            encoders=tuple((encoders * ENCODERS)[: max(ENCODERS, len(encoders))]),
            masked_model=profile.checkpoint(models.masked_model),
            generator=profile.checkpoint(models.generator) if models.generator else None,
            hardware=plan.hardware,
            recipe=recipe,
            features_recipe=recipe if encoders[0].frozen else load_profile("quick").default_recipe({}),
            engine=cache.key(engine_code(), versions()),
            fingerprint=cache.key(self._ledger.token, self.version),
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        """A block that runs the system's code. The files that a plugin reads in it go into the ledger."""
        system, equipment = self.plan.system, self.equipment
        if is_built_in(system):
            yield
            return
        opened = plugin_files(system)
        models = [equipment.masked_model, equipment.generator, *(each.checkpoint for each in equipment.encoders)]
        opened.ignored |= {each.local for each in models if each and each.local}
        opened.add_named(self.plan.defaults.values(), home_of(system))
        opened.on_reading = lambda: self._ledger.add(opened.hashes)
        opened.on_reading()
        try:
            with running(opened, system.name), noticing_own_models():
                yield
        finally:
            opened.on_reading = lambda: None

    def ledger_files(self) -> dict[str, str]:
        return self._ledger.files(home_of(self.plan.system))

    def fitted(self, values: dict[str, Any], lab: Lab) -> System:
        with self.running():
            system = self.plan.system(**values)
            system.fit(lab.data, lab)
        return system

    def data(self, seed: int) -> tuple[TrainingData, Prepared]:
        """One seed's data, holding only what the system declares, beside what the harness knows about it."""
        plan = self.plan
        if seed not in self._prepared:
            prepared = prepare(self.dataset, plan.noise, plan.options.dev, seed)
            suite = tuple(prepare(other, plan.noise, plan.options.dev, seed).data.train for other in self.others)
            find_trusted = prepared.data.find_trusted if "trusted" in plan.uses else None
            data = replace(prepared.data, find_trusted=find_trusted, suite=suite)
            self._prepared = {seed: (_read_only(data), prepared)}
        return self._prepared[seed]

    def lab(self, seed: int, report: Report | None = None, history: History | None = None) -> Lab:
        calibrate = bool(self.plan.defaults.get("calibrate", True))
        return Lab(self.data(seed)[0], seed, self.equipment, calibrate, report, history)

    def refusal(self) -> str | None:
        """Why the system declines this set, if it does."""
        return self.plan.system(**self.plan.defaults).declines(self.data(0)[0])

    def check(self) -> None:
        """Raise now if the system declines this set, or its models cannot be had."""
        with self.running():
            if reason := self.refusal():
                raise Declined(f"{self.plan.system.name} cannot run on {self.dataset.info.name}: {reason}")
            self.plan.system(**self.plan.defaults).download(self.lab(0))

    def repeat(self, seed: int, splits: Sequence[str]) -> Fit:
        """Tune with one seed, fit its best parameters, and predict the named splits."""
        trials = self.tune(seed)
        complete = [trial for trial in trials if trial["state"] == "complete"]
        best = min(complete, key=lambda trial: trial["dev_loss"])["parameters"] if complete else {}
        return replace(self.fit(self.plan.defaults | best, seed, splits), trials=trials)

    def tune(self, seed: int) -> list[dict[str, Any]]:
        """The record of every trial of one seed's study."""
        plan = self.plan
        if not (plan.trials and plan.space):
            return []
        study = cache.key("study", self.lab(seed), plan.defaults, plan.space)

        def objective(values: dict[str, Any], report: Report) -> tuple[float, float]:
            lab = self.lab(seed, report)
            data, on_dev = lab.data, self.predict(self.fitted(plan.defaults | values, lab), lab.data.dev.items)
            return dev_loss(on_dev, data), measure(data.info.metric, on_dev, data.dev, data.schema)

        def make(_: Path) -> dict[str, Any]:
            from harness.runner.tuning import tune

            trials = tune(study, f"{self.title}, seed {seed}", plan.space, objective, plan.trials, seed)
            if not any(trial["state"] == "complete" for trial in trials):
                cache.forget("studies", study)
                raise Diverged(f"Every trial of {self.title} diverged. Try --set learning_rate= with a lower value.")
            return {"trials": trials}

        return cache.stored("stages", cache.key(study, plan.trials), make).facts["trials"]

    def fit(self, values: dict[str, Any], seed: int, splits: Sequence[str]) -> Fit:
        """Fit once, and predict the named splits."""
        data, prepared = self.data(seed)
        history = History(len(data.train), watches_train=prepared.truth is not None)
        lab = self.lab(seed, history=history)
        targets = {name: {"dev": lab.data.dev.items, "test": self.dataset.test_items}[name] for name in splits}

        def make(folder: Path) -> dict[str, Any]:
            system = self.fitted(values, lab)
            predictions = {name: self.predict(system, items) for name, items in targets.items()}
            arrays = {f"{name}.{part}": getattr(each, part) for name, each in predictions.items() for part in PARTS}
            cache.save_arrays(folder, {name: array for name, array in arrays.items() if array is not None})
            score = measure(lab.data.info.metric, predictions["dev"], lab.data.dev, lab.data.schema)
            return {
                "dev_score": score,
                "epochs": history.records(data.train.labels, prepared.truth),
                **summarise(system.findings, lab.data.train, prepared.truth),
            }

        listed = {name: (items, items.ids, items.annotators) for name, items in targets.items()}
        name = cache.key("fit", lab, values, listed, prepared.truth)
        cached, entry = cache.holds("stages", name), cache.stored("stages", name, make)
        arrays = entry.arrays()
        predictions = {name: Prediction(*(arrays.get(f"{name}.{part}") for part in PARTS)) for name in splits}  # type: ignore[arg-type]
        return Fit(predictions, entry.facts | {"noise_changed": prepared.changed}, cached, values)

    def predict(self, system: System, items: Items) -> Prediction:
        """The system's prediction, checked and otherwise untouched."""
        with self.running():
            schema, result = self.dataset.info.schema, system.predict(items)
        prediction = result if isinstance(result, Prediction) else Prediction(result)
        if isinstance(values := prediction.probabilities, np.ndarray) and values.dtype.kind == "f":
            if not np.isfinite(values).all():
                raise Diverged(f"{self.title} predicted a probability that is NaN or infinite.")
            if values.ndim == 2 and schema.shape[0] == 1:
                prediction = replace(prediction, probabilities=values[:, None])
        check_prediction(prediction, items, schema, f"The prediction of {self.title}")
        return prediction


def experiments(plan: Plan, task: Task, *, with_suite: bool = True) -> list[Experiment]:
    """One for each of the task's sets. A system that uses `suite` also gets the other sets of the same shape."""
    suite: Sequence[Dataset] = ()
    if with_suite and "suite" in plan.uses:
        whole = len(task.sets) == len(task.members)
        suite = (task if whole else plan.options.load_task(task.source["source"].rpartition("/")[0])).sets

    def others(info: SetInfo) -> list[Dataset]:
        return [each for each in suite if each.info.name != info.name and each.info.schema.shape == info.schema.shape]

    return [Experiment(plan, dataset, others(dataset.info), task.version) for dataset in task.sets]


def _read_only(data: TrainingData) -> TrainingData:
    """A system that wrote into its labels would change them for later trials, and for scoring."""
    for split in (data.train, data.dev, *data.suite):
        for array in (split.soft, split.hard, split.labels, split.votes.item, split.votes.annotator, split.votes.label):
            array.flags.writeable = False
    return data
