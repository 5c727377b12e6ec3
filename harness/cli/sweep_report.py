"""What `harness sweep` prints."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from harness.boards.advice import advice
from harness.boards.render.ablation import ablation_grids
from harness.boards.render.tables import duration, one_line
from harness.cli.terminal import terminal_board, terminal_table
from harness.runner.sweep.sweep import Status


def as_json(statuses: Sequence[Status]) -> dict[str, Any]:
    cells = [{"cell": s.cell.title, "state": s.state, "reason": s.reason, "seconds": s.seconds} for s in statuses]
    return {"cells": cells}


def _line(status: Status) -> str:
    detail = status.reason
    if status.state == "left":
        cause = "it runs a model of its own" if status.cell.task else "its data is not downloaded"
        detail = duration(status.seconds).text or f"{cause}, so its time is unknown"
    return one_line(f"{status.state:9}{status.cell.title}{': ' * bool(detail)}{detail}")


def _tally(statuses: Sequence[Status]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(status.state for status in statuses).items())


def dry_run(statuses: Sequence[Status]) -> str:
    seconds = sum(status.seconds or 0 for status in statuses)
    worker = "one core" if any(status.cell.plan.hardware.device == "cpu" for status in statuses) else "the GPU"
    rough = f" Roughly {duration(seconds).text} on {worker} of this machine, from an empty cache." if seconds else ""
    return "\n".join([*map(_line, statuses), "", f"{_tally(statuses)}.{rough}"])


def ending(statuses: Sequence[Status]) -> str:
    """What did not run, and each board with the system that it speaks for. Failures come last."""
    parts = ["\n".join([f"{_tally(statuses)}.", *(_line(status) for status in statuses if status.state == "declined")])]
    done = {status.board.setting.board: (status.board, status.cell.task) for status in statuses if status.board}
    for board, task in done.values():
        parts += [
            terminal_board(board),
            *map(terminal_table, ablation_grids(board)),
            advice(board, task) if task else "",
        ]
    parts.append("\n".join(_line(status) for status in statuses if status.state == "failed"))
    return "\n\n".join(filter(None, parts))
