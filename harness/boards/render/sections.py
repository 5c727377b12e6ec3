"""From boards to the sections of their task's page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.boards.board import Board, Figure, Ranking, Row
from harness.boards.render import glossary, notes, tables
from harness.boards.render.ablation import ablations
from harness.boards.render.exhibits import EntryCard, Exhibit, Panel, Section
from harness.boards.render.noise_curves import Curves
from harness.boards.render.plots import Bars, Points, interval_plot, line_plot
from harness.boards.render.tables import TableCell, TextTable, grid, number
from harness.results.manifest import slug

# A plot starts with this many of the best entries, and the plain baseline.
PICKED = 7


def entry_key(board: str, folder: str) -> str:
    return f"{board}/entry/{folder}"


def board_section(board: Board, colours: Mapping[str, str]) -> Section:
    name = board.setting.board
    cards: dict[str, EntryCard] = {}
    for table in board.tables:
        for row in table.rows:
            if (folder := row.entry.folder) not in cards:
                # The project's rows come without their predictions, and an organiser need not publish the teams'.
                files = None if row.shipped or board.competition else f"../submissions/{name}/{folder}"
                cards[folder] = EntryCard(entry_key(name, folder), {}, _submitter(row), files)
            cards[folder].rows[table.name] = row
    panels = [_panel(board, table, cards, colours) for table in board.all_tables]
    section = Section(name, tables.heading(board), panels, stored=True, entries=[*cards.values()])
    if not (competition := board.competition):
        return replace(section, conditions=glossary.condition_terms(board.setting))
    listed = [
        tables.team_cells(each.entry)
        | {"Received": tables.received_cell(each.entry), "Why not ranked": TableCell(each.reason)}
        for each in competition.listed
    ]
    unranked = (
        Exhibit(grid("Entries so far" if competition.hidden else "Entries without a rank", listed)) if listed else None
    )
    return replace(section, rules=notes.rules(competition), unranked=unranked)


def noise_section(folder: str, found: Sequence[Curves], colours: Mapping[str, str]) -> Section:
    panels = []
    for curves in found:
        rows = curves.rows
        lines = {label: [(rate, own[rate].score) for rate in sorted(own)] for label, own in rows.items()}
        firsts = [next(iter(own.values())) for own in rows.values()]
        picked = _picked([row for row in firsts if not row.change or len(lines[row.entry.label]) > 1])
        shown = {label: lines[label] for label in picked}
        title = curves.title + (f" ({len(shown)} of {len(rows)} systems)" if len(shown) < len(rows) else "")
        setting = curves.boards[curves.rates[-1]].setting
        terms = {curves.metric: glossary.metric_meaning(curves.metric), "0, 0.1, …": "the rate of noise, R"}
        terms |= glossary.condition_terms(setting, any_rate=True) | glossary.variant_terms(row.entry for row in firsts)
        chart = {"title": f"{curves.metric} by the rate of noise", "x": "rate of noise", "y": curves.metric}
        panel = Panel(
            key=curves.file.removesuffix(".svg"),
            name=curves.title.replace(f"{curves.metric} by rate, ", ""),
            lead="A column for each rate of noise. Systems are in the order of their mean gap to the best.",
            main=Exhibit(curves.grid, terms),
            hint="± is half the 95% interval.",
            plot=(curves.file, line_plot(title, "rate of noise", curves.metric, shown, colours)[0]),
            charts=_charts([chart | {"points": lines}], list(rows), picked, colours),
        )
        panels.append(panel)
    return Section(f"{folder}/by+noise", "score against noise rate", panels)


def _panel(board: Board, table: Ranking, cards: Mapping[str, EntryCard], colours: Mapping[str, str]) -> Panel:
    whole, suite = tables.ranking_grid(table, teams=bool(board.competition)), table is board.overall
    details = [name for name in whole.headers if name in (*table.columns, "Seeds", "Trials", "Encoders")]
    details += [name for name in whole.headers if name.startswith("Gain over ")]
    records = whole.records
    lines = [_linked(cells, cards[row.entry.folder]) for row, cells in zip(table.rows, records, strict=True)]
    if suite:
        details = [name for name in details if name not in table.columns]
    main = grid(whole.title, lines, without=["Received"] if board.competition else [*details, "Control", "Marks"])
    baseline = next((row.score for row in table.rows if row.is_baseline and not board.competition), None)
    scores = [cells[table.metric] for cells in lines]
    bars = {} if suite else {table.metric: Bars.fit(scores, baseline, table.lower_is_better)}
    terms = {}
    for metric in dict.fromkeys(each.metric for each in board.tables if suite):
        sets = ", ".join(each.name for each in board.tables if each.metric == metric)
        terms[sets] = f"the score on that set by {metric}: {glossary.metric_meaning(metric)}"
    hint = "± is half the 95% interval." if suite else "Bars are 95% intervals."
    hint += "" if suite or baseline is None else " The dashed line is the plain baseline."
    file = f"{board.setting.board}+{slug(table.name)}.svg"
    published = [figure for figure in board.published if suite or figure.set == table.name]
    panel = Panel(
        key=f"{board.setting.board}/{'all+sets' if suite else slug(table.name)}",
        name="All sets" if suite else table.name,
        lead="",
        main=Exhibit(main, terms, bars),
        hint=hint,
        plot=None if suite else (file, interval_plot(whole.title, main, bars, colours, hint)),
        beside=[_published(published)] if published else [],
    )
    if board.competition:
        return panel
    more = [{name: cells[name] for name in ("System", *details)} for cells in records]
    grids = [each.grid for each in ablations(board) if each.table is table]
    grids += [grid("More figures", more), _findings_grid(table)]
    return replace(
        panel,
        lead=notes.verdict(table),
        main=Exhibit(
            main,
            terms
            | glossary.mark_terms(mark for row in table.rows for mark in row.marks)
            | glossary.variant_terms(row.entry for row in table.rows),
            bars,
        ),
        diagnostics=[] if suite else [Exhibit(each) for each in grids if each.rows],
        charts=None if suite else _board_charts(table, colours),
        notes=notes.caveats(board),
    )


def _linked(cells: dict[str, TableCell], card: EntryCard) -> dict[str, TableCell]:
    """The row with its name as a link, and with its marks and its control as notes, which take no column."""
    name = "Team" if "Team" in cells else "System"
    marks, control = (cells[each].text if each in cells else "" for each in ("Marks", "Control"))
    linked = replace(cells[name], anchor=card.key, link=card.folder and f"../{card.folder}", note=marks)
    return cells | {name: linked} | ({"Gain": replace(cells["Gain"], note=f"over {control}")} if control else {})


def _submitter(row: Row) -> str:
    if row.entry.team or row.entry.outside:
        return row.entry.team or "an outside entrant, who named no team"
    return "the Harness project" if row.shipped else "the keepers of this leaderboard, who ran it"


def _published(figures: Sequence[Figure]) -> Exhibit:
    """A narrow table, to stand beside the ranking."""
    several = len({figure.set for figure in figures}) > 1
    rows = [
        {
            "System": TableCell(figure.system, note=figure.set if several else ""),
            "Metric": TableCell(figure.metric),
            "Score": number(figure.value, ".3f"),
        }
        for figure in figures
    ]
    terms = {figure.metric: glossary.METRICS[figure.metric] for figure in figures if figure.metric in glossary.METRICS}
    terms["Source"] = "; ".join(dict.fromkeys(figure.source for figure in figures))
    return Exhibit(grid(tables.PUBLISHED, rows), terms)


def _findings_grid(table: Ranking) -> TextTable:
    rows = []
    for row in (row for row in table.rows if row.findings):
        cells = {name: number(value, ",.0f" if value >= 100 else ".3g") for name, value in row.findings.items()}
        own = ", ".join(f"{name} {cell.text}" for name, cell in cells.items() if name not in glossary.FINDINGS)
        known = {name: cells.get(name, TableCell("")) for name in glossary.FINDINGS}
        rows.append({"System": tables.name_cell(row.entry)} | known | {"Own figures": TableCell(own)})
    return grid("What the methods found in the train labels, as means over seeds", rows)


def _picked(rows: Sequence[Row]) -> list[str]:
    """Of a short list, the last one or two are often far behind, so at most two thirds are picked from five on."""
    count = min(PICKED, max(4, len(rows) * 2 // 3))
    return [row.entry.label for at, row in enumerate(rows) if at < count or row.is_baseline]


def _board_charts(table: Ranking, colours: Mapping[str, str]) -> dict[str, Any] | None:
    timed: dict[str, Points] = {row.entry.label: [(row.seconds, row.score)] for row in table.rows if row.seconds}
    calibration = {row.entry.label: row.calibration for row in table.rows if row.calibration}
    plots: list[dict[str, Any]] = [
        {"title": "Score against compute", "x": "compute time", "y": table.metric, "points": timed, "seconds": True},
        {"title": "Calibration", "x": "confidence", "y": "share right", "points": calibration, "diagonal": True},
    ]
    plots[1]["about"] = "On the dashed line, a system is right as often as its confidence says."
    plots[0]["about"] = f"{'Lower' if table.lower_is_better else 'Higher'} and further left is better."
    labels = [row.entry.label for row in table.rows]
    return _charts(plots, labels, _picked(table.rows), colours) if timed or calibration else None


def _charts(
    plots: Sequence[dict[str, Any]], labels: Sequence[str], picked: Sequence[str], colours: Mapping[str, str]
) -> dict[str, Any]:
    series = [[label, colours[label], label in picked] for label in dict.fromkeys(labels)]
    drawn = [plot | {"points": list(plot["points"].items())} for plot in plots if plot["points"]]
    return {"series": series, "plots": drawn}
