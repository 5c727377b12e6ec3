"""Predictions in any form that Harness takes, as one checked submission."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.catalog import builtin_paths
from harness.data.definition import reading_keys
from harness.data.items import Items
from harness.data.loading import load_task
from harness.data.table.formats import open_tables
from harness.data.table.reading import Reading
from harness.data.task import Dataset, Task
from harness.errors import Faults, HarnessError
from harness.names import fold
from harness.progress import note
from harness.results import lewidi_files
from harness.results.archive import in_memory, read_files
from harness.results.board_setting import as_recorded, load_for, reading_for, setting_of
from harness.results.manifest import Entry, Manifest, SetRecord
from harness.results.prediction_table import read_table
from harness.results.predictions import Predictions, check_prediction
from harness.results.scores import Scores, checked, items_of, score_submission
from harness.results.submission import MANIFEST, Submission, from_files

if TYPE_CHECKING:
    from pandas import DataFrame

    type Source = str | Path | DataFrame | Task

BySet = dict[str, dict[str, Predictions]]
HowToRead = Reading | Mapping[str, Any] | None


def score(
    path: str | Path,
    task: Source | None = None,
    split: str | None = None,
    *,
    phase: str | None = None,
    metric: str | None = None,
    reading: HowToRead = None,
) -> Scores:
    """Each set's metrics, averaged over seeds, for a submission, a table of predictions or LeWiDi's files.

    Without `split`, test is scored if there are predictions and labels for it, and otherwise dev. With a
    competition's `phase`, that phase's items take the place of test.
    """
    if phase:
        if task is None:
            raise HarnessError(f"Say which task has the phase {phase}, with --task.")
        loaded = load_task(task, metric=metric, reading=reading)
        task = loaded.in_phase(loaded.phase(phase))
    return visible_scores(*receive(Path(path), task, split, metric=metric, reading=reading), split, str(path))


def visible_scores(submission: Submission, task: Task, split: str | None, where: str) -> Scores:
    """The scores on `split`, or without it on the last split that has both predictions and labels."""
    splits = splits_of(submission)
    if not split and "test" in splits and any(dataset.test is None for dataset in task.sets):
        note("The test predictions are in order. Their labels are private, so only dev can be scored.")
        splits.remove("test")
    elif not split and splits == ["dev"]:
        note("These are dev scores.")
    return score_submission(submission, task, split or splits[-1], where) if split or splits else {}


def splits_of(submission: Submission) -> list[str]:
    """Which of dev and test every set has predictions for."""
    return [split for split in ("dev", "test") if all(split in own for own in submission.predictions.values())]


def receive(
    path: Path, source: Source | None, split: str | None, *, metric: str | None = None, reading: HowToRead = None
) -> tuple[Submission, Task]:
    """The predictions at `path` for the task's sets, checked against its items, and the task."""
    if split not in (None, "dev", "test"):
        raise HarnessError(f"--split {split}: choose dev or test.")
    files = read_files(path)
    ours = from_files(files, path) if MANIFEST in files else None
    task = _task(path, source, ours, metric, reading)
    if ours is None:
        predictions = _official(files, path, task, split) or _tables(files, path, task, split)
        sets = dict.fromkeys(predictions, SetRecord())
        entry = Entry(system="outside", outside=True)
        ours = Submission(Manifest(setting=setting_of(task, Path()), entry=entry, sets=sets), predictions)
    task = as_recorded(ours.manifest.setting, task, str(path))
    task = task.in_phase(next((each for each in task.phases if each.name == ours.manifest.setting.phase), None))
    covered = {dataset.info.name for dataset in task.sets} & ours.predictions.keys()
    if covered:
        others = set(task.members) - covered
        ours = replace(ours, predictions={name: own for name, own in ours.predictions.items() if name not in others})
    if not splits_of(ours):
        raise HarnessError(f"{path} has dev predictions for some sets and test for others. Choose with --split.")
    faults = Faults()
    for each in sorted({*splits_of(ours), *filter(None, [split])}):
        with faults.noted():
            list(checked(ours, task, each, str(path)))
    faults.refuse()
    if missing := [dataset.info.name for dataset in task.sets if dataset.info.name not in covered]:
        note(f"{path} has no predictions for {', '.join(missing)}.")
    return ours, task


