"""Tables for the terminal, Markdown, CSV and LaTeX. Whatever a user wrote stays text in each."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from harness.boards.board import Board
from harness.boards.render.tables import (
    TableCell,
    TextTable,
    one_line,
)
from harness.results.spreadsheet import csv_text

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
_LATEX |= {each: f"\\{each}" for each in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}


def markdown(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word needs no escape."""
    special = r"[\\`*\[\]|<>&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|(?<=^\d)[.)](?= )"
    return re.sub(special, lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), one_line(text))


def tabulated(grid: TextTable, headers: Sequence[str], rows: Sequence[Sequence[str]], form: str) -> str:
    alignment = ["right" if numeric else "left" for numeric in grid.numeric]
    return tabulate(rows, headers, form, disable_numparse=True, colalign=alignment)


def markdown_table(grid: TextTable) -> str:
    def shown(cell: TableCell) -> str:
        return f"[{markdown(cell.text)}]({cell.link})" if cell.link else markdown(cell.text)

    return tabulated(grid, [*map(markdown, grid.headers)], [[*map(shown, row)] for row in grid.rows], "pipe")


def latex_table(grid: TextTable) -> str:
    def escaped(text: str) -> str:
        return one_line(text).translate(str.maketrans(_LATEX))

    rows = [[escaped(cell.text) for cell in row] for row in grid.rows]
    return f"% {one_line(grid.title)}\n{tabulated(grid, [*map(escaped, grid.headers)], rows, 'latex_raw')}"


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
