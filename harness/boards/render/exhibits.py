"""The parts of a page, before they are written as Markdown or HTML. All their text is plain."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.boards.board import Row
from harness.boards.render.glossary import column_terms
from harness.boards.render.plots import Bars
from harness.boards.render.tables import TextTable


@dataclass(frozen=True)
class Exhibit:
    """A table, with the meaning of its words."""

    grid: TextTable
    own_terms: dict[str, str] = field(default_factory=dict)
    bars: dict[str, Bars] = field(default_factory=dict)
    """The columns whose intervals are drawn."""

    @cached_property
    def terms(self) -> dict[str, str]:
        general = column_terms(self.grid)
        return self.own_terms if general.keys() <= self.own_terms.keys() else general | self.own_terms


@dataclass(frozen=True)
class Panel:
    """What one screen shows: a sentence, a table and its plot, then the rest."""

    key: str
    """Its address in index.html."""
    name: str
    lead: str
    main: Exhibit
    hint: str
    """How to read its intervals."""
    plot: tuple[str, str] | None = None
    """The path and the text of the plot that Markdown shows."""
    beside: list[Exhibit] = field(default_factory=list)
    diagnostics: list[Exhibit] = field(default_factory=list)
    charts: dict[str, Any] | None = None
    """What the web page needs to draw the plots whose series can be picked."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class EntryCard:
    """All about one entry of a board."""

    key: str
    rows: dict[str, Row]
    """By set."""
    submitter: str
    folder: str | None
    """The path of its files from the leaderboard's folder, if they are published beside it."""

    @property
    def row(self) -> Row:
        return next(iter(self.rows.values()))


@dataclass(frozen=True)
class Section:
    """A board, or a task's scores by the rate of noise."""

    key: str
    title: str
    panels: list[Panel]
    stored: bool = False
    """Whether there is a CSV and a JSON file of that key."""
    conditions: dict[str, str] = field(default_factory=dict)
    rules: str = ""
    """Of a competition."""
    unranked: Exhibit | None = None
    entries: list[EntryCard] = field(default_factory=list)
