"""A board's tables as rows of plain text, which each kind of page then escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.boards.board import Board, Gain, Ranking, Row
from harness.results.manifest import Entry, Setting, slug
from harness.systems import BASELINE

OWN_MODEL = "own model"
MARKS = {
    "annotators": "uses the annotators' ids",
    "outside": "predictions made elsewhere, which were only rescored here",
    OWN_MODEL: "trains or prompts a model of its own, which the profile does not limit",
    "project": "the project's own result, which came with the package",
    "suite": "also trains on the suite's other sets",
    "trusted": "uses the trusted set",
}
# By profile and protocol.
PROFILES = {
    ("quick", 1): "train a small network on the same frozen encoders",
    ("deep", 1): "train the top layers of the same encoders",
    ("quick", 2): "train a small network that attends over the tokens of the same frozen encoders",
    ("deep", 2): "train some layers of the same encoders, for the summary token alone",
}
READING = (
    "Rank is by score. Tiers are bands of the ranking: a new one starts at the first entry that is significantly worse "
    "than one in the current tier, with Holm's correction at 5%. ± gives the 95% interval over items and seeds, and "
    "sd the spread of the seeds. "
    f"Gain is over the system's control, which is {BASELINE}, the plain baseline, unless another is named. "
    "Positive is better, and * marks a gain whose interval, paired by item and by seed, leaves out 0."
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


def conditions(setting: Setting) -> str:
    """A board's conditions in words. Its name leaves out protocol 1, but a reader needs to see it."""
    profile, *others = setting.conditions
    return ", ".join([profile, *(["protocol 1"] if setting.protocol == 1 else []), *others])


def heading(board: Board) -> str:
    return conditions(board.setting)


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
    return TableCell(f"{row.score:.2f}" if row.margin is None else f"{row.score:.4f} ± {row.margin:.4f}", row.score)


def ranking_grid(table: Ranking, without: Sequence[str] = ()) -> TextTable:
    rows = [
        {
            "Rank": number(row.rank, "d"),
            "Tier": number(row.tier, "d"),
            "System": TableCell(row.entry.label),
            table.metric: score_cell(row),
            **gains,
            **{name: number(row.metrics.get(name)) for name in table.columns},
            "Seeds": TableCell(f"{row.seeds}" + ("" if row.spread is None else f" (sd {row.spread:.4f})"), row.seeds),
            "Trials": number(row.entry.trials, "d"),
            "Compute": duration(row.seconds),
            "Marks": TableCell(", ".join(row.marks)),
            "Encoders": TableCell(", ".join(name.rpartition("/")[2] for name in row.encoders)),
        }
        for row, gains in zip(table.rows, _gain_columns(table.rows), strict=True)
    ]
    direction = "lower" if table.lower_is_better else "higher"
    return grid(f"{table.name}: {table.metric} on {table.items:,} items, {direction} is better", rows, without)


def overview_grid(boards: Sequence[Board]) -> TextTable:
    """A line for each suite, and for each set that is ranked alone."""
    rows = []
    for board in boards:
        for table in [board.overall] if board.overall else board.tables:
            name = board.setting.page + ("" if table.name == board.setting.task else f"/{table.name}")
            best = table.rows[0]
            baseline = (
                best if best.is_baseline else best.control_among([r for r in table.rows if r.is_baseline], BASELINE)
            )
            rows.append(
                {
                    "Task": TableCell(name, link=f"{slug(board.setting.page)}/README.md"),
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
    setting, rows = board.setting, [row for table in board.tables for row in table.rows]
    used, lines = {mark for row in rows for mark in row.marks}, []
    limited = any(row.encoders and not {"outside", OWN_MODEL} & {*row.marks} for row in rows)
    if limited and (what := PROFILES.get((setting.profile, setting.protocol))):
        who = "systems run here" + (f", except those marked {OWN_MODEL}," if OWN_MODEL in used else "")
        lines.append(f"Under {setting.profile}, {who} {what}, so the published methods are adaptations.")
    if setting.protocol == 1 and any(row.entry.trials and not row.entry.outside for row in rows):
        lines.append("Under protocol 1, one study served all of an entry's seeds, so no interval holds its luck.")
    if setting.split == "dev":
        lines.append("These are dev scores, and systems may have been tuned on the same items.")
    if board.overall:
        lines.append(
            "The suite is ordered by mean rank over its sets. Its gains and tiers test the mean of the scores."
        )
    if any(row.seeds == 1 and not row.entry.outside for row in rows):
        lines.append("An entry with one seed is tested on those predictions alone; another run could differ by more.")
    lines += _missing_controls(board)
    lines += [f"Marked {mark}: {meaning}." for mark, meaning in MARKS.items() if mark in used]
    if any(row.entry.plugin for row in rows):
        lines.append("An entry named as a plugin is a user's own system, and not the built-in one of that name.")
    return lines + [f"Not ranked: {reason}." for reason in board.unranked]


def _missing_controls(board: Board) -> list[str]:
    """A line for each control that a system names, and that has no row beside it."""
    lacking: dict[tuple[str, bool], set[str]] = {}
    for row in (row for table in board.all_tables for row in table.rows if row.entry.controls):
        for control in row.missing_controls:
            stood_in = control == row.entry.controls[0] and any(gain.control.startswith(BASELINE) for gain in row.gains)
            lacking.setdefault((control, stood_in), set()).add(row.entry.system)
    return [
        f"{control}, {'the' if stood_in else 'a'} control of {', '.join(sorted(systems))}, is not on the board"
        + (f", so the gain is over {BASELINE}." if stood_in else ".")
        for (control, stood_in), systems in sorted(lacking.items())
    ]


def descriptions(boards: Sequence[Board]) -> list[tuple[str, str]]:
    entries = [row.entry for board in boards for table in board.tables for row in table.rows]
    named = {bare_label(entry): entry.description for entry in reversed(entries) if entry.description}
    return sorted(named.items())


def bare_label(entry: Entry) -> str:
    """The entry's name without its budget and its fixed parameters."""
    return entry.model_copy(update={"overrides": {}, "regular_budget": True}).label
