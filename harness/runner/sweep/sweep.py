"""A sweep: run the cells that are left, and put each on its board as it ends."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from harness.boards.board import Board
from harness.boards.leaderboard import update_board
from harness.errors import HarnessError
from harness.files import check_writable, remove, write_text
from harness.progress import bar, note
from harness.results.submission import Submission
from harness.runner import tracking
from harness.runner.run import publish
from harness.runner.sweep import grid
from harness.runner.sweep.cells import Cell, cells
from harness.runner.sweep.processes import Failure, Share, run_here, shares
from harness.runner.sweep.ray_cluster import run_on_ray
from harness.runner.sweep.time_estimate import rough_seconds
from harness.user_code import forget_plugin

Executor = Callable[[Sequence[Cell]], Iterator[tuple[Cell, Submission | Failure]]]


@dataclass(frozen=True, repr=False)
class Status:
    """How one run of a sweep stands."""

    cell: Cell
    """The run; `cell.title` names it."""
    state: Literal["done", "left", "declined", "failed"]
    """Only a dry run has cells that are `left`."""
    reason: str = ""
    """Why it was declined, or how it failed."""
    seconds: float | None = None
    """For a cell that is left, its rough time on one core, or on the GPU."""
    board: Board | None = None
    """For a cell that is done, its board as the sweep left it."""

    def __repr__(self) -> str:
        return f"<{self.cell.title}: {self.state}>"


def sweep(
    file: str | Path | None = None,
    *,
    jobs: int = 1,
    ray: str | None = None,
    gpus: float = 0,
    threads: int | None = None,
    time_limit: float = 86_400,
    dry_run: bool = False,
    **options: Any,
) -> list[Status]:
    """Do what `harness sweep` does, and return each cell's status.

    `options` are the keys of a sweep file, and override those of `file`: `systems`, `tasks` and `noise`, each one or a
    list, and the options of `run`. A list of values in `parameters` is an axis. `jobs` cells run at once here, or all
    on the Ray cluster at the address `ray`, each with `threads` cores and `gpus` GPUs for at most `time_limit` seconds.
    """
    if ray and jobs > 1:
        raise HarnessError("Give either --jobs or --ray: a cluster runs as many cells as it has room for.")
    runs = grid.runs(Path(file) if file else None, options)
    statuses = _survey(cells(runs, download=not dry_run, remote=bool(ray)))
    if dry_run:
        return statuses
    for out in {status.cell.plan.out for status in statuses}:
        check_writable(out)
    for folder in filter(None, {status.cell.options.track for status in statuses}):
        tracking.check(Path(folder))
    forget_plugin()  # a cell's process inherits the search path
    if ray:
        return _finish(statuses, partial(run_on_ray, address=ray, share=Share(time_limit, threads or 1), gpus=gpus))
    return _finish(statuses, partial(run_here, among=shares(jobs, time_limit, threads)))


def _survey(cells: Sequence[Cell]) -> list[Status]:
    computed: set[object] = set()

    def status(cell: Cell) -> Status:
        if cell.is_done():
            return Status(cell, "done")
        if reason := cell.refusal():
            return Status(cell, "declined", reason)
        return Status(cell, "left", seconds=rough_seconds(cell, computed))

    return [status(cell) for cell in cells]


def _finish(statuses: Sequence[Status], execute: Executor) -> list[Status]:
    """Run what is left. A failure is written to `failures/` and never remembered, so the next sweep tries again."""
    ended = {id(status.cell): status for status in statuses}
    left = [status.cell for status in statuses if status.state == "left"]
    with bar("Sweeping", sum(status.seconds or 0 for status in statuses)) as advance:
        for cell, result in execute(left) if left else ():
            advance(ended[id(cell)].seconds or 0)
            ended[id(cell)] = status = _record(cell, result)
            note(f"{status.state:7}{cell.title}")
    # This also mends a board whose sweep was killed just after it had saved a submission.
    boards: dict[str, Board | None] = {}
    for key, status in ended.items():
        cell = status.cell
        if status.state == "done" and cell.task and all(dataset.test for dataset in cell.task.sets):
            setting = cell.outline.setting
            if setting.board not in boards:
                boards[setting.board] = update_board(cell.plan.out, cell.task, setting)
            ended[key] = replace(status, board=boards[setting.board])
    return list(ended.values())


def _record(cell: Cell, result: Submission | Failure) -> Status:
    assert cell.task is not None
    known, out = cell.outline, cell.plan.out
    log = out / "failures" / known.setting.board / f"{known.entry.folder}.log"
    if isinstance(result, Failure):
        write_text(log, f"{cell.title}: {result.reason}\n\n{result.log}")
        return Status(cell, "failed", f"{result.reason}; see {log}")
    # A worker on another machine cannot know the paths from `out` to the user's files.
    sets = {
        name: own.model_copy(update={"source": known.sets[name].source}) for name, own in result.manifest.sets.items()
    }
    manifest = result.manifest.model_copy(update={"setting": known.setting, "sets": sets})
    publish(replace(result, manifest=manifest), cell.task, out)
    if cell.options.track:
        tracking.write_logs(manifest, Path(cell.options.track))
    remove(log)
    return Status(cell, "done")
