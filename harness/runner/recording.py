"""From a plan to a submission: run the experiment on each set, and record how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness import cache
from harness.data.language import guess_language
from harness.data.task import Dataset, Task
from harness.declaring import changed, declarations
from harness.errors import HarnessError
from harness.names import fold
from harness.nn.own_model import OWN_MODEL
from harness.opened_files import is_local
from harness.plugin.registry import built_in, is_built_in
from harness.plugin.system import summary
from harness.progress import note
from harness.results import manifest
from harness.results import submission as stored
from harness.results.board_setting import setting_of
from harness.results.predictions import Predictions
from harness.results.scores import items_of
from harness.results.submission import Submission
from harness.runner.experiment import Experiment, Fit, experiments
from harness.runner.fingerprints import relative, system_files, versions
from harness.runner.plan import Plan
from harness.runner.side_by_side import repeat, run_repeats
from harness.systems import TRUSTED_CONTROL


@dataclass(frozen=True)
class SetRun:
    """One set's final fits."""

    dataset: Dataset
    fits: list[Fit]
    record: manifest.SetRecord
    own_model: bool
    """Whether the system ran a pretrained model beside the profile's, declared or not."""


def run_sets(plan: Plan, task: Task, splits: Sequence[str]) -> tuple[list[SetRun], bool]:
    """Tune and fit on each of the task's sets, and say whether the cache held it all.

    A refusal or a failed download comes before any work.
    """
    all_sets = experiments(plan, task)
    for experiment in all_sets:
        experiment.ledger(plan.options.again)
        experiment.check()
    cache.trim()
    cached = run_repeats(all_sets, splits)
    return [_run_set(experiment, splits) for experiment in all_sets], len(cached) == len(all_sets) * plan.seeds


def _run_set(experiment: Experiment, splits: Sequence[str]) -> SetRun:
    plan, dataset = experiment.plan, experiment.dataset
    with cache.billed("run") as bill:
        fits = [repeat(experiment, seed, splits) for seed in range(plan.seeds)]
    own_model = bill.models.pop(OWN_MODEL, None) is not None
    used = [encoder for encoder in experiment.equipment.encoders if encoder.name in bill.models]
    texts = [dataset.train.items, *(items_of(dataset, split) for split in splits)]
    hardware = plan.hardware
    record = manifest.SetRecord(
        hashes=dataset.hashes,
        code=plan.code,
        source=source_of(plan),
        files=experiment.ledger_files(),
        info=info_of(dataset),
        encoders=[manifest.EncoderRecord(name=name, revision=revision) for name, revision in bill.models.items()],
        parameters=fits[0].parameters,
        trials=[manifest.TrialRecord(seed=seed, **trial) for seed, fit in enumerate(fits) for trial in fit.trials],
        seeds=[_seed_record(seed, fit, plan) for seed, fit in enumerate(fits)],
        seconds=round(sum(seconds for name, seconds in bill.seconds.items() if name != "run"), 1),
        truncated=max((sum(map(encoder.truncated, texts)) for encoder in used), default=0),
        versions=versions(),
        hardware=manifest.HardwareRecord(
            cpu=hardware.cpu, threads=hardware.threads, device=hardware.description, precision=hardware.precision
        ),
    )
    for message in fits[0].facts["notes"]:
        note(f"{experiment.title}: {message}")
    return SetRun(dataset, fits, record, own_model)


def _seed_record(seed: int, fit: Fit, plan: Plan) -> manifest.SeedRecord:
    return manifest.SeedRecord(
        seed=seed,
        parameters={name: fit.parameters[name] for name in plan.space},
        trust={name: round(value, 4) for name, value in fit.facts["trust"].items()},
        **{name: fit.facts[name] for name in ("noise_changed", "findings", "epochs")},
    )


def source_of(plan: Plan) -> str | None:
    """Where a plugin comes from, which tells it from another of the same name."""
    if is_built_in(plan.system):
        return None
    path = next((path.resolve() for path in system_files(plan.system)), None)
    return relative(path, plan.out.resolve()) if path and is_local(path) else plan.system.__module__


