"""Every file of a leaderboard folder, made from its boards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from harness.boards.board import Board, newest_first
from harness.boards.render import plots, tables
from harness.boards.render.ablation import ablation_grids
from harness.boards.render.markup import board_csv, markdown, markdown_table
from harness.boards.render.noise_curves import noise_curves
from harness.boards.render.tables import TextTable
from harness.boards.render.templates import template
from harness.results.manifest import slug

GENERATED = "`harness leaderboard` makes this page from the predictions in `submissions/`. Do not edit it."


@dataclass(frozen=True)
class Exhibit:
    """A table and its plots. The first plot is the main one, which Markdown shows too, from `file`."""

    grid: TextTable
    plots: list[str] = field(default_factory=list)
    file: str | None = None


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    parts: list[Exhibit]
    notes: list[str]


@dataclass(frozen=True)
class Page:
    """One task."""

    folder: str
    name: str
    title: str
    citation: str
    sections: list[Section]
    systems: list[tuple[str, str]]


def board_json(board: Board) -> str:
    return board.model_dump_json(indent=1) + "\n"


def site(boards: Iterable[Board]) -> dict[str, str]:
    """Each file's text, by its path in the leaderboard folder."""
    boards = newest_first(boards)
    pages = [_page(name, list(own)) for name, own in groupby(boards, lambda board: slug(board.setting.page))]
    files = {
        "README.md": _overview(boards),
        "index.html": template("index.html").render(pages=pages, reading=tables.READING),
    }
    for board in boards:
        files |= {f"{board.setting.board}.json": board_json(board), f"{board.setting.board}.csv": board_csv(board)}
    for page in pages:
        files[f"{page.folder}/README.md"] = _markdown_page(page, {board.setting.board for board in boards})
        files |= {part.file: part.plots[0] for section in page.sections for part in section.parts if part.file}
    return files


def _page(folder: str, boards: Sequence[Board]) -> Page:
    sections = [_section(board) for board in boards]
    if curves := [each for each in noise_curves(boards) if len(each.rates) > 1]:
        parts = [Exhibit(each.grid, [plots.noise_plot(each)], each.file) for each in curves]
        sections.append(Section(f"{folder}/by+noise", "score against noise rate", parts, []))
    first = boards[0]
    return Page(folder, first.setting.page, first.title, first.citation, sections, tables.descriptions(boards))


def _section(board: Board) -> Section:
    parts = [Exhibit(tables.ranking_grid(board.overall))] if board.overall else []
    for table in board.tables:
        drawn = [plots.interval_plot(table), plots.compute_plot(table), plots.calibration_plot(table)]
        file = f"{board.setting.board}+{slug(table.name)}.svg"
        parts.append(Exhibit(tables.ranking_grid(table), [plot for plot in drawn if plot], file))
    parts += map(Exhibit, [*ablation_grids(board), *tables.side_grids(board)])
    return Section(board.setting.board, tables.heading(board), parts, tables.notes(board))


def _markdown_page(page: Page, stored: set[str]) -> str:
    blocks = [f"# {markdown(page.name)}", markdown(page.title), tables.READING]
    for section in page.sections:
        blocks.append(f"## {markdown(section.title)}")
        for part in section.parts:
            blocks += [f"### {markdown(part.grid.title)}", markdown_table(part.grid)]
            blocks += [f"![A plot of the table above]({part.file.partition('/')[2]})"] if part.file else []
        name = section.key.partition("/")[2]
        data = [f"Every metric: [CSV]({name}.csv), [JSON]({name}.json)."] if section.key in stored else []
        blocks.append("\n".join(f"- {line}" for line in [*map(markdown, section.notes), *data]))
    if page.systems:
        blocks += ["## Systems", "\n".join(f"- {markdown(name)}: {markdown(about)}" for name, about in page.systems)]
    blocks += [page.citation and f"Data: {markdown(page.citation)}", f"[All tasks](../README.md). {GENERATED}"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _overview(boards: Sequence[Board]) -> str:
    table = markdown_table(tables.overview_grid(boards)) if boards else "There are no entries yet."
    pointer = "[index.html](index.html) has sortable tables and more plots. Open it in a browser; it needs no network."
    return "\n\n".join(["# Leaderboard", table, tables.READING, pointer, GENERATED]) + "\n"
