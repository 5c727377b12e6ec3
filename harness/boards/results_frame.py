"""Every score under a folder, as one tidy frame."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness.boards.board import Board, newest_first, read_boards
from harness.boards.leaderboard import rank
from harness.boards.render.tables import one_line
from harness.errors import HarnessError
from harness.progress import note

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ["task", "set", "system", "noise", "profile", "seed", "metric", "value", "protocol", "board", "project"]


def load_results(folder: str | Path = ".", *, project: bool = False) -> DataFrame:
    """A row for each board, set, entry, seed and metric under `folder`, which holds `submissions/`. Nothing is written.

    The columns are `task`, `set`, `system` (the entry's name on its board, with any variant), `noise` (`none` without
    any), `profile`, `seed`, `metric` and `value`; then `protocol`, `board` (which differs wherever any condition
    does) and `project`. With `project`, the project's own rows on the same boards are included.

    Scores are recomputed from the predictions. Where the labels or the submissions cannot be had, they come from the
    board's file in `leaderboard/`; one of release 0.1.0 has only means, and their `seed` is missing.
    """
    import pandas as pd

    folder = Path(folder)
    boards = read_boards(folder / "leaderboard")
    if (folder / "submissions").is_dir():
        found = rank(folder, write=False)
        for message in found.damaged:
            note(one_line(f"Left out: {message}"))
        for name, reason in found.unverified.items():
            note(one_line(f"{name} {'is given as it was stored' if name in boards else 'is left out'}: {reason}"))
        boards = {name: board for name, board in boards.items() if name in found.unverified} | found.boards
    elif not boards:
        raise HarnessError(f"{folder} has no results. Give the folder that holds submissions/ or leaderboard/.")
    records = [record for board in newest_first(boards.values()) for record in _records(board, project)]
    return pd.DataFrame(records, columns=COLUMNS).astype({"seed": "Int64", "value": float})


def _records(board: Board, project: bool) -> Iterator[tuple[object, ...]]:
    setting = board.setting
    for table in board.tables:
        for row in table.rows:
            if row.shipped and not project:
                continue
            twin = row.entry.outside and sum(other.entry.label == row.entry.label for other in table.rows) > 1
            system = row.entry.label + (" (outside)" if twin else "")
            where = setting.task, table.name, system, setting.noise or "none", setting.profile
            for seed, scores in row.by_seed.items() or [(None, row.metrics)]:
                for metric, value in scores.items():
                    yield *where, seed, metric, value, setting.protocol, setting.board, row.shipped
