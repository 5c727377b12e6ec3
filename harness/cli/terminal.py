"""Tables, boards and comparisons as a terminal shows them."""

import json
from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any, NoReturn

from tabulate import tabulate
from typer import Exit

from harness.boards.board import Board
from harness.boards.comparison import Comparison
from harness.boards.render.notes import notes
from harness.boards.render.tables import (
    TableCell,
    TextTable,
    grid,
    heading,
    number,
    one_line,
    published_grid,
    ranking_grid,
)
from harness.results.submit import EntryReport


def terminal_table(grid: TextTable) -> str:
    rows = [[one_line(cell.text) for cell in row] for row in grid.rows]
    alignment = ["right" if numeric else "left" for numeric in grid.numeric]
    table = tabulate(rows, [*map(one_line, grid.headers)], "simple", disable_numparse=True, colalign=alignment)
    return f"{one_line(grid.title)}\n{table}"


def terminal_board(board: Board, sets: Sequence[str] = ()) -> str:
    """A board for the terminal; with `sets`, only those of a suite's tables."""
    tables = [table for table in board.tables if not sets or table.name in sets]
    tables += [board.overall] if board.overall and len(tables) == len(board.tables) else []
    teams = bool(board.competition)
    grids = [*(ranking_grid(table, ["Encoders"], teams) for table in tables), published_grid(board)]
    marked = not teams and any(gain.significant for table in tables for row in table.rows for gain in row.gains)
    legend = ["* marks a gain over the control whose 95% interval leaves out 0."] if marked else []
    parts = [one_line(f"{board.setting.task} ({heading(board)})"), *(terminal_table(g) for g in grids if g.rows)]
    return "\n\n".join(filter(None, [*parts, "\n".join(map(one_line, [*legend, *notes(board)]))]))


def terminal_scores(scores: Mapping[str, Mapping[str, float]]) -> str:
    """Every metric, with a column for each set."""
    metrics = dict.fromkeys(metric for own in scores.values() for metric in own)
    rows = [
        {"Metric": TableCell(metric)} | {name: number(own.get(metric)) for name, own in scores.items()}
        for metric in metrics
    ]
    return terminal_table(grid("", rows)).lstrip("\n") if rows else ""


def terminal_comparison(compared: Comparison) -> str:
    def table(title: str, records: Sequence[Mapping[str, Any]]) -> str:
        def cell(value: Any) -> TableCell:
            if isinstance(value, str):
                return TableCell(shorten(value, 60, placeholder="…") if " " in value[:59] else value[:60])
            return number(value, ".3f" if isinstance(value, float) else "d")

        return terminal_table(grid(title, [{key: cell(value) for key, value in row.items()} for row in records]))

    blocks = [one_line(compared.heading)]
    for name, one in compared.sets.items():
        blocks += ["\n".join(map(one_line, compared.verdict(name))), table("F1 by class", one["classes"])]
        blocks += [table("Where they differ most", one["items"])] if one["items"] else []
    return "\n\n".join(blocks)


def finish_with_reports(reports: Sequence[EntryReport], as_json: bool) -> NoReturn:
    """Print a line for each entry that was sent, with its faults below it. No line starts with a sender's text."""
    refused, lines = sum(bool(report.faults) for report in reports), []
    for report in reports:
        lines += [one_line(f"* {report.sent}: {report.outcome}"), *(f"  - {one_line(each)}" for each in report.faults)]
    lines.append(f"In order: {len(reports) - refused}. Refused: {refused}.")
    print(json.dumps({"entries": [vars(report) for report in reports]}) if as_json else "\n".join(lines))
    raise Exit(int(refused > 0))
