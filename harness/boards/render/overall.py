"""The overall tables that open a leaderboard."""

from collections.abc import Mapping, Sequence

from harness.boards.board import Board
from harness.boards.pooled import KINDS, PooledGain, PooledGains, comparable, pooled_gains, sources
from harness.boards.render import glossary
from harness.boards.render.exhibits import Exhibit, Panel
from harness.boards.render.notes import in_words
from harness.boards.render.plots import Bars, interval_plot
from harness.boards.render.sections import entry_key
from harness.boards.render.tables import TableCell, TextTable, conditions, grid
from harness.results.manifest import slug
from harness.systems import BASELINE

PLOT_FILE = "overall.svg"
MEANINGS = {
    "injected": "train labels were corrupted on purpose",
    "real": "train labels came with errors, and the test labels are the true ones",
    "disagreement": "annotators gave different labels to the same text",
}


def overall_grid(found: PooledGains) -> TextTable:
    """A line for each system. Controls are named unless all are the same."""
    common, rows = _common_control(found), []
    for line in found.systems:
        board, table = found.sets[next(iter(line.gains))][0]
        row = next(row for row in table.rows if row.entry is line.entry)
        name = TableCell(
            line.name,
            anchor=entry_key(board.setting.board, row.entry.folder),
            series=row.entry.label,
            note=", ".join(row.marks),
        )
        cost = "" if line.cost is None else f"{line.cost:.1f}×" if line.cost >= 0.05 else "< 0.1×"
        rows.append(
            {"System": name, "Control": TableCell("" if common else line.control)}
            | {KINDS[kind]: _gain_cell(line.gains.get(kind)) for kind in found.sets}
            | {"Cost": TableCell(cost, line.cost)}
        )
    over = f"{common}, the plain baseline" if common and common.startswith(BASELINE) else common or "its control"
    return grid(f"Each system's gain over {over}: the share of the error that it removes", rows)


def overall_panels(boards: Sequence[Board], colours: Mapping[str, str]) -> list[Panel]:
    """One for each profile and protocol, and another over the plain baseline where the controls differ from it."""
    boards = [board for board in boards if not board.competition]
    real = [board for board in boards if board.setting.page != "demo"]  # generated texts show nothing about a method
    tables = [(group, found) for group in comparable(real or boards) if (found := pooled_gains(group)).systems]
    most = max((_size(found) for _, found in tables), default=0)
    rivals = [found for _, found in tables]
    tables.sort(key=lambda each: (_size(each[1]) < most / 2, -_filled(each[1], rivals)))  # one that is just begun waits
    panels: list[Panel] = []
    for group, found in tables:
        name = conditions(group[0].setting.model_copy(update={"version": 1}), noise=False)
        is_plain, plotted = (_common_control(found) or "").startswith(BASELINE), None if panels else colours
        if is_plain or not (plain := pooled_gains(group, over_baseline=True)).systems:
            panels.append(_panel(name, found, "their mean gain", plotted))
            continue
        # A weak system with a weaker control would otherwise stand first.
        places = {line.name: at for at, line in enumerate(plain.systems)}
        found.systems.sort(key=lambda line: places.get(line.name, len(places)))
        panels.append(_panel(name, found, "their mean gain over the plain baseline", plotted))
        panels.append(_panel(f"{name}, over the plain baseline", plain, "their mean gain", None))
    return panels


def _size(found: PooledGains) -> int:
    return sum(len(line.gains) for line in found.systems)


def _filled(found: PooledGains, rivals: Sequence[PooledGains]) -> int:
    """How many of its columns have at least half as many gains as that column has in any table."""

    def gains(table: PooledGains, kind: str) -> int:
        return sum(kind in line.gains for line in table.systems)

    return sum(2 * gains(found, kind) >= max(gains(rival, kind) for rival in rivals) for kind in found.sets)


def _gain_cell(gain: PooledGain | None) -> TableCell:
    if gain is None:
        return TableCell("–")
    value, margin = 100 * gain.value, 100 * gain.margin
    return TableCell(f"{'* ' if gain.significant else ''}{value:+z.1f}% ± {margin:.1f}", value, margin=margin)


