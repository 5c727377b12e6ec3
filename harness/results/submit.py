"""Entering outside predictions on a board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from harness.data.definition import Moment, Phase
from harness.data.task import Task
from harness.errors import Faults, HarnessError
from harness.names import match
from harness.results import submission as stored
from harness.results.board_setting import setting_of
from harness.results.instructions import utc
from harness.results.intake import check_outside, take_in, with_entry
from harness.results.manifest import Entry, Manifest, slug
from harness.results.outside_files import splits_of
from harness.results.predictions import Predictions
from harness.results.receipts import Receipts, now
from harness.results.submission import Submission

MARKS = ("trusted", "annotators", "suite", "own model")


@dataclass
class EntryReport:
    """What became of one file or folder that was sent."""

    sent: str
    """Its path."""
    faults: Faults = field(default_factory=Faults)
    """Every reason for refusing it; none if it is in order."""
    team: str | None = None
    """Whose it is."""
    outcome: str = "refused"
    """In a few words, such as `entered in practice as first-try`. It never holds a score that is hidden."""


def moment(given: str | datetime | None, where: str = "--received") -> datetime:
    """When an entry came: now, unless a time is given."""
    if given is None:
        return now()
    try:
        time = TypeAdapter(Moment).validate_python(datetime.fromisoformat(str(given).replace(" UTC", "Z")))
    except (ValueError, OverflowError) as error:
        raise HarnessError(
            f"{where}: {str(given)[:50]!r} is no time with a zone. Write it as 2027-01-31T12:00Z."
        ) from error
    if time > now():
        raise HarnessError(f"{where}: {utc(time)} lies in the future. Check the date and the zone.")
    return time


def phase_at(task: Task, time: datetime, name: str | None = None) -> Phase | None:
    """The named phase, or else the last that had opened by then. An entry is late if that one had closed."""
    if name or not task.phases:
        return task.phase(name)
    return next((phase for phase in reversed(task.phases) if phase.opens <= time), task.phases[0])


def as_outside(
    received: Submission,
    task: Task,
    out: Path,
    *,
    name: str,
    team: str | None,
    board: dict[str, Any],
    split: str | None,
    description: str = "",
    uses: Sequence[str] = (),
    time: datetime | None = None,
) -> Submission:
    """The received predictions as an entry. Its name, team, marks and time are the taker's word, not the sender's."""
    given, split = received.manifest, split or splits_of(received)[-1]
    try:
        entry = Entry(
            system=" ".join(name.split()),
            description=description or given.entry.description,
            team=" ".join((team or "").split()) or None,
            uses=sorted({match(mark, MARKS, "--uses") for mark in uses}),
            outside=True,
            received=time or now(),
            trials=given.entry.trials,
            seeds=min(len(own[split].seeds) for own in received.predictions.values()),
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise HarnessError(f"--{str(fault['loc'][0]).replace('system', 'name')}: {fault['msg']}.") from error
    if task.phases and task.source.get("metric"):
        raise HarnessError(f"An entry to {task.name} is ranked by the task's own metric. Leave --metric out.")
    conditions = {} if task.phases else given.setting.model_dump(include={"noise", "dev", "options"})
    setting = setting_of(task, out, split=split, **conditions, **board)
    manifest = Manifest(setting=setting, entry=entry, sets={name: given.sets[name] for name in received.predictions})
    check_outside(manifest, task)
    if task.phases:
        return Submission(manifest, {name: {split: own[split]} for name, own in received.predictions.items()})
    return Submission(manifest, received.predictions, received.findings)


def entries_left(manifest: Manifest, task: Task, receipts: Receipts) -> float:
    """How many more such entries its team may make. Late ones are only listed, so they have no limit."""
    phase = task.phase(manifest.setting.phase)
    limit, own = task.rules(phase)[0], receipts.of_team(manifest)
    if not limit or (phase and phase.is_over(manifest.entry.received)):
        return math.inf
    return max(0, limit - max((each.number for each in own if not (phase and phase.is_over(each.received))), default=0))


def check_limit(manifest: Manifest, task: Task, receipts: Receipts) -> None:
    if not entries_left(manifest, task, receipts):
        limit, allowing = task.rules(task.phase(manifest.setting.phase))[0], manifest.setting.phase or task.name
        raise HarnessError(f"{manifest.entry.team} has made all {limit} entries that {allowing} allows.")


def enter(submission: Submission, task: Task, out: Path, *, replace: bool = False) -> Path:
    """Save an entry, within its team's limit. Other predictions under the same name are replaced only if asked."""
    manifest, path = submission.manifest, stored.folder(submission.manifest, out)
    with stored.lock(out):
        receipts, former = take_in(out, slug(manifest.setting.page)), None
        if path.exists():
            try:
                former = stored.load(path)
            except HarnessError:
                if not replace:
                    raise
        receipt, new, old = receipts.of(path), submission.predictions, former.predictions if former else {}
        differs = not all(_same(old[name], new[name]) for name in old.keys() & new.keys())
        adds = bool(old and new.keys() - old.keys())
        if task.phases and (differs or adds):
            raise HarnessError(
                f"{path} holds other predictions, and an entry to a phase is final. Choose another --name."
            )
        if not replace and (differs or (adds and not manifest.entry.team)):
            raise HarnessError(
                f"{path} holds other predictions. Choose another --name, say whose these are with --team, or, if that "
                "entry is yours, add --replace, which keeps its other sets."
            )
        if former and receipt and not differs:
            manifest = with_entry(manifest, number=receipt.number, received=receipt.received)
        else:
            check_limit(manifest, task, receipts)
            manifest = with_entry(manifest, number=receipts.next_number(manifest))
        # Someone without the labels only prepares a folder to send. Whoever has them takes it in.
        takes_in = all(dataset.test for dataset in task.sets) or not manifest.entry.team
        return stored.save(Submission(manifest, new, submission.findings), out, receipts=receipts, vouch=takes_in)


def holds(path: Path, submission: Submission) -> bool:
    """Whether the entry at `path` has these very predictions."""
    old, new = stored.load(path).predictions, submission.predictions
    return old.keys() == new.keys() and all(_same(old[name], new[name]) for name in new)


def _same(old: dict[str, Predictions], new: dict[str, Predictions]) -> bool:
    def outline(splits: dict[str, Predictions]) -> dict[str, tuple[list[str], list[int]]]:
        return {split: (each.ids, sorted(each.seeds)) for split, each in splits.items()}

    return outline(old) == outline(new) and all(
        np.array_equal(getattr(prediction, part), getattr(new[split].seeds[seed], part))
        for split in old
        for seed, prediction in old[split].seeds.items()
        for part in ("probabilities", "hard_labels", "annotator_labels")
    )
