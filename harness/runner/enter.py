"""`harness submit` and `harness accept`: predictions made elsewhere join a board."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from harness.boards.leaderboard import page_of, update_board
from harness.data.loading import load_task
from harness.data.task import Task
from harness.errors import HarnessError
from harness.progress import note
from harness.results import submission as stored
from harness.results.inbox import Sent, read_inbox
from harness.results.instructions import utc
from harness.results.intake import is_reserved, take_in, with_entry
from harness.results.manifest import PROTOCOL, slug
from harness.results.outside_files import receive, visible_scores
from harness.results.submission import Submission
from harness.results.submit import EntryReport, as_outside, enter, entries_left, holds, moment, phase_at
from harness.runner.profiles import load_profile
from harness.runner.run import Result


def submit(
    path: str | Path,
    task: Any,
    name: str,
    *,
    team: str | None = None,
    description: str = "",
    uses: Sequence[str] = (),
    received: str | datetime | None = None,
    phase: str | None = None,
    split: str | None = None,
    profile: str | Path = "quick",
    replace: bool = False,
    out: str | Path = ".",
    **loading: Any,
) -> Result:
    """Do what `harness submit` does: check the predictions at `path`, and enter them as `name` on a board in `out`.

    `task` and `loading` are as for `load_task`. `uses` are the entry's marks. It goes to the phase that was open when
    it was `received` (by default, now), or to `phase`; the result has no scores that the phase hides. With `replace`,
    other predictions of that name are replaced.
    """
    out, named = Path(out), {"name": name, "team": team, "description": description, "uses": uses}
    entry, loaded = _entry(
        Path(path), load_task(task, **loading), out, moment(received), phase, split, profile, **named
    )
    setting, current = entry.manifest.setting, loaded.phase(entry.manifest.setting.phase)
    if current and (current.scores == "hidden" or not all(dataset.test for dataset in loaded.sets)):
        scores = {}
    else:
        scores = visible_scores(entry, loaded.in_phase(current), split if split == "dev" else None, str(path))
    saved = enter(entry, loaded, out, replace=replace)
    if current and current.closes and current.is_over(entry.manifest.entry.received):
        note(f"This entry is late, so it is listed and not ranked: {current.name} closed at {utc(current.closes)}.")
    ranking = update_board(out, loaded, setting)
    scored = setting.split if all(dataset.test for dataset in loaded.sets) else "dev"
    page = page_of(out, setting) if ranking else None
    return Result(scores, scored, {}, entry.manifest, loaded, submission=saved, board=page, ranking=ranking)


def accept(
    folder: str | Path,
    task: Any,
    *,
    received: str | datetime | None = None,
    times: str | Path | None = None,
    phase: str | None = None,
    out: str | Path = ".",
    **loading: Any,
) -> list[EntryReport]:
    """Do what `harness accept` does: enter every team's files in `folder`, and report on each with all its faults.

    A file, or a folder of files, is named after its team. They came at the time `received`, by default now, or as a
    table `times` says in its columns `file` and `received`. What was entered before is passed over. The rest is as for
    `submit`.
    """
    out, loaded = Path(out), load_task(task, **loading)
    loaded.phase(phase)
    if received and times:
        raise HarnessError("Give --received for all the files, or --times, but not both.")
    inbox = read_inbox(Path(folder), moment(received), Path(times) if times else None)
    reports = {sent: EntryReport(str(sent.path), team=sent.team) for sent in inbox}
    batches: dict[tuple[datetime, str, str], dict[Sent, Submission]] = defaultdict(dict)
    settings = {}
    with stored.lock(out):
        for sent, report in reports.items():
            with report.faults.noted():
                entry, _ = _entry(
                    sent.path, loaded, out, sent.received, phase, None, "quick", name="entry", team=sent.team
                )
                if earlier := _entered_before(entry, sent.name, out):
                    report.outcome = f"was entered before, as {earlier}"
                else:
                    batches[sent.received, slug(sent.team), entry.manifest.setting.board][sent] = entry
        for _, batch in sorted(batches.items()):
            in_order = len(batch) == 1 or _order_is_idle(list(batch.values()), loaded, out)
            for sent, entry in batch.items():
                with reports[sent].faults.noted():
                    if not in_order:
                        raise HarnessError(
                            f"{sent.team} has {len(batch)} new files with one time, and their order decides which "
                            "counts. Give their times with --times, or accept them one at a time."
                        )
                    reports[sent].outcome = _enter_as(entry, sent.name, loaded, out)
                    settings[entry.manifest.setting.board] = entry.manifest.setting
        for setting in settings.values():
            update_board(out, loaded, setting)
    return list(reports.values())


def _entry(
    path: Path,
    task: Task,
    out: Path,
    time: datetime,
    phase: str | None,
    split: str | None,
    profile: str | Path,
    **named: Any,
) -> tuple[Submission, Task]:
    """The checked entry, and the task with the splits that it was made on."""
    if current := phase_at(task, time, phase):
        if split:
            raise HarnessError(f"The phase of {task.name} decides the split. Give --phase in place of --split.")
        try:
            given, _ = receive(path, task.in_phase(current), "test")
        except HarnessError as error:
            other = (
                " If it was meant for another, name that with --phase." if len(task.phases) > 1 and not phase else ""
            )
            raise HarnessError(f"{error}\nIt was checked against the phase {current.name}.{other}") from error
        return as_outside(given, task, out, board={"phase": current.name}, split="test", time=time, **named), task
    chosen, (given, task) = load_profile(profile), receive(path, task, split)
    board = {"profile": chosen.name, "profile_version": chosen.version, "protocol": PROTOCOL}
    return _with_its_rivals(as_outside(given, task, out, board=board, split=split, time=time, **named), out), task


def _with_its_rivals(entry: Submission, out: Path) -> Submission:
    """Outside predictions follow no protocol of ours. They join an earlier one's board if the others are all there, so
    that a shared task which began under an earlier release stays on one board."""
    now = entry.manifest.setting
    earlier = now.model_copy(update={"protocol": 1, "profile_version": 1})
    old, new = (out / "submissions" / setting.board for setting in (earlier, now))
    if any(old.glob("*+outside")) or (old.is_dir() and not new.is_dir()):
        return dataclasses.replace(entry, manifest=entry.manifest.model_copy(update={"setting": earlier}))
    return entry


def _names(entry: Submission, name: str, out: Path) -> Iterator[tuple[Submission, Path]]:
    """The entry as `name`, `name-2` and so on, up to the first name that is free, each with its folder."""
    for number in count(1):
        own = name if number == 1 and not is_reserved(name) else f"{name.partition('(')[0].strip()}-{number}"
        named = dataclasses.replace(entry, manifest=with_entry(entry.manifest, system=own))
        yield named, (path := stored.folder(named.manifest, out))
        if not path.exists():
            return


def _entered_before(entry: Submission, name: str, out: Path) -> str | None:
    same = (each for each, path in _names(entry, name, out) if path.exists() and holds(path, each))
    return next((each.manifest.entry.system for each in same), None)


def _order_is_idle(entries: Sequence[Submission], task: Task, out: Path) -> bool:
    """Whether the same entries of a team count, in whatever order these are taken."""
    manifest = entries[0].manifest
    phase = task.phase(manifest.setting.phase)
    late = bool(phase and phase.is_over(manifest.entry.received))
    left = entries_left(manifest, task, take_in(out, slug(manifest.setting.page)))
    return late or not left or (left >= len(entries) and task.rules(phase)[1] != "last")


def _enter_as(entry: Submission, name: str, task: Task, out: Path) -> str:
    *_, (entry, _) = _names(entry, name, out)
    enter(entry, task, out)
    phase, own = task.phase(entry.manifest.setting.phase), entry.manifest.entry
    late = ", but it came after the close and is not ranked" if phase and phase.is_over(own.received) else ""
    return f"entered{f' in {phase.name}' if phase else ''} as {own.system}{late}"
