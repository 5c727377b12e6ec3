"""A board as data. It is stored as JSON, and every page and plot is made from that alone."""

# ruff: noqa: RUF012  (pydantic copies defaults)

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from harness.results.manifest import Entry, Record, Setting
from harness.systems import BASELINE

PLACES = 6


class Row(Record):
    """One entry's result on one set, or on a whole suite."""

    entry: Entry
    """The system and its budget."""
    shipped: bool = False
    """Whether this is one of the project's own rows, which came with the package."""
    rank: int = 0
    """1 plus the number of entries with a better score."""
    behind: list[str] = []
    """The folders of the entries that are significantly better."""
    score: float
    """The main metric's mean over seeds; on a suite, the mean rank."""
    margin: float | None = None
    """Half the width of the score's 95% interval."""
    item_error: float = 0
    """The part of the score's standard error that is due to the items."""
    seeds: int
    """How many seeds were scored."""
    spread: float | None = None
    """The standard deviation of the seeds' scores; none for one seed."""
    gain: float | None = None
    """How much better than the plain baseline the score is."""
    metrics: dict[str, float] = {}
    """Every metric's mean over seeds; on a suite, each set's main metric."""
    encoders: list[str] = []
    """The encoders used."""
    seconds: float | None = None
    """Compute time, with cached stages counted at their first cost."""
    truncated: int = 0
    """How many texts were cut short."""
    findings: dict[str, float] = {}
    """The mean over seeds of what the method reported about the train labels."""
    calibration: list[tuple[float, float]] = []
    """For bins of confidence: the mean confidence, and the mean gold share of the predicted class."""

    @property
    def tier(self) -> int:
        return 1 + len(self.behind)

    @property
    def is_baseline(self) -> bool:
        return self.entry.system == BASELINE and not (self.entry.outside or self.entry.team or self.entry.overrides)

    def baseline_among(self, rows: Sequence["Row"]) -> "Row | None":
        """The plain baseline with this row's own budget, or else the regular one."""
        budget, baselines = (self.entry.trials, self.entry.seeds), [row for row in rows if row.is_baseline]
        alike = [row for row in baselines if (row.entry.trials, row.entry.seeds) == budget]
        return next(iter(alike + [row for row in baselines if row.entry.regular_budget]), None)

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
    columns: list[str]
    """The other metrics that a page shows."""
    rows: list[Row]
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


class Board(Record):
    """The file `leaderboard/<task>/<conditions>.json`."""

    format: Literal[1] = 1
    """The version of this format."""
    setting: Setting
    """What the entries have in common."""
    title: str
    """The task's one-line summary."""
    citation: str = ""
    """Whose data it is."""
    overall: Ranking | None = None
    """For a suite: the entries that cover all its sets, by mean rank."""
    tables: list[Ranking]
    """One for each set."""
    published: list[Figure] = []
    """Scores from papers for the same task and noise."""
    unranked: list[str] = []
    """Entries that are left out, each with the reason."""

    @property
    def all_tables(self) -> list[Ranking]:
        return [*filter(None, [self.overall]), *self.tables]


def read_board(path: Path) -> Board | None:
    """The board in a file, or None if there is none that this release can read."""
    with suppress(OSError, ValidationError):
        return Board.model_validate_json(path.read_bytes())
    return None


def read_boards(folder: Path) -> dict[str, Board]:
    """The boards in a leaderboard folder, by `task/conditions`."""
    found = {f"{path.parent.name}/{path.stem}": read_board(path) for path in sorted(folder.glob("*/*.json"))}
    return {name: board for name, board in found.items() if board and board.setting.board == name}


def shipped_folder() -> Path:
    """The project's own leaderboard: the build copies it into the package, and a checkout has it beside the package."""
    package = Path(__file__).resolve().parents[1]
    return package / "leaderboard" if (package / "leaderboard").is_dir() else package.parent / "leaderboard"


def shipped_board(setting: Setting, out: Path) -> Board | None:
    """The project's own rows for this setting, unless `out` is the project's checkout."""
    if shipped_folder() == (out / "leaderboard").resolve():
        return None
    board = read_board(shipped_folder() / f"{setting.board}.json")
    return board if board and board.setting.identity == setting.identity else None
