"""Tables for the terminal, Markdown, CSV and LaTeX. Whatever a user wrote stays text in each."""

import re
from collections.abc import Mapping, Sequence

from tabulate import tabulate

from harness.boards.board import Board
from harness.boards.render.tables import (
    TableCell,
    TextTable,
    grid,
    heading,
    notes,
    number,
    one_line,
    published_grid,
    ranking_grid,
)
from harness.results.spreadsheet import csv_text

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
_LATEX |= {each: f"\\{each}" for each in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}


def markdown(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word needs no escape."""
    special = r"[\\`*\[\]|<>&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|(?<=^\d)[.)](?= )"
    return re.sub(special, lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), one_line(text))


def _tabulated(grid: TextTable, headers: Sequence[str], rows: Sequence[Sequence[str]], form: str) -> str:
    alignment = ["right" if numeric else "left" for numeric in grid.numeric]
    return tabulate(rows, headers, form, disable_numparse=True, colalign=alignment)


def markdown_table(grid: TextTable) -> str:
    def shown(cell: TableCell) -> str:
        return f"[{markdown(cell.text)}]({cell.link})" if cell.link else markdown(cell.text)

    return _tabulated(grid, [*map(markdown, grid.headers)], [[*map(shown, row)] for row in grid.rows], "pipe")


def terminal_table(grid: TextTable) -> str:
    rows = [[one_line(cell.text) for cell in row] for row in grid.rows]
    return f"{one_line(grid.title)}\n{_tabulated(grid, [*map(one_line, grid.headers)], rows, 'simple')}"


def latex_table(grid: TextTable) -> str:
    def escaped(text: str) -> str:
        return one_line(text).translate(str.maketrans(_LATEX))

    rows = [[escaped(cell.text) for cell in row] for row in grid.rows]
    return f"% {one_line(grid.title)}\n{_tabulated(grid, [*map(escaped, grid.headers)], rows, 'latex_raw')}"


def terminal_board(board: Board, sets: Sequence[str] = ()) -> str:
    """A board for the terminal; with `sets`, only those of a suite's tables."""
    tables = [table for table in board.tables if not sets or table.name in sets]
    tables += [board.overall] if board.overall and len(tables) == len(board.tables) else []
    grids = [*(ranking_grid(table, without=["Encoders"]) for table in tables), published_grid(board)]
    parts = [one_line(f"{board.setting.task} ({heading(board)})"), *(terminal_table(g) for g in grids if g.rows)]
    return "\n\n".join(filter(None, [*parts, "\n".join(map(one_line, notes(board)))]))


def terminal_scores(scores: Mapping[str, Mapping[str, float]]) -> str:
    """Every metric, with a column for each set."""
    metrics = dict.fromkeys(metric for own in scores.values() for metric in own)
    rows = [
        {"Metric": TableCell(metric)} | {name: number(own.get(metric)) for name, own in scores.items()}
        for metric in metrics
    ]
    return terminal_table(grid("", rows)).lstrip("\n") if rows else ""


def board_csv(board: Board) -> str:
    metrics = list(dict.fromkeys(name for table in board.tables for row in table.rows for name in row.metrics))
    records = [
        {
            "set": table.name,
            "rank": row.rank,
            "tier": row.tier,
            "system": one_line(row.entry.label),
            "metric": table.metric,
            **row.model_dump(include={"score", "margin", "seeds", "spread", "gain", "seconds", "truncated"}),
            "trials": row.entry.trials,
            "marks": one_line(" ".join(row.marks)),
            "encoders": one_line(" ".join(row.encoders)),
            **{name: None if table is board.overall else row.metrics.get(name) for name in metrics},
        }
        for table in board.all_tables
        for row in table.rows
    ]
    return csv_text(records)
