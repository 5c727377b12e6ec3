"""Entries that differ only in their fixed parameters, as a table by value."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.boards.board import Board, Ranking, Row
from harness.boards.render.tables import TableCell, TextTable, gain_cell, grid, score_cell

NOT_SET = "not set"


@dataclass(frozen=True)
class Ablation:
    """One system on one set."""

    system: str
    """The name that the entries have in common."""
    table: Ranking
    parameters: list[str]
    rows: list[Row]
    """In the order of their values. An entry that leaves a parameter to its default or to tuning comes first."""

    def values(self, row: Row) -> list[str]:
        """What the row has for each parameter."""
        given = (row.entry.overrides.get(name, NOT_SET) for name in self.parameters)
        return [value if isinstance(value, str) else json.dumps(value) for value in given]

    @property
    def grid(self) -> TextTable:
        rows = [
            dict(zip(self.parameters, map(TableCell, self.values(row)), strict=True))
            | {
                self.table.metric: score_cell(row),
                "Gain over nothing set": gain_cell(row.change),
                "Gain over its control": gain_cell(row.main_gain),
            }
            for row in self.rows
        ]
        return grid(f"{self.table.name}: {self.system} by {', '.join(self.parameters)}", rows)


def ablations(board: Board, parameters: Sequence[str] = ()) -> list[Ablation]:
    """One for each set and system whose entries differ in these parameters alone, or without them in any."""
    found = []
    for table in (table for table in board.tables if any(row.entry.overrides for row in table.rows)):
        families = defaultdict(list)
        for row in table.rows:
            others = {
                name: value for name, value in row.entry.overrides.items() if parameters and name not in parameters
            }
            shared = row.entry.model_copy(update={"overrides": others})
            families[shared.label, shared.folder].append(row)
        for (system, _), rows in sorted(families.items()):
            names = parameters or sorted({name for row in rows for name in row.entry.overrides})
            if len(rows) > 1:
                names = [name for name in names if any(name in row.entry.overrides for row in rows)]
                found.append(Ablation(system, table, names, sorted(rows, key=lambda row: _order(row, names))))
    return found


def ablation_grids(board: Board, parameters: Sequence[str] = ()) -> list[TextTable]:
    return [each.grid for each in ablations(board, parameters)]


def _order(row: Row, names: Sequence[str]) -> list[tuple[bool, float, str]]:
    values = [row.entry.overrides.get(name) for name in names]
    return [(value is not None, value if isinstance(value, int | float) else 0, str(value)) for value in values]
