"""Boards that differ only in their rate of noise, side by side."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from harness.boards.board import Board, Row
from harness.boards.render.tables import TableCell, TextTable, grid, score_cell
from harness.results.manifest import slug


@dataclass(frozen=True)
class Curves:
    """One set under one kind of noise."""

    title: str
    file: str
    metric: str
    rows: dict[str, dict[float, Row]]
    """By the entry's label, then by the rate. Rate 0 is the board without noise."""

    @property
    def rates(self) -> list[float]:
        return sorted({rate for rows in self.rows.values() for rate in rows})

    @property
    def grid(self) -> TextTable:
        rows = [
            {"System": TableCell(label)}
            | {f"{rate:g}": score_cell(own[rate]) if rate in own else TableCell("") for rate in self.rates}
            for label, own in self.rows.items()
        ]
        return grid(self.title, rows)


def noise_curves(boards: Iterable[Board]) -> list[Curves]:
    """One group for each set and kind of noise. A set that never had noise is a group of its own."""
    groups: dict[tuple[str, str, str], dict[str, dict[float, Board]]] = defaultdict(lambda: defaultdict(dict))
    for board in boards:
        setting = board.setting
        kind, _, rates = (setting.noise or "no:0").partition(":")
        rate, _, second = rates.partition(",")
        kind += f" (F = {second})" if second else ""
        kind += " noise" + (", clean dev" if setting.noise and setting.dev == "clean" else "")
        others = ", ".join(setting.model_copy(update={"noise": None}).conditions)
        for table in board.tables:
            groups[setting.page, table.name, others][kind][float(rate)] = board
    found = []
    for (page, name, others), kinds in sorted(groups.items()):
        clean = kinds.pop("no noise", {}) if len(kinds) > 1 else {}
        for kind, by_rate in sorted(kinds.items()):
            tables = {r: t for r, board in sorted((clean | by_rate).items()) for t in board.tables if t.name == name}
            rows: dict[str, dict[float, Row]] = defaultdict(dict)
            for level, table in reversed(tables.items()):  # entries come in their order at the highest rate
                for row in table.rows:
                    rows[row.entry.label][level] = row
            metric = tables[max(tables)].metric
            title = f"{name} ({others}): {metric} by rate, {kind}"
            found.append(Curves(title, f"{slug(page)}/{slug(f'{name} {others} {kind}')}.svg", metric, dict(rows)))
    return found
