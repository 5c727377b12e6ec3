"""Cells: the runs of a sweep, checked before any starts, and which of them are done."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.data.downloads import find
from harness.data.lookup import resolve
from harness.data.noise import check_noise
from harness.data.task import Task
from harness.errors import HarnessError
from harness.results import submission as stored
from harness.results.manifest import Manifest, SetRecord
from harness.runner import recording
from harness.runner.experiment import Experiment, Plan
from harness.runner.options import Request


@dataclass(frozen=True)
class Cell:
    request: Request
    plan: Plan
    task: Task | None
    """None in a dry run, where the data would have to be downloaded."""

    @property
    def title(self) -> str:
        request = self.request
        conditions = [
            self.plan.profile.name,
            *filter(None, [request.noise, f"limit {request.limit}" if request.limit else None]),
        ]
        return f"{recording.entry(self.plan).label} on {request.task} ({', '.join(conditions)})"

    def manifest(self, out: Path) -> Manifest:
        """As much of the manifest as is known before the run."""
        assert self.task is not None
        sets = {dataset.info.name: SetRecord() for dataset in self.task.sets}
        return Manifest(
            setting=recording.setting(self.plan, self.task, out), entry=recording.entry(self.plan), sets=sets
        )

    def is_done(self, out: Path) -> bool:
        """Whether `out` has a whole submission for every set, from this data and this source of the system."""
        if self.task is None:
            return False
        wanted = self.manifest(out)
        try:
            found = stored.load(stored.folder(wanted, out)).manifest
        except (HarnessError, OSError):
            return False
        codes = {found.sets[name].code if name in found.sets else None for name in wanted.sets}
        return found.setting.identity == wanted.setting.identity and codes == {self.plan.code}

    def refusal(self) -> str | None:
        """Why the system declines the task, if it does."""
        reasons = (Experiment(self.plan, dataset).refusal() for dataset in (self.task.sets if self.task else ()))
        return next(filter(None, reasons), None)


def cells(requests: Iterable[Request], *, download: bool) -> list[Cell]:
    """A mistake in any name, option or file is raised here. A run that is asked for twice is listed once."""
    tasks: dict[str, Task | None] = {}
    found = {}
    for request in requests:
        name = repr((request.task, request.limit, request.metric, request.reading))
        if name not in tasks:
            tasks[name] = request.load_task() if download or _is_at_hand(request.task) else None
        cell = Cell(request, request.plan(), tasks[name])
        for dataset in cell.task.sets if cell.task and request.noise else ():
            check_noise(str(request.noise), dataset.info.schema, dataset.info.name)
        found[name, cell.title, request.dev, str(request.encoders)] = cell
    return list(found.values())


def _is_at_hand(source: str) -> bool:
    origin = resolve(source)
    sets = [origin.definition.sets[name] for name in origin.asked]
    return not any(each.hub or any(f.url and not find(f, origin.source) for f in each.all_files) for each in sets)
