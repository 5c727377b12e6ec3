"""Cells: the runs of a sweep, checked before any starts, and which of them are done."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.data.downloads import find
from harness.data.lookup import resolve
from harness.data.noise import check_noise
from harness.data.task import Task
from harness.errors import HarnessError
from harness.results import submission as stored
from harness.results.manifest import Manifest
from harness.runner import recording
from harness.runner.experiment import Experiment
from harness.runner.fingerprints import are_unchanged, home_of
from harness.runner.options import RunOptions
from harness.runner.plan import Plan


@dataclass(frozen=True)
class Cell:
    options: RunOptions
    """As they were asked for. The plan's may differ in the device, if the cell is to run on another machine."""
    plan: Plan
    task: Task | None
    """None in a dry run, where the data would have to be downloaded."""

    @property
    def title(self) -> str:
        limit = self.options.limit
        conditions = filter(None, [self.plan.profile.name, self.plan.noise, limit and f"limit {limit}"])
        task = self.options.task if isinstance(self.options.task, str | Path) or not self.task else self.task.name
        return f"{recording.entry(self.plan).label} on {task} ({', '.join(map(str, conditions))})"

    @cached_property
    def outline(self) -> Manifest:
        assert self.task is not None
        return recording.outline(self.plan, self.task)

    def is_done(self) -> bool:
        """Whether there is a whole submission for every set, from this data and from the system's files as they are."""
        if self.task is None or self.options.again:
            return False
        try:
            found = stored.load(stored.folder(self.outline, self.plan.out)).manifest
        except HarnessError, OSError:
            return False
        home = home_of(self.plan.system)
        return found.setting.identity == self.outline.setting.identity and all(
            (own := found.sets.get(name))
            and (own.code, own.info) == (wanted.code, wanted.info)
            and are_unchanged(own.files, home)
            for name, wanted in self.outline.sets.items()
        )

    def refusal(self) -> str | None:
        """Why the system declines the task, if it does."""
        reasons = (Experiment(self.plan, dataset).refusal() for dataset in (self.task.sets if self.task else ()))
        return next(filter(None, reasons), None)


def cells(runs: Iterable[RunOptions], *, download: bool, remote: bool = False) -> list[Cell]:
    """A mistake in any name, option or file is raised here. A run that is asked for twice is listed once."""
    tasks: dict[str, Task | None] = {}
    found: dict[object, Cell] = {}
    for options in runs:
        source = options.task if isinstance(options.task, str | Path) else id(options.task)
        name = repr((source, options.limit, options.metric, options.reading))
        if name not in tasks:
            tasks[name] = options.load_task() if download or _is_at_hand(options.task) else None
        cell = Cell(options, (replace(options, device="cpu") if remote else options).plan(), tasks[name])
        if cell.task:
            recording.check_place(cell.plan, cell.task)
            for dataset in cell.task.sets if cell.plan.noise else ():
                check_noise(str(cell.plan.noise), dataset.info.schema, dataset.info.name)
        place = (stored.folder(cell.outline, cell.plan.out), *cell.outline.sets) if cell.task else (name, cell.title)
        first = found.setdefault(place, cell)
        if recording.source_of(first.plan) != recording.source_of(cell.plan):
            raise HarnessError(f"{first.options.system} and {options.system} have the same `name`. Rename one.")
    return list(found.values())


def _is_at_hand(source: object) -> bool:
    if not isinstance(source, str | Path):
        return True
    origin = resolve(source)
    sets = [origin.definition.sets[name] for name in origin.asked]
    return not any(each.hub or any(f.url and not find(f, origin.source) for f in each.all_files) for each in sets)
