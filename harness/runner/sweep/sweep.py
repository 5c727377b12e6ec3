"""A sweep: run the cells that are left, and put each on its board as it ends."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from harness.boards.leaderboard import update_board
from harness.files import remove, write_text
from harness.progress import bar, note
from harness.results.submission import Submission
from harness.runner.run import publish
from harness.runner.sweep.cells import Cell
from harness.runner.sweep.processes import Failure
from harness.runner.sweep.time_estimate import rough_seconds

Executor = Callable[[Sequence[Cell]], Iterator[tuple[Cell, Submission | Failure]]]


@dataclass(frozen=True)
class Status:
    cell: Cell
    state: Literal["done", "left", "declined", "failed"]
    reason: str = ""
    seconds: float | None = None
    """For a cell that is left, its rough time."""


def survey(cells: Sequence[Cell], out: Path, *, again: bool = False) -> list[Status]:
    """What is done and what is left."""
    encoded: set[tuple[str, str]] = set()

    def status(cell: Cell) -> Status:
        if not again and cell.is_done(out):
            return Status(cell, "done")
        if reason := cell.refusal():
            return Status(cell, "declined", reason)
        return Status(cell, "left", seconds=rough_seconds(cell, encoded))

    return [status(cell) for cell in cells]


def finish(statuses: Sequence[Status], out: Path, execute: Executor) -> list[Status]:
    """Run what is left. A failure is written to `failures/` and never remembered, so the next sweep tries again."""
    ended = {id(status.cell): status for status in statuses}
    left = [status.cell for status in statuses if status.state == "left"]
    with bar("Sweeping", sum(status.seconds or 0 for status in statuses)) as advance:
        for cell, result in execute(left) if left else ():
            advance(ended[id(cell)].seconds or 0)
            ended[id(cell)] = status = _record(cell, result, out)
            note(f"{status.state:7}{cell.title}")
    # A sweep that was killed between saving a submission and its board mends that board here.
    for cell in {
        status.cell.manifest(out).setting.board: status.cell for status in ended.values() if status.state == "done"
    }.values():
        if cell.task and all(dataset.test for dataset in cell.task.sets):
            update_board(out, cell.task, cell.manifest(out).setting)
    return list(ended.values())


def _record(cell: Cell, result: Submission | Failure, out: Path) -> Status:
    assert cell.task is not None
    known = cell.manifest(out)
    log = out / "failures" / known.setting.board / f"{known.entry.folder}.log"
    if isinstance(result, Failure):
        write_text(log, f"{cell.title}: {result.reason}\n\n{result.log}")
        return Status(cell, "failed", f"{result.reason}; see {log}")
    # A worker on another machine cannot know the path from `out` to a user's file.
    publish(replace(result, manifest=result.manifest.model_copy(update={"setting": known.setting})), cell.task, out)
    remove(log)
    return Status(cell, "done")
