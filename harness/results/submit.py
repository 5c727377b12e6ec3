"""Entering outside predictions on a board, and exporting a submission as LeWiDi's `res.zip`."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from harness.data.task import Task
from harness.errors import HarnessError
from harness.files import atomic
from harness.results import submission as stored
from harness.results.board_setting import setting_of
from harness.results.lewidi_files import write_official
from harness.results.manifest import Entry, Manifest, slug
from harness.results.outside_files import receive, splits_of
from harness.results.predictions import Predictions
from harness.results.scores import checked, items_of
from harness.results.submission import Submission


def as_outside(
    received: Submission,
    task: Task,
    out: Path,
    *,
    name: str,
    team: str | None,
    description: str,
    board: dict[str, Any],
    split: str | None,
) -> Submission:
    """The received predictions under the name that they are entered with."""
    given, split = received.manifest, split or splits_of(received)[-1]
    team = " ".join((team or "").split()) or given.entry.team
    if not team and (task.max_entries or task.counts != "all"):
        raise HarnessError(f"{task.name} has rules for each team's entries. Say whose this is with --team.")
    try:
        entry = Entry(
            system=" ".join(name.split()),
            description=description or given.entry.description,
            team=team,
            uses=given.entry.uses,
            outside=True,
            trials=given.entry.trials,
            seeds=min(len(own[split].seeds) for own in received.predictions.values()),
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise HarnessError(f"--{str(fault['loc'][0]).replace('system', 'name')}: {fault['msg']}.") from error
    setting = setting_of(
        task, out, split=split, **given.setting.model_dump(include={"noise", "dev", "options"}), **board
    )
    manifest = Manifest(setting=setting, entry=entry, sets={name: given.sets[name] for name in received.predictions})
    return Submission(manifest, received.predictions, received.findings)


def enter(submission: Submission, task: Task, out: Path, *, replace: bool = False) -> Path:
    """Save an entry, within its team's limit. Other predictions under the same name are replaced only if asked."""
    manifest, path = submission.manifest, stored.folder(submission.manifest, out)
    with stored.lock(out):
        number, former = 0, None
        if path.exists():
            try:
                former = stored.load(path)
            except HarnessError:
                if not replace:
                    raise
        if former:
            shared = former.predictions.keys() & submission.predictions.keys()
            if all(_same(former.predictions[name], submission.predictions[name]) for name in shared):
                number = former.manifest.entry.number
            elif not replace:
                raise HarnessError(f"{path} holds other predictions. Choose another --name, or add --replace.")
        if manifest.entry.team and not number:
            number = 1 + _entries_so_far(manifest, out)
            if task.max_entries and number > task.max_entries:
                raise HarnessError(
                    f"{manifest.entry.team} has made all {task.max_entries} entries that {task.name} allows."
                )
        numbered = manifest.model_copy(update={"entry": manifest.entry.model_copy(update={"number": number})})
        return stored.save(Submission(numbered, submission.predictions, submission.findings), out)


def _same(old: dict[str, Predictions], new: dict[str, Predictions]) -> bool:
    def outline(splits: dict[str, Predictions]) -> dict[str, tuple[list[str], list[int]]]:
        return {split: (each.ids, sorted(each.seeds)) for split, each in splits.items()}

    return outline(old) == outline(new) and all(
        np.array_equal(getattr(prediction, part), getattr(new[split].seeds[seed], part))
        for split in old
        for seed, prediction in old[split].seeds.items()
        for part in ("probabilities", "hard_labels", "annotator_labels")
    )


def _entries_so_far(manifest: Manifest, out: Path) -> int:
    """The team's highest number on any of the task's boards of this split, so that a replaced entry still counts."""
    numbers = [0]
    for path in (out / "submissions" / slug(manifest.setting.page)).glob("*/*"):
        with suppress(HarnessError):
            other = stored.read_manifest(path)
            same_team = slug(other.entry.team or "") == slug(manifest.entry.team or "")
            if same_team and other.setting.split == manifest.setting.split:
                numbers.append(other.entry.number)
    return max(numbers)


def export(
    path: str | Path,
    task: Any = None,
    to: str | Path = "res.zip",
    *,
    split: str | None = None,
    seed: int | None = None,
    replace: bool = False,
) -> None:
    """Do what `harness export` does: write one seed of the predictions at `path` as LeWiDi's official zip, `to`."""
    (submission, task), to = receive(Path(path), task, split), Path(to)
    split, packed = split or splits_of(submission)[-1], io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for dataset, predictions in checked(submission, task, split, "The submission"):
            by_seed = dict(zip(submission.predictions[dataset.info.name][split].seeds, predictions, strict=True))
            if seed is not None and seed not in by_seed:
                raise HarnessError(f"--seed {seed}: choose from {', '.join(map(str, by_seed))}.")
            prediction = by_seed[min(by_seed) if seed is None else seed]
            for name, text in write_official(task, dataset, split, items_of(dataset, split), prediction).items():
                info = zipfile.ZipInfo(name)
                info.external_attr = 0o644 << 16
                archive.writestr(info, text, zipfile.ZIP_DEFLATED)
    if to.is_dir() or (to.exists() and not replace and to.read_bytes() != packed.getvalue()):
        raise HarnessError(f"{to} exists. Name another file with --to, or add --replace.")
    with atomic(to) as scratch:
        scratch.write_bytes(packed.getvalue())
