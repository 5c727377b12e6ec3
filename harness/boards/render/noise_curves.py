"""Boards that differ only in their rate of noise, side by side."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from harness.boards.board import Board, Ranking, Row, newest_first
from harness.boards.render.tables import TableCell, TextTable, conditions, grid, score_cell
from harness.results.manifest import slug


@dataclass(frozen=True)
class Curves:
    """One set under one kind of noise."""

    title: str
    file: str
    kind: str
    """The kind of noise, in words."""
    boards: dict[float, Board]
    """By rising rate. Rate 0 is the board without noise."""
    tables: dict[float, Ranking]
    """The set's table on each of them."""

    @property
    def rates(self) -> list[float]:
        return list(self.tables)

    @property
    def metric(self) -> str:
        return self.tables[self.rates[-1]].metric

    @property
    def rows(self) -> dict[str, dict[float, Row]]:
        """By the entry's label, then by the rate. Entries come in the order of their mean gap to a rate's best."""
        rows: dict[str, dict[float, Row]] = defaultdict(dict)
        for rate, table in self.tables.items():
            for row in table.rows:
                rows[row.entry.label][rate] = row

        def gap(label: str) -> float:
            return fmean(abs(row.score - self.tables[rate].rows[0].score) for rate, row in rows[label].items())

        return {label: rows[label] for label in sorted(rows, key=gap)}

    @property
    def grid(self) -> TextTable:
        rows = [
            {"System": TableCell(label, series=label)}
            | {f"{rate:g}": score_cell(own[rate]) if rate in own else TableCell("") for rate in self.rates}
            for label, own in self.rows.items()
        ]
        return grid(self.title, rows)


def noise_curves(boards: Iterable[Board]) -> list[Curves]:
    """One group for each set and kind of noise. A set that never had noise is a group of its own."""
    groups: dict[tuple[str, str, str], dict[str, dict[float, Board]]] = defaultdict(lambda: defaultdict(dict))
    for board in newest_first(boards):
        setting = board.setting
        kind, _, rates = (setting.noise or "no:0").partition(":")
        rate, _, second = rates.partition(",")
        kind += f" (F = {second})" if second else ""
        kind += " noise" + (", clean dev" if setting.noise and setting.dev == "clean" else "")
        others = ", ".join(setting.model_copy(update={"noise": None}).conditions)
        for table in board.tables:
            groups[setting.page, table.name, others][kind][float(rate)] = board
    found = []
    for (page, name, others), kinds in groups.items():
        clean = kinds.pop("no noise", {}) if len(kinds) > 1 else {}
        for kind, noisy in sorted(kinds.items()):
            by_rate = dict(sorted((clean | noisy).items()))
            tables = {rate: table for rate, board in by_rate.items() for table in board.tables if table.name == name}
            last = max(by_rate)
            shared = conditions(by_rate[last].setting.model_copy(update={"noise": None}))
            title = f"{name} ({shared}): {tables[last].metric} by rate, {kind}"
            found.append(Curves(title, f"{slug(page)}/{slug(f'{name} {others} {kind}')}.svg", kind, by_rate, tables))
    return found
