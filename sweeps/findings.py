"""Rewrite the tables of docs/findings.md and the README from the boards, and so from the submissions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.boards.board import Board, Ranking, Row, newest_first, read_boards
from harness.boards.render.markup import markdown_table
from harness.boards.render.overall import overall_panels
from harness.boards.render.tables import TableCell, gain_cell, grid, number, score_cell
from harness.systems import BASELINE

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "findings.md")
# The prose around the tables speaks of one protocol's boards.
PROTOCOL = 1
IN_TABLE_5 = {
    "slant": "SLaNT",
    "dividemix": "DivideMix",
    "cl": "Confident Learning",
    "mw-net": "MW-Net",
    "co-meta": "Co-meta",
}
METHODS = (*IN_TABLE_5, "tmv", "umuteam")
ABLATIONS = ("augmentation", "ensemble", "label_confidence", "mixup")

Rows = list[dict[str, TableCell]]


@dataclass(frozen=True)
class SetBoard:
    """One set's table on one board."""

    board: Board
    table: Ranking

    @property
    def title(self) -> str:
        plain = self.board.setting.model_copy(update={"protocol": 1, "version": 1, "profile_version": 1})
        return ", ".join([self.table.name, *(word for word in plain.conditions if word != "quick")])

    @property
    def whole(self) -> bool:
        """Whether all the methods that need no annotators' ids were run."""
        return all(self.row(system) for system in (BASELINE, *IN_TABLE_5))

    def row(self, system: str, **overrides: bool) -> Row | None:
        own = (row for row in self.table.rows if row.is_run_of(system))
        return next((row for row in own if row.entry.overrides == overrides), None)

    def score(self, system: str, **overrides: bool) -> TableCell:
        row = self.row(system, **overrides)
        return number(row and row.score, ".3f")

    def mark(self, system: str) -> str:
        """An arrow if the system is significantly better or worse than its control."""
        row = self.row(system)
        gain = row and row.main_gain
        return ("↑" if gain.value > 0 else "↓") if gain and gain.significant else ""

    def published(self, system: str) -> float | None:
        wanted = (system, self.table.name, self.table.metric)
        return next(
            (each.value for each in self.board.published if (each.system, each.set, each.metric) == wanted), None
        )


def rankings(board: str = "", profile: str = "quick") -> Iterator[SetBoard]:
    """Those of a profile's boards whose name starts so. The demo's generated texts show nothing about a method."""
    for name, each in read_boards(ROOT / "leaderboard").items():
        setting = each.setting
        if (
            name.startswith(board)
            and (setting.profile, setting.protocol) == (profile, PROTOCOL)
            and setting.task != "demo"
        ):
            yield from (SetBoard(each, table) for table in each.tables)


def lewidi(profile: str) -> list[SetBoard]:
    """The four sets of LeWiDi 2023, without injected noise."""
    return [ranking for ranking in rankings("lewidi/", profile) if not ranking.board.setting.noise]


def overall() -> str:
    """The table that opens the leaderboard."""
    panel = overall_panels(newest_first(read_boards(ROOT / "leaderboard").values()), {})[0]
    return f"{panel.main.grid.title}. The conditions are {panel.name}.\n\n{markdown_table(panel.main.grid)}"


def boards() -> Rows:
    rows = []
    for ranking in rankings():
        if ranking.whole or ranking.row("blend"):
            best = next(
                (
                    row
                    for row in ranking.table.rows
                    if row is ranking.row(row.entry.system) and row.entry.system in METHODS
                ),
                None,
            )
            blend = ranking.row("blend")
            rows.append(
                {"Set": TableCell(ranking.title), "Metric": TableCell(ranking.table.metric)}
                | {system: ranking.score(system) for system in (BASELINE, "ensemble")}
                | {"Best published method": TableCell(f"{best.score:.3f} {best.entry.system}" if best else "")}
                | {"blend": ranking.score("blend"), "Its tier": number(blend and blend.tier, "d")}
            )
    return rows


def deep() -> Rows:
    sets, quick = lewidi("deep"), {each.table.name: each for each in lewidi("quick")}

    def cell(ranking: SetBoard, system: str) -> TableCell:
        words = ranking.score(system).text, ranking.mark(system), f"({quick[ranking.table.name].score(system).text})"
        return TableCell(" ".join(filter(None, words)))

    return [
        {"soft_ce": TableCell(row.entry.system)}
        | {each.table.name: cell(each, row.entry.system) for each in sets}
        | {"Minutes": number(row.seconds / 60, ".0f")}
        for row in sets[0].board.overall.rows
        if sets[0].row(row.entry.system).entry == row.entry
    ]


def slant() -> Rows:
    def cell(ranking: SetBoard, name: str) -> TableCell:
        published = ranking.published(IN_TABLE_5[name])
        return TableCell(ranking.score(name).text + (f" ({published:.3f})" if published else ""))

    return [
        {"Set": TableCell(ranking.title), BASELINE: ranking.score(BASELINE)}
        | {name: cell(ranking, name) for name in IN_TABLE_5}
        for ranking in rankings()
        if ranking.whole and ranking.board.setting.noise
    ]


def ablations() -> Rows:
    return [
        {
            "Set": TableCell(ranking.title),
            "Without": TableCell(part or "nothing"),
            ranking.table.metric: score_cell(row),
        }
        | {
            "Gain over the whole": gain_cell(row.change),
            "Flagged precision": number(row.findings.get("flagged_precision"), ".3f"),
        }
        for ranking in rankings()
        if ranking.row("slant", mixup=False)
        for part in ("", *ABLATIONS)
        if (row := ranking.row("slant", **{part: False} if part else {}))
    ]


def votes(board: str, name: str, metrics: tuple[str, ...]) -> Rows:
    return [
        {"Set": TableCell(ranking.title), "Metric": TableCell(metric)}
        | {
            system: number(row.metrics[metric], ".3f")
            for system in ("hard-labels", "tmv", "dawid-skene", BASELINE)
            if (row := ranking.row(system))
        }
        for ranking in rankings(board)
        if ranking.table.name == name
        for metric in metrics
    ]


def umuteam() -> Rows:
    sets = lewidi("quick")
    lines = {
        "UMUTeam, as published": lambda each: number(each.published("UMUTeam"), ".3f"),
        "prior": lambda each: each.score("prior"),
        "umuteam, uncalibrated": lambda each: each.score("umuteam", calibrate=False),
        "umuteam": lambda each: each.score("umuteam"),
        "ensemble, on soft labels": lambda each: each.score("ensemble"),
    }
    return [
        {"soft_ce": TableCell(name)} | {each.table.name: cell(each) for each in sets} for name, cell in lines.items()
    ]


def tmv() -> Rows:
    emotions = votes("goemotions-raters-small/", "goemotions-raters-small", ("f1_macro", "f1_macro_two_class"))
    return votes("lewidi/quick", "md-agreement", ("soft_ce", "f1_weighted")) + emotions


def page(path: Path) -> str:
    """The page, with what stands between `<!-- NAME -->` and `<!-- end -->` made anew by the function of that name."""
    parts = (overall, boards, deep, slant, ablations, tmv, umuteam)
    makers = {make.__name__: make for make in parts}

    def filled(found: re.Match[str]) -> str:
        made = makers[found[1]]()
        return f"<!-- {found[1]} -->\n{made if isinstance(made, str) else markdown_table(grid('', made))}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", filled, path.read_text("utf-8"), flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(page(path), "utf-8")
