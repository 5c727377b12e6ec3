"""Tables for Markdown, notebooks and CSV. Whatever a user wrote stays text in each."""

import html
import re

from tabulate import tabulate

from harness.boards.board import Board, Row
from harness.boards.render.tables import (
    TableCell,
    TextTable,
    one_line,
)
from harness.results.spreadsheet import csv_text

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_SPECIAL = re.compile(r"[\\`*\[\]|<>&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|(?<=^\d)[.)](?= )")
NOTEBOOK_ROWS = 30


def markdown(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word needs no escape."""
    return _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), one_line(text))


def markdown_table(grid: TextTable) -> str:
    """`tabulate` writes the same, several times as slowly, and every run writes all the pages."""

    def shown(cell: TableCell) -> str:
        text = f"[{markdown(cell.text)}]({cell.link})" if cell.link else markdown(cell.text)
        return f"{text} · {markdown(cell.note)}" if cell.note else text

    columns = []
    for header, numeric, *cells in zip(map(markdown, grid.headers), grid.numeric, *grid.rows, strict=True):
        texts = [*map(shown, cells)]
        width, pad = max(len(header) + 2, *map(len, texts)), str.rjust if numeric else str.ljust
        head, *body = (f" {pad(text, width)} " for text in (header, *texts))
        columns.append([head, pad(":", width + 2, "-"), *body])
    return "\n".join(f"|{'|'.join(line)}|" for line in zip(*columns, strict=True))


def notebook_table(grid: TextTable, title: str) -> str:
    """HTML of the first rows."""
    more = f", the first {NOTEBOOK_ROWS} of {len(grid.rows)}" if len(grid.rows) > NOTEBOOK_ROWS else ""
    caption = html.escape(one_line(". ".join(filter(None, [title, grid.title])) + more))
    rows = [[one_line(cell.text) for cell in row] for row in grid.rows[:NOTEBOOK_ROWS]]
    return f"<p>{caption}</p>\n{tabulate(rows, grid.headers, 'html', disable_numparse=True)}"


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
            **_gain_columns(row),
        }
        for table in board.all_tables
        for row in table.rows
    ]
    if board.competition:
        teams = [row.entry for table in board.all_tables for row in table.rows]
        kept = ["set", "rank", "tier", "system", "metric", "score", "margin", *metrics]
        records = [
            {name: record[name] for name in kept} | {"team": one_line(entry.team or ""), "received": entry.received}
            for record, entry in zip(records, teams, strict=True)
        ]
    return csv_text(records) if records else "set,rank,tier,system,metric,score\n"


def _gain_columns(row: Row) -> dict[str, object]:
    columns: dict[str, object] = dict.fromkeys(["control", "gain_margin", "significant"])
    for prefix, gain in zip(("", "second_"), row.gains, strict=False):
        own = {"control": one_line(gain.control), "gain": gain.value, "gain_margin": gain.margin}
        columns |= {prefix + name: value for name, value in (own | {"significant": gain.significant}).items()}
    return columns