def info_of(dataset: Dataset) -> dict[str, Any]:
    return {"language": dataset.info.language, "metric": dataset.info.metric, "max_tokens": dataset.info.max_tokens}


def setting(plan: Plan, task: Task) -> manifest.Setting:
    declared, info = declarations(plan.options), task.sets[0].info
    chosen = {name: value for name, value in changed(plan.options).items() if declared[name].board}
    chosen |= {"profile": plan.profile.name, "profile_version": plan.profile.version, "noise": plan.noise}
    chosen["protocol"] = manifest.PROTOCOL
    if not plan.noise and not any(dataset.has_noisy_dev for dataset in task.sets):
        chosen.pop("dev", None)  # both rules give the same dev labels
    chosen["encoders"] = [checkpoint.label for checkpoint in plan.encoders]
    # The language picks the encoders, and a task's identity does not cover it.
    stated = "language" in task.source.get("reading", {})
    if stated and (info.language == "en") != (guess_language(task.sets[0].train.items) == "en"):
        chosen["language"] = info.language
    return setting_of(task, plan.out, **chosen)


def outline(plan: Plan, task: Task) -> manifest.Manifest:
    """As much of the manifest as is known before the run."""
    source = source_of(plan)
    sets = {
        each.dataset.info.name: manifest.SetRecord(code=plan.code, source=source, info=info_of(each.dataset))
        for each in experiments(plan, task, with_suite=False)
    }
    return manifest.Manifest(setting=setting(plan, task), entry=entry(plan), sets=sets)


def check_place(plan: Plan, task: Task) -> None:
    """Refuse a run that would replace the entry of another plugin. One that was edited or moved is the same plugin."""
    path, source = stored.folder(outline(plan, task), plan.out), source_of(plan)
    try:
        records = stored.read_manifest(path).sets.values()
    except HarnessError:
        return
    others = [each.source for each in records if each.source not in (None, source) and each.code != plan.code]
    if others and not plan.options.replace:
        raise HarnessError(
            f"{path} is the entry of another plugin named {plan.system.name}, from {others[0]}. "
            "Give yours another `name`, or add --replace."
        )


def entry(plan: Plan, own_model: bool = False) -> manifest.Entry:
    controls = [plan.system.control, *([TRUSTED_CONTROL] if "trusted" in plan.uses else [])]
    tunable = any(parameter.searched for parameter in plan.parameters.values())
    return manifest.Entry(
        system=plan.system.name,
        description=summary(plan.system)[:2000],
        bibtex=plan.system.bibtex,
        plugin=bool(built_in(plan.system.name)) and not is_built_in(plan.system),
        uses=sorted({*plan.uses, OWN_MODEL} if own_model else plan.uses),
        controls=[name for name in controls if fold(name) != fold(plan.system.name) or not is_built_in(plan.system)],
        overrides=plan.overrides,
        trials=plan.trials if plan.space else 0,
        seeds=plan.seeds,
        regular_budget=plan.seeds == plan.profile.seeds and (plan.trials == plan.profile.trials or not tunable),
    )


def submission(plan: Plan, task: Task, outcomes: Sequence[SetRun]) -> Submission:
    def predictions(outcome: SetRun, split: str) -> Predictions:
        by_seed = {seed: fit.predictions[split] for seed, fit in enumerate(outcome.fits)}
        return Predictions.of(items_of(outcome.dataset, split), by_seed)

    named = {outcome.dataset.info.name: outcome for outcome in outcomes}
    records = {name: outcome.record for name, outcome in named.items()}
    entered = entry(plan, any(outcome.own_model for outcome in outcomes))
    return Submission(
        manifest.Manifest(setting=setting(plan, task), entry=entered, sets=records),
        {name: {split: predictions(each, split) for split in each.fits[0].predictions} for name, each in named.items()},
        {name: {seed: fit.facts["ids"] for seed, fit in enumerate(each.fits)} for name, each in named.items()},
    )
