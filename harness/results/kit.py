"""An organiser's kit: a public part for participants, and a private part with the labels that they must not have."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.anonymising import anonymous
from harness.data.catalog import builtin_paths
from harness.data.export import export_task
from harness.data.labels import Prediction
from harness.data.loading import load_task
from harness.data.lookup import resolve
from harness.data.splitting import with_private_dev
from harness.data.task import Task
from harness.errors import HarnessError
from harness.files import atomic, write_text
from harness.names import match
from harness.progress import note
from harness.results.codabench.bundle import write_bundle
from harness.results.instructions import COUNTS, instructions
from harness.results.manifest import slug
from harness.results.prediction_table import table_rows
from harness.results.scores import gold_of, items_of
from harness.results.spreadsheet import csv_lines, csv_text


def kit(
    task: Any,
    folder: str | Path,
    *,
    max_entries: int | None = None,
    counts: str | None = None,
    codabench: bool = False,
    **loading: Any,
) -> tuple[Path, Path]:
    """Do what `harness kit` does: write a shared task's public and private parts, and return their folders.

    `task` and `loading` are as for `load_task`. A team may make `max_entries` entries, of which `all`, the `last` or
    the `best` counts. With `codabench`, the private part also gets `codabench.zip`, a bundle to upload there.
    """
    # A stratified cut takes each class's lowest text hashes, so a test item's hash could tell its class.
    loaded = load_task(task, stratify=isinstance(task, str | Path) and resolve(task).builtin, **loading)
    if loaded is task and any(dataset.cut for dataset in task.sets) and not _is_built_in(task):
        raise HarnessError(
            f"The splits of {task.name} were cut by class, which would give some test labels away. "
            "Give `kit` the file or the frame, in place of the loaded task."
        )
    for line in loaded.notes:
        note(line)
    rule: Any = match(counts, COUNTS, "--counts") if counts else loaded.counts
    ruled = replace(loaded, max_entries=max_entries or loaded.max_entries, counts=rule)
    return write_kit(ruled, Path(folder), codabench)


def _is_built_in(task: Task) -> bool:
    return task.source["source"].partition("/")[0] in builtin_paths()


def write_kit(task: Task, folder: Path, codabench: bool = False) -> tuple[Path, Path]:
    """Write `folder/public`, with a folder for each phase if there are any, and `folder/private`."""
    public, private = folder / "public", folder / "private"
    for part in (public, private):
        if part.exists():
            raise HarnessError(f"{part} exists. Remove it, or name another folder.")
    for dataset in task.sets:
        gold_of(dataset, "test")
    if any((phase.split, phase.labels) == ("dev", "private") for phase in task.phases):
        task = replace(task, sets=tuple(each if each.practice else with_private_dev(each) for each in task.sets))
    if _is_built_in(task):
        ids = [(each.info.name, name, name) for each in task.sets for name in each.test_items.ids]
    else:
        task, ids = anonymous(task)
    with atomic(public) as shown, atomic(private) as hidden:
        _export(task, hidden, test_labels=True)
        write_text(hidden / "ids.csv", csv_lines([("set", "id", "original id"), *ids]))
        write_text(hidden / ".gitignore", "*\n")
        parts = {phase: shown / slug(phase.name) if phase else shown for phase in task.phases or [None]}
        for phase, part in parts.items():
            view = task.in_phase(phase)
            _export(view, part, test_labels=bool(phase and phase.labels == "public"))
            write_text(part / "baseline.csv", csv_text(_baseline(view)))
            write_text(part / "README.md", instructions(task, phase))
        if codabench:
            write_bundle(task, list(parts.values()), hidden)
    return public, private


def _export(task: Task, folder: Path, test_labels: bool) -> None:
    home, names = Path(task.source["source"]).parent, tuple(Path(name).name for name in task.extra_metrics)
    export_task(replace(task, extra_metrics=names), folder, test_labels=test_labels)
    for name in task.extra_metrics:
        (home / name).copy_into(folder)


def _baseline(task: Task) -> Iterator[dict[str, object]]:
    """The mean train distribution for every item."""
    for dataset in task.sets:
        mean = dataset.train.soft.mean(0, np.float64)
        mean = (mean / mean.sum(-1, keepdims=True)).round(6)
        for split in ("test",) if task.phases else ("dev", "test"):
            where = {"set": dataset.info.name} if len(task.sets) > 1 else {}
            where |= {} if task.phases else {"split": split}
            ids = items_of(dataset, split).ids
            prediction = Prediction(np.broadcast_to(mean, (len(ids), *mean.shape)))
            yield from ({**where, **row} for row in table_rows(dataset.info, ids, prediction))
