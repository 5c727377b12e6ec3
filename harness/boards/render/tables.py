"""A board's tables as rows of plain text, which each kind of page then escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.boards.board import Board, Ranking, Row
from harness.systems import BASELINE

MARKS = {
    "annotators": "uses the annotators' ids",
    "outside": "predictions made elsewhere, which were only rescored here",
    "project": "the project's own result, which came with the package; tests against it are unpaired, so cautious",
    "suite": "also trains on the suite's other sets",
    "trusted": "uses the trusted set",
}
PROFILES = {
    "quick": "Under quick, systems run here train a small network on the same frozen encoders",
    "deep": "Under deep, systems run here train the top layers of the same encoders",
}
READING = (
    "Rank is by score. Tier is 1 plus the number of entries that are significantly better, by a paired test over "
    "items and seeds with Holm's correction at 5%. ± gives the 95% interval, and sd the spread of the seeds. "
    f"Gain is over {BASELINE}, the plain baseline; positive is better."
)


@dataclass(frozen=True)
class TableCell:
    text: str
    value: float | None = None
    """What a column of numbers is sorted by."""
    link: str | None = None


@dataclass(frozen=True)
class TextTable:
    """A table ready to show."""

    title: str
    headers: list[str]
    rows: list[list[TableCell]]
    numeric: list[bool] = field(default_factory=list)


def grid(title: str, rows: Sequence[dict[str, TableCell]], without: Sequence[str] = ()) -> TextTable:
    """A table of the columns that are not empty."""
    names = dict.fromkeys(name for row in rows for name in row)
    headers = [name for name in names if name not in without and any(name in row and row[name].text for row in rows)]
    cells = [[row.get(name, TableCell("")) for name in headers] for row in rows]
    return TextTable(
        title, headers, cells, [any(c.value is not None for c in column) for column in zip(*cells, strict=True)]
    )


def one_line(text: str) -> str:
    """Text without line breaks, terminal escapes or other unseen characters."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def number(value: float | None, form: str = ".4f") -> TableCell:
    return TableCell("" if value is None else format(value, form), value)


def duration(seconds: float | None) -> TableCell:
    if seconds is None:
        return TableCell("")
    if seconds < 100:
        return TableCell(f"{seconds:.0f} s" if seconds >= 1 else "under 1 s", seconds)
    return TableCell(f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h", seconds)


def heading(board: Board) -> str:
    return ", ".join(board.setting.conditions)


def score_cell(row: Row) -> TableCell:
    return TableCell(f"{row.score:.2f}" if row.margin is None else f"{row.score:.4f} ± {row.margin:.4f}", row.score)


def ranking_grid(table: Ranking, without: Sequence[str] = ()) -> TextTable:
    rows = [
        {
            "Rank": number(row.rank, "d"),
            "Tier": number(row.tier, "d"),
            "System": TableCell(row.entry.label),
            table.metric: score_cell(row),
            "Gain": number(row.gain, "+.4f"),
            **{name: number(row.metrics.get(name)) for name in table.columns},
            "Seeds": TableCell(f"{row.seeds}" + ("" if row.spread is None else f" (sd {row.spread:.4f})"), row.seeds),
            "Trials": number(row.entry.trials, "d"),
            "Compute": duration(row.seconds),
            "Marks": TableCell(", ".join(row.marks)),
            "Encoders": TableCell(", ".join(name.rpartition("/")[2] for name in row.encoders)),
        }
        for row in table.rows
    ]
    direction = "lower" if table.lower_is_better else "higher"
    return grid(f"{table.name}: {table.metric} on {table.items:,} items, {direction} is better", rows, without)


def side_grids(board: Board) -> list[TextTable]:
    """What the methods found, and the published figures."""
    found = [
        {"Set": TableCell(table.name if len(board.tables) > 1 else ""), "System": TableCell(row.entry.label)}
        | {name: number(value, ",.0f" if value >= 100 else ".3g") for name, value in row.findings.items()}
        for table in board.tables
        for row in table.rows
        if row.findings
    ]
    return [each for each in (grid("What the methods found in train", found), published_grid(board)) if each.rows]


def published_grid(board: Board) -> TextTable:
    rows: dict[tuple[str, str, str], dict[str, TableCell]] = {}
    for figure in board.published:
        names = {
            "System": TableCell(figure.system),
            "Metric": TableCell(figure.metric),
            "Source": TableCell(figure.source),
        }
        rows.setdefault((figure.system, figure.metric, figure.source), names)[figure.set] = number(figure.value, ".3f")
    return grid("Published figures, from other set-ups and not ranked with ours", list(rows.values()))


def notes(board: Board) -> list[str]:
    """What a reader must know about this board in particular."""
    rows = [row for table in board.tables for row in table.rows]
    lines = []
    if board.setting.profile in PROFILES and any(row.encoders and not row.entry.outside for row in rows):
        lines.append(f"{PROFILES[board.setting.profile]}, so the published methods are adaptations.")
    if board.setting.split == "dev":
        lines.append("These are dev scores, and systems may have been tuned on the same items.")
    if board.overall:
        lines.append("The suite is ordered by mean rank over its sets. Its tiers test the mean of their scores.")
    used = {mark for row in rows for mark in row.marks}
    lines += [f"Marked {mark}: {meaning}." for mark, meaning in MARKS.items() if mark in used]
    return lines + [f"Not ranked: {reason}." for reason in board.unranked]


def descriptions(boards: Sequence[Board]) -> list[tuple[str, str]]:
    entries = [row.entry for board in boards for table in board.tables for row in table.rows]
    named = {entry.label if entry.team else entry.system: entry.description for entry in entries if entry.description}
    return sorted(named.items())
