"""Every file of a leaderboard folder, made from its boards."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from harness.boards.board import Board, newest_first
from harness.boards.render import glossary, tables
from harness.boards.render.exhibits import Exhibit, Section
from harness.boards.render.html_table import html_table
from harness.boards.render.markup import board_csv, markdown, markdown_table
from harness.boards.render.noise_curves import noise_curves
from harness.boards.render.overall import overall_panels
from harness.boards.render.plots import colours_of
from harness.boards.render.sections import board_section, noise_section
from harness.boards.render.templates import template
from harness.results.manifest import slug

GENERATED = "`harness leaderboard` makes this page from the predictions in `submissions/`. Do not edit it."
ABOUT = (
    "Harness is a benchmark for text classification when labels are noisy or annotators disagree. Each method is "
    "trained on the same data, with the same encoders and tuning budget, and every number here is recomputed from its "
    "predictions."
)
NOTHING_POOLED = "There is no overall table yet. It needs a system and its control on a board whose labels are noisy."


@dataclass(frozen=True)
class Page:
    """One task."""

    folder: str
    title: str
    about: str
    citation: str
    sections: list[Section]
    phases: list[Section]
    """Those of the sections that have a Markdown page of their own."""
    competition: bool


def site(boards: Iterable[Board]) -> dict[str, str]:
    """Each file's text, by its path in the leaderboard folder."""
    boards = newest_first(boards)
    entries = [row.entry for board in boards for table in board.tables for row in table.rows]
    colours = colours_of(entry.label for entry in entries)
    pages = [_page(name, list(own), colours) for name, own in groupby(boards, lambda board: slug(board.setting.page))]
    overall = overall_panels(boards, colours)
    ranked = [board for board in boards if not board.competition]
    only_competitions = bool(boards) and not ranked
    terms = {word: what for board in ranked for word, what in glossary.condition_terms(board.setting, True).items()}
    metrics = {table.metric for board in ranked for table in board.all_tables}
    terms = dict(sorted(terms.items())) | {name: what for name, what in glossary.METRICS.items() if name in metrics}
    facts = {
        "title": "Harness leaderboard" if not only_competitions else "Results" if pages[1:] else pages[0].title,
        "about": "" if only_competitions else ABOUT,
        "pages": pages,
        "overall": overall,
        "overview": Exhibit(tables.overview_grid(ranked), terms),
        "nothing_pooled": NOTHING_POOLED,
        "methods": {entry.label: entry.description for entry in reversed(entries)},
        "colours": colours,
        "generated": GENERATED,
        "md": markdown,
        "one_line": tables.one_line,
        "table": markdown_table,
        "html_table": html_table,
        "slug": slug,
    }
    files = {"README.md": template("overview.md").render(facts), "index.html": template("index.html").render(facts)}
    for board in boards:
        files[f"{board.setting.board}.json"] = board.model_dump_json(indent=1) + "\n"
        files[f"{board.setting.board}.csv"] = board_csv(board)
    for page in pages:
        others = [section for section in page.sections if not any(section is phase for phase in page.phases)]
        for name, shown in {f"{page.folder}/README": others, **{each.key: [each] for each in page.phases}}.items():
            files[f"{name}.md"] = template("task.md").render(facts, page=page, sections=shown)
    panels = [*overall, *(panel for page in pages for section in page.sections for panel in section.panels)]
    return files | dict(panel.plot for panel in panels if panel.plot)


def _page(folder: str, boards: Sequence[Board], colours: Mapping[str, str]) -> Page:
    sections = [board_section(board, colours) for board in boards]
    phases = [section for section, board in zip(sections, boards, strict=True) if board.setting.phase]
    if curves := [each for each in noise_curves(b for b in boards if not b.competition) if len(each.rates) > 1]:
        sections.append(noise_section(folder, curves, colours))
    first, competition = boards[0], all(board.competition for board in boards)
    title, about = (first.title or first.setting.task, "") if competition else (first.setting.page, first.title)
    return Page(folder, title, about, first.citation, sections, phases, competition)