def _panel(name: str, found: PooledGains, order: str, colours: Mapping[str, str] | None) -> Panel:
    """With `colours`, it has a plot."""
    table = overall_grid(found)
    bars = {KINDS[kind]: _bars(found, kind) for kind in found.sets}
    terms = {KINDS[kind]: f"{MEANINGS[kind]}. {_sets_in_words(found, kind)}" for kind in found.sets}
    terms["%"] = "+5% means 5% less error. A set's error is its main metric where that is a loss, and else 1 minus it"
    terms["*"] = "the interval leaves out 0. Each is tested alone, so one in twenty equal systems gets a * by chance"
    if any(len(line.gains) < len(found.sets) for line in found.systems):
        terms["–"] = "the system, or its control, lacks one of the sets of that column"
    terms |= glossary.column_terms(table)
    terms |= {BASELINE: "the plain baseline, which trains on the labels as they are"}
    terms |= glossary.mark_terms(mark for cells in table.records for mark in cells["System"].note.split(", "))
    terms |= glossary.variant_terms(line.entry for line in found.systems)
    for board, _ in (each for sets in found.sets.values() for each in sets):
        terms |= glossary.condition_terms(board.setting.model_copy(update={"version": 1}), any_rate=True)

    notes = [f"Systems are in the order of {order}. A column pools the same sets for every system."]
    notes.append("An interval speaks of those sets, and not of other data.")
    if missing := [title.lower() for kind, title in KINDS.items() if kind not in found.sets]:
        notes.append(f"Nothing has been pooled for {' or '.join(missing)} under these conditions.")
    if found.left_out:
        notes.append(f"On too few of the sets to be pooled: {', '.join(found.left_out)}.")
    hint = "Bars are 95% intervals, and a point is filled where its interval leaves out 0."
    plot = (PLOT_FILE, interval_plot(table.title, table, bars, colours, f"Under {name}. {hint}")) if colours else None
    return Panel(f"overall+{slug(name)}", name, _lead(found), Exhibit(table, terms, bars), hint, plot, notes=notes)


def _bars(found: PooledGains, kind: str) -> Bars:
    """The axis makes no room for a gain over a control that is itself far behind."""
    cells = {line.name: _gain_cell(line.gains[kind]) for line in found.systems if kind in line.gains}
    bars = Bars.fit([*cells.values()], 0, gains=True)
    behind = {name for name, cell in cells.items() if bars.beyond(cell.value or 0)}
    rest = [cells[line.name] for line in found.systems if line.name in cells and line.control not in behind]
    return Bars.fit(rest, 0, gains=True) if rest else bars


def _common_control(found: PooledGains) -> str | None:
    first, *others = {line.control for line in found.systems}
    return None if others else first


def _lead(found: PooledGains) -> str:
    common, sentences = _common_control(found), []
    for kind in found.sets:
        lines = [line for line in found.systems if kind in line.gains]
        gains = [(line.gains[kind], line.name if common else f"{line.name} (over {line.control})") for line in lines]
        better = sorted((-gain.value, name) for gain, name in gains if gain.significant and gain.value > 0)
        who = in_words([name for _, name in better]) or "no system measurably"
        beats = f"beat {common or 'their controls'}" if better[1:] else f"beats {common or 'its control'}"
        sentences.append(f"With {KINDS[kind].lower()}, {who} {beats}.")
    return " ".join(sentences)


def _sets_in_words(found: PooledGains, kind: str) -> str:
    sets = found.sets[kind]
    names = [f"{table.name} {board.setting.noise or ''}".strip() for board, table in sets]
    groups = [[names[at] for at in sorted(group)] for group in sources([table for _, table in sets])]
    listed = ", ".join(group[0] if len(group) == 1 else f"[{', '.join(group)}]" for group in sorted(groups))
    shared = ". Those in brackets have the same texts, and count as one set" if len(groups) < len(names) else ""
    return f"{'Pooled over' if len(names) > 1 else 'From one set:'} {listed}{shared}"
