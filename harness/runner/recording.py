"""From a plan to a submission: run the experiment on each set, and record how it went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import cache
from harness.data.task import Dataset, Task
from harness.plugin.system import summary
from harness.progress import bar, console, note
from harness.results import manifest
from harness.results.board_setting import setting_of
from harness.results.predictions import Predictions
from harness.results.scores import items_of
from harness.results.submission import Submission
from harness.runner.experiment import Experiment, Fit, Plan
from harness.runner.fingerprints import versions


@dataclass(frozen=True)
class SetRun:
    """One set's final fits."""

    dataset: Dataset
    fits: list[Fit]
    record: manifest.SetRecord


def experiments(plan: Plan, task: Task, suite: Sequence[Dataset]) -> Iterator[Experiment]:
    for dataset in task.sets:
        info = dataset.info
        others = [each for each in suite if each.info.name != info.name and each.info.schema.shape == info.schema.shape]
        yield Experiment(plan, dataset, others, task.version)


def run_sets(plan: Plan, task: Task, splits: Sequence[str], suite: Sequence[Dataset]) -> list[SetRun]:
    """Tune and fit on each of the task's sets. A refusal or a failed download comes before any of that."""
    for experiment in experiments(plan, task, suite):
        experiment.check()
    cache.trim()
    return [_run_set(experiment, splits) for experiment in experiments(plan, task, suite)]


def _run_set(experiment: Experiment, splits: Sequence[str]) -> SetRun:
    plan, dataset, fits = experiment.plan, experiment.dataset, []
    if not console.is_interactive and plan.space:  # a log gets no bars
        note(f"Running {experiment.title}.")
    with cache.billed("run") as bill:
        values, trials = experiment.tune()
        with bar(f"Fitting {experiment.title}", plan.seeds) as advance:
            for seed in range(plan.seeds):
                fits.append(experiment.fit(values, seed, splits))
                advance(1)
    used = [encoder for encoder in experiment.equipment.encoders if encoder.name in bill.models]
    texts = [dataset.train.items, *(items_of(dataset, split) for split in splits)]
    hardware = plan.hardware
    record = manifest.SetRecord(
        hashes=dataset.hashes,
        code=plan.code,
        encoders=[manifest.EncoderRecord(name=name, revision=revision) for name, revision in bill.models.items()],
        parameters=values,
        trials=[manifest.TrialRecord(**trial) for trial in trials],
        seeds=[_seed_record(seed, fit.facts) for seed, fit in enumerate(fits)],
        seconds=round(sum(seconds for name, seconds in bill.seconds.items() if name != "run"), 1),
        truncated=max((sum(map(encoder.truncated, texts)) for encoder in used), default=0),
        versions=versions(),
        hardware=manifest.HardwareRecord(
            cpu=hardware.cpu, threads=hardware.threads, device=hardware.description, precision=hardware.precision
        ),
    )
    if fits[0].facts["findings"].get("continuation") == 0:
        note(f"{experiment.title}: no generator speaks this language, so a second substitution took its place.")
    return SetRun(dataset, fits, record)


def _seed_record(seed: int, facts: dict[str, Any]) -> manifest.SeedRecord:
    trust = {name: round(value, 4) for name, value in facts["trust"].items()}
    return manifest.SeedRecord(seed=seed, noise_changed=facts["noise_changed"], findings=facts["findings"], trust=trust)


def setting(plan: Plan, task: Task, out: Path) -> manifest.Setting:
    encoders = [checkpoint.label for checkpoint in plan.encoders]
    return setting_of(task, out, noise=plan.noise, dev=plan.dev, profile=plan.profile.name, encoders=encoders)


def entry(plan: Plan) -> manifest.Entry:
    tunable = any(parameter.searched for parameter in plan.parameters.values())
    return manifest.Entry(
        system=plan.system.name,
        description=summary(plan.system)[:2000],
        uses=list(plan.uses),
        overrides=plan.overrides,
        trials=plan.trials if plan.space else 0,
        seeds=plan.seeds,
        regular_budget=plan.seeds == plan.profile.seeds and (plan.trials == plan.profile.trials or not tunable),
    )


def submission(plan: Plan, task: Task, outcomes: Sequence[SetRun], out: Path) -> Submission:
    def predictions(outcome: SetRun, split: str) -> Predictions:
        by_seed = {seed: fit.predictions[split] for seed, fit in enumerate(outcome.fits)}
        return Predictions.of(items_of(outcome.dataset, split), by_seed)

    named = {outcome.dataset.info.name: outcome for outcome in outcomes}
    records = {name: outcome.record for name, outcome in named.items()}
    return Submission(
        manifest.Manifest(setting=setting(plan, task, out), entry=entry(plan), sets=records),
        {name: {split: predictions(each, split) for split in each.fits[0].predictions} for name, each in named.items()},
        {name: {seed: fit.facts["ids"] for seed, fit in enumerate(each.fits)} for name, each in named.items()},
    )
