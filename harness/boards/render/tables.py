"""A board's tables as rows of plain text, which each kind of page then escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from harness.boards.board import Board, Gain, Ranking, Row
from harness.results.manifest import Entry, Setting, slug

PUBLISHED = "Published figures, from other set-ups and not ranked with ours"


@dataclass(slots=True)
class TableCell:
    text: str
    value: float | None = None
    """What a column of numbers is sorted by."""
    margin: float | None = None
    """Half the width of the value's interval."""
    link: str | None = None
    """Where it leads in Markdown."""
    anchor: str | None = None
    """Where it leads in index.html."""
    note: str = ""
    """Smaller words that go with the text."""
    series: str = ""
    """The label of the entry that it names, which has a colour."""


@dataclass(frozen=True)
class TextTable:
    """A table ready to show."""

    title: str
    headers: list[str]
    rows: list[list[TableCell]]
    numeric: list[bool] = field(default_factory=list)

    @property
    def records(self) -> list[dict[str, TableCell]]:
        return [dict(zip(self.headers, row, strict=True)) for row in self.rows]


def grid(title: str, rows: Sequence[dict[str, TableCell]], without: Sequence[str] = ()) -> TextTable:
    """A table of the columns that are not empty."""
    names = dict.fromkeys(name for row in rows for name in row)
    headers = [name for name in names if name not in without and any(name in row and row[name].text for row in rows)]
    empty = TableCell("")
    cells = [[row.get(name, empty) for name in headers] for row in rows]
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


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def conditions(setting: Setting, noise: bool = True) -> str:
    """A board's conditions in words. Its name leaves out protocol 1, but a reader needs to see it."""
    profile, *others = (word for word in setting.conditions if noise or word != setting.noise)
    return ", ".join([profile, *(["protocol 1"] if setting.protocol == 1 else []), *others])


def heading(board: Board) -> str:
    if not board.competition:
        return conditions(board.setting)
    return board.setting.phase or f"{board.setting.split} results"


def gain_cell(gain: Gain | None) -> TableCell:
    if gain is None:
        return TableCell("")
    interval = "" if gain.margin is None else f" ± {gain.margin:.4f}"
    return TableCell(f"{'* ' if gain.significant else ''}{gain.value:+.4f}{interval}", gain.value)


def _gain_columns(rows: Sequence[Row]) -> list[dict[str, TableCell]]:
    """For each row. Controls are named unless all are one run of the plain baseline."""
    mains = {row.gains[0].control for row in rows if row.gains}
    named = len(mains) > 1 or not mains <= {row.entry.label for row in rows if row.is_baseline}
    seconds = sorted({gain.control for row in rows for gain in row.gains[1:]})

    def cells(row: Row) -> dict[str, TableCell]:
        main, others = row.main_gain, {gain.control: gain for gain in row.gains[1:]}
        return {
            "Gain": gain_cell(main),
            "Control": TableCell(main.control if main and named else ""),
            **{f"Gain over {control}": gain_cell(others.get(control)) for control in seconds},
        }

    return [cells(row) for row in rows]


def score_cell(row: Row) -> TableCell:
    text = f"{row.score:.2f}" if row.margin is None else f"{row.score:.4f} ± {row.margin:.4f}"
    return TableCell(text, row.score, row.margin)


def name_cell(entry: Entry) -> TableCell:
    label = entry.label
    return TableCell(label, series=label)


def team_cells(entry: Entry) -> dict[str, TableCell]:
    return {"Team": TableCell(entry.team or "(the organisers)", series=entry.label), "Entry": TableCell(entry.system)}


def received_cell(entry: Entry) -> TableCell:
    return TableCell(moment(entry.received) if entry.received else "")


def ranking_grid(table: Ranking, without: Sequence[str] = (), teams: bool = False) -> TextTable:
    """A competition's, with `teams`, has no word of controls, budgets or marks."""

    def cells(row: Row, gains: dict[str, TableCell]) -> dict[str, TableCell]:
        place = {"Rank": number(row.rank, "d"), "Tier": number(row.tier, "d")}
        score = {table.metric: score_cell(row)}
        others = {name: number(row.metrics.get(name)) for name in table.columns}
        if teams:
            others.pop("soft_ce", None)  # a team may have sent labels without probabilities
            return place | team_cells(row.entry) | score | others | {"Received": received_cell(row.entry)}
        return {
            **place,
            "System": name_cell(row.entry),
            **score,
            **gains,
            **others,
            "Seeds": TableCell(f"{row.seeds}" + ("" if row.spread is None else f" (sd {row.spread:.4f})"), row.seeds),
            "Trials": number(row.entry.trials, "d"),
            "Compute": duration(row.seconds),
            "Marks": TableCell(", ".join(row.marks)),
            "Encoders": TableCell(", ".join(name.rpartition("/")[2] for name in row.encoders)),
        }

    rows = list(map(cells, table.rows, _gain_columns(table.rows), strict=True))
    direction = "lower" if table.lower_is_better else "higher"
    return grid(f"{table.name}: {table.metric} on {table.items:,} items, {direction} is better", rows, without)


def overview_grid(boards: Sequence[Board]) -> TextTable:
    """A line for each suite, and for each set that is ranked alone."""
    rows = []
    for board in boards:
        for table in [board.overall] if board.overall else board.tables:
            name = board.setting.page + ("" if table.name == board.setting.task else f"/{table.name}")
            best = table.rows[0]
            baseline = best if best.is_baseline else best.baseline_among(table.rows)
            anchor = board.setting.board + ("" if board.overall else f"/{slug(table.name)}")
            rows.append(
                {
                    "Task": TableCell(name, link=f"{slug(board.setting.page)}/README.md", anchor=anchor),
                    "Board": TableCell(heading(board)),
                    "Metric": TableCell(table.metric),
                    "Best": TableCell(best.entry.label),
                    "Its score": score_cell(best),
                    "Plain baseline": score_cell(baseline) if baseline else TableCell(""),
                    "In tier 1": number(sum(row.tier == 1 for row in table.rows), "d"),
                    "Entries": number(len(table.rows), "d"),
                }
            )
    return grid("", rows)


def published_grid(board: Board) -> TextTable:
    rows: dict[tuple[str, str, str], dict[str, TableCell]] = {}
    for figure in board.published:
        names = {
            "System": TableCell(figure.system),
            "Metric": TableCell(figure.metric),
            "Source": TableCell(figure.source),
        }
        rows.setdefault((figure.system, figure.metric, figure.source), names)[figure.set] = number(figure.value, ".3f")
    return grid(PUBLISHED, list(rows.values()))


def bare_label(entry: Entry) -> str:
    """The entry's name without its budget and its fixed parameters."""
    return entry.model_copy(update={"overrides": {}, "regular_budget": True}).label