def _task(path: Path, source: Source | None, ours: Submission | None, metric: str | None, reading: HowToRead) -> Task:
    if isinstance(source, Task):
        return source
    if ours is None:
        if source is None:
            raise HarnessError(f"Say which task {path} is for, with --task.")
        return load_task(source, metric=metric, reading=reading)
    setting = ours.manifest.setting
    if source is None:
        # A file named by a manifest is not opened on the manifest's word: a task's definition may name code.
        if setting.source not in builtin_paths():
            raise HarnessError(f"{path} is not for a built-in task. Give the task's file with --task.")
        source = setting.source
    return load_for(setting, source, metric, reading_for(setting, source) | reading_keys(reading))


def _which_split(sets: Mapping[str, Dataset], fits: Callable[[str, Items], float], path: Path) -> str:
    """The split that files which do not say so fit better."""
    dev, test = (sum(fits(name, items_of(each, split)) for name, each in sets.items()) for split in ("dev", "test"))
    if dev == test > 0:
        note(f"{path} fits dev and test alike, and is taken for test. If it is for dev, add --split dev.")
    return "dev" if dev > test else "test"


def _official(files: Mapping[str, bytes], path: Path, task: Task, split: str | None) -> BySet:
    datasets = {fold(dataset.info.name): dataset for dataset in task.sets}
    found = lewidi_files.official_files(files, str(path))
    mine = {key: kinds for key, kinds in found.items() if key[0] in datasets and split in (None, key[1] or split)}
    if found and not mine:
        names = ", ".join(Path(file.name).name for kinds in found.values() for file in kinds.values())
        raise HarnessError(f"{path} holds {names}: none is for this task and split. Check --task and --split.")
    unnamed = {member: lewidi_files.read_2023(kinds["results"]) for (member, own), kinds in mine.items() if not own}
    if unnamed and not split:
        sets = {member: datasets[member] for member in unnamed}
        split = _which_split(sets, lambda member, items: len(unnamed[member].probabilities) == len(items), path)
    predictions: BySet = {}
    for (member, own), kinds in mine.items():
        info, own = datasets[member].info, own or str(split)
        items, where = items_of(datasets[member], own), " and ".join(file.name for file in kinds.values())
        if member not in unnamed:
            read = lewidi_files.read_2025(kinds, items, info.schema)
        elif (rows := len(unnamed[member].probabilities)) != len(items):
            raise HarnessError(f"{where} has {rows} rows, but {own} has {len(items)} items. Give one row for each.")
        else:
            numbers = [f"{name} (row {row})" for row, name in enumerate(items.ids, 1)]
            check_prediction(unnamed[member], Items.of(items.texts, ids=numbers), info.schema, where)
            read = Predictions.of(items, {0: unnamed[member]})
        predictions.setdefault(info.name, {})[own] = read.aligned(items, info.schema, where)
    return predictions


def _tables(files: Mapping[str, bytes], path: Path, task: Task, split: str | None) -> BySet:
    if len(files) != 1:
        raise HarnessError(
            f"{path} holds no {MANIFEST}, none of LeWiDi's files, and {len(files)} tables instead of one. "
            "Give a submission, LeWiDi's files under their official names, or one table of predictions."
        )
    ((name, content),) = files.items()
    where = str(path if path.name == name else path / name)
    datasets = {dataset.info.name: dataset for dataset in task.sets}
    (table,) = open_tables(in_memory(where, content), Reading())
    predictions = read_table(table, task, split, faults := Faults())
    if unsaid := {name: set(own[""].ids) for name, own in predictions.items() if "" in own}:
        split = split or _which_split(
            {name: datasets[name] for name in unsaid},
            lambda name, items: len(unsaid[name] & set(items.ids)) / len(unsaid[name] | set(items.ids)),
            path,
        )
    lined_up: BySet = {name: {} for name in predictions}
    for name, own in predictions.items():
        for side, read in own.items():
            dataset, side = datasets[name], side or str(split)
            part = f"{where}, {name} {side}" if len(datasets) > 1 or len(own) > 1 else where
            with faults.noted():
                lined_up[name][side] = read.aligned(items_of(dataset, side), dataset.info.schema, part)
    faults.refuse()
    return lined_up
