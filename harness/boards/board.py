"""A board as data. It is stored as JSON, and every page and plot is made from that alone."""

# ruff: noqa: RUF012  (pydantic copies defaults)

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, JsonValue, ValidationError, computed_field, model_validator

from harness.results.manifest import Entry, HardwareRecord, Record, Setting, slug
from harness.scoring.paired import tiers
from harness.systems import BASELINE

PLACES = 6


def rounded(value: float) -> float:
    """Processors differ in the last bits, and a board's bytes must not."""
    return round(float(value), PLACES) + 0.0


class Gain(Record):
    """How much better one entry is than another, paired by item and by seed."""

    control: str
    """The other entry's name on the board."""
    value: float
    """The difference of their scores; positive is better. On a suite, its mean over the sets."""
    margin: float | None = None
    """Half the width of its 95% interval."""
    significant: bool = False
    """Whether that interval leaves out 0."""
    errors: tuple[float, float] | None = Field(default=None, repr=False)
    """Two parts of its standard error: that of the draw of the items, and that of each seed's noise on each item."""


class Row(Record):
    """One entry's result on one set, or on a whole suite."""

    entry: Entry
    """The system and its budget."""
    shipped: bool = False
    """Whether this is one of the project's own rows, which came with the package."""
    rank: int = 0
    """1 plus the number of entries with a better score."""
    tier: int = 1
    """Its band of the ranking. A band starts where an entry is significantly worse than one in the last."""
    behind: list[str] = []
    """The folders of the entries that are significantly better, when all pairs are tested at once."""
    score: float
    """The main metric's mean over seeds; on a suite, the mean rank."""
    margin: float | None = None
    """Half the width of the score's 95% interval."""
    errors: tuple[float, float] | None = Field(default=None, repr=False)
    """Two parts of the score's standard error, as for a gain."""
    seeds: int
    """How many seeds were scored."""
    spread: float | None = None
    """The standard deviation of the seeds' scores; none for one seed."""
    gains: list[Gain] = []
    """Over each of its controls, the main one first."""
    over_baseline: Gain | None = None
    """Its gain over the plain baseline, whatever its controls are."""
    missing_controls: list[str] = []
    """Its controls that are not on the board. The plain baseline stands in for a main one."""
    change: Gain | None = None
    """For an entry with fixed parameters, its gain over the same system without them."""
    metrics: dict[str, float] = {}
    """Every metric's mean over seeds; on a suite, each set's main metric."""
    by_seed: dict[int, dict[str, float]] = Field(default={}, repr=False)
    """Every metric of each seed, by the seed's number."""
    parameters: dict[str, JsonValue] = Field(default={}, repr=False)
    """Every parameter of the first seed's final fit."""
    encoders: list[str] = []
    """The encoders used."""
    seconds: float | None = None
    """Compute time, with cached stages counted at their first cost."""
    hardware: HardwareRecord | None = Field(default=None, repr=False)
    """Where that time was taken."""
    truncated: int = 0
    """How many texts were cut short."""
    findings: dict[str, float] = {}
    """The mean over seeds of what the method reported about the train labels."""
    calibration: list[tuple[float, float]] = Field(default=[], repr=False)
    """For bins of confidence: the mean confidence, and the mean gold share of the predicted class."""

    @property
    def main_gain(self) -> Gain | None:
        return self.gains[0] if self.gains else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def gain(self) -> float | None:
        """Its gain over its main control."""
        return self.gains[0].value if self.gains else None

    @property
    def is_baseline(self) -> bool:
        return self.is_run_of(BASELINE) and not self.entry.overrides

    def is_run_of(self, system: str) -> bool:
        """Whether Harness ran that very system for this row, so that it can be a control."""
        return self.entry.system == system and not (self.entry.outside or self.entry.team or self.entry.plugin)

    def control_among(self, rows: Sequence[Row], system: str) -> Row | None:
        """The run of a system that is most like this row: with the same budget, or else the regular one, and with as
        many of this row's fixed parameters as can be had, but no others."""
        own = self.entry

        def same_budget(row: Row) -> bool:
            return (row.entry.trials, row.entry.seeds) == (own.trials, own.seeds)

        found = [
            row
            for row in rows
            if row.is_run_of(system)
            and row.entry.folder != own.folder
            and (same_budget(row) or row.entry.regular_budget)
            and row.entry.overrides.items() <= own.overrides.items()
        ]
        return max(found, key=lambda row: (same_budget(row), len(row.entry.overrides)), default=None)

    def baseline_among(self, rows: Sequence[Row]) -> Row | None:
        """The plain baseline with this row's budget, or else the regular one."""
        return self.control_among([row for row in rows if not row.entry.overrides], BASELINE)

    @property
    def marks(self) -> list[str]:
        return [*sorted(self.entry.uses), *["outside"] * self.entry.outside, *["project"] * self.shipped]


class Ranking(Record):
    """The ranking on one set, or on a whole suite."""

    name: str
    """The set's name, or the suite's."""
    metric: str
    """What ranks the rows."""
    lower_is_better: bool
    """The metric's direction."""
    items: int
    """How many items were scored."""
    noise: Literal["injected", "real", "disagreement"] | None = None
    """What is wrong with the train labels: noise was injected, some are known to be wrong, or annotators differ."""
    texts: list[int] = Field(default=[], repr=False)
    """The lowest hashes of the scored texts, which show whether another set has the same ones."""
    columns: list[str]
    """The other metrics that a page shows."""
    rows: list[Row] = Field(repr=False)
    """Best first."""


class Figure(Record):
    """A published score, which is never ranked with ours."""

    system: str
    """The name in the paper."""
    set: str
    """The set."""
    metric: str
    """The metric."""
    value: float
    """The score."""
    source: str
    """Where it was published."""


class Unranked(Record):
    """An entry that is named on a competition's board without a rank or a score."""

    entry: Entry
    """Whose it is, and when it came."""
    reason: str = ""
    """Why it does not count; empty if it only waits for the close."""
    late: bool = False
    """Whether it came after the close."""


class Competition(Record):
    """The rules of a board on which teams compete."""

    opens: datetime | None = None
    """When its phase opens."""
    closes: datetime | None = None
    """When it closes."""
    max_entries: int | None = None
    """How many entries a team may make."""
    counts: Literal["all", "last", "best"] = "all"
    """Which of them is ranked."""
    hidden: bool = False
    """Whether the scores are withheld. The board then has no tables."""
    listed: list[Unranked] = []
    """The entries that are in no table, by team."""


class Board(Record):
    """The file `leaderboard/<task>/<conditions>.json`."""

    format: Literal[2] = 2
    """The version of this format."""
    setting: Setting
    """What the entries have in common."""
    title: str
    """The task's one-line summary."""
    citation: str = ""
    """Whose data it is."""
    bibtex: str = ""
    """The task's BibTeX entries."""
    overall: Ranking | None = None
    """For a suite: the entries that cover all its sets, by mean rank."""
    tables: list[Ranking]
    """One for each set that has a ranked entry."""
    competition: Competition | None = None
    """For a phase, and for a user's task on which every entry is a team's."""
    published: list[Figure] = []
    """Scores from papers for the same task and noise."""
    unranked: list[str] = []
    """Entries that are left out, each with the reason."""

    @property
    def all_tables(self) -> list[Ranking]:
        return [*filter(None, [self.overall]), *self.tables]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        """Format 1 had no tiers of its own, and each gain was over the plain baseline, without an interval."""
        if not isinstance(data, dict) or data.get("format") != 1:
            return data
        board = cls.model_validate(data | {"format": 2})
        for table, old in zip(board.all_tables, filter(None, [data.get("overall"), *data["tables"]]), strict=True):
            behind = np.array([[other.entry.folder in row.behind for other in table.rows] for row in table.rows])
            bands = tiers([row.rank for row in table.rows], np.tril(behind, -1))
            for row, tier, was in zip(table.rows, bands, old["rows"], strict=True):
                row.tier = tier
                row.gains = [] if was.get("gain") is None else [Gain(control=BASELINE, value=was["gain"])]
        return dict(board)

    def __repr__(self) -> str:
        if not self.tables:
            return f"<Board {self.setting.board}: no entry is ranked>"
        rows = self.all_tables[0].rows
        return f"<Board {self.setting.board}: {len(rows)} entries, led by {rows[0].entry.label}>"

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        from harness.boards.render import markup, tables  # they import this module

        if not self.tables:
            return None
        shown = tables.ranking_grid(self.all_tables[0], ["Trials", "Compute", "Encoders"], bool(self.competition))
        return markup.notebook_table(shown, f"{self.setting.task} ({tables.heading(self)})")


def precedence(setting: Setting) -> tuple[int, ...]:
    """Sorts the newest protocol first, then the newest version of the task, then that of the profile."""
    return -setting.protocol, -setting.version, -setting.profile_version


def newest_first(boards: Iterable[Board]) -> list[Board]:
    """By task. The latest phase leads, and within a protocol, `quick`."""

    def key(board: Board) -> tuple[object, ...]:
        setting = board.setting
        *versions, of_profile = precedence(setting)
        opens = board.competition.opens.timestamp() if board.competition and board.competition.opens else 0
        profile = setting.profile != "quick", setting.profile, of_profile
        return slug(setting.page), -opens, *versions, *profile, setting.board

    return sorted(boards, key=key)


def read_board(path: Path) -> Board | None:
    """The board in a file, or None if there is none that this release can read."""
    with suppress(OSError, ValidationError):
        return Board.model_validate_json(path.read_bytes())
    return None


def read_boards(folder: Path) -> dict[str, Board]:
    """The boards in a leaderboard folder, by `task/conditions`."""
    found = {f"{path.parent.name}/{path.stem}": read_board(path) for path in sorted(folder.glob("*/*.json"))}
    return {name: board for name, board in found.items() if board and board.setting.board == name}
