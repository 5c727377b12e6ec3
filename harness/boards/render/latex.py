"""Tables that compile with no package, and the BibTeX of what they show. Whatever a user wrote stays text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from harness.boards.board import Board, Gain, Ranking, Row, newest_first
from harness.boards.render.ablation import NOT_SET, Ablation, ablations
from harness.boards.render.glossary import MARKS
from harness.boards.render.noise_curves import noise_curves
from harness.boards.render.tables import bare_label, conditions, heading, one_line
from harness.errors import HarnessError
from harness.names import match

_ESCAPES = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
_ESCAPES |= {each: f"\\{each}" for each in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}
_ESCAPES |= {"†": r"\dag{}"}
MOST_DIGITS = 6


def escaped(text: str) -> str:
    return one_line(text).translate(str.maketrans(_ESCAPES))


def spelled(name: str, boards: Sequence[Board]) -> str:
    """The label or the system that `name` spells, among the boards' entries."""
    entries = [row.entry for board in boards for table in board.tables for row in table.rows]
    return match(name, sorted({each for entry in entries for each in (entry.label, entry.system)}), "entry")


def tables(boards: Sequence[Board], systems: Sequence[str] = (), digits: int = 3) -> str:
    """Systems by noise rate, systems by set, and each ablation. `systems` keeps to those entries, in that order."""
    if not 1 <= digits <= MOST_DIGITS:
        raise HarnessError(f"--digits {digits}: choose from 1 to {MOST_DIGITS}.")
    systems = [spelled(name, boards) for name in systems]
    made = [_by_column(about, columns, systems, digits) for about, columns in _layouts(boards)]
    for board in newest_first(boards):
        for each in ablations(board):
            if not systems or each.rows[0].entry.system in systems:
                made.append(_by_value(each, board, digits))
    return "\n\n".join(filter(None, made))


def bibliography(boards: Sequence[Board], systems: Sequence[str] = ()) -> str:
    """Each entry once, by its key. A comment names whatever has none."""
    systems = [spelled(name, boards) for name in systems]
    sources = []
    for board in newest_first(boards):
        rows = [row for table in board.tables for row in _chosen(table.rows, systems)]
        sources += [(board.setting.task, board.bibtex)] if rows else []
        sources += [(bare_label(row.entry), row.entry.bibtex) for row in rows]
    entries: dict[str, str] = {}
    for entry in (entry for _, text in sources for entry in re.split(r"^(?=\s*@)", text, flags=re.MULTILINE)):
        if key := re.match(r"\s*@\w+\s*\{\s*([^,\s]+)", entry):
            entries.setdefault(key[1].casefold(), "\n".join(map(one_line, entry.strip().splitlines())))
    lacking = sorted({name for name, _ in sources} - {name for name, text in sources if text})
    comment = one_line(f"% No BibTeX is recorded for: {', '.join(lacking)}").replace("@", " at ")  # @ starts an entry
    return "\n\n".join([*entries.values(), *([comment] if lacking else [])])


def _layouts(boards: Sequence[Board]) -> Iterator[tuple[str, dict[str, Ranking]]]:
    """What each table is about, and its columns. A lone set without noise needs none if it is another's rate 0."""
    curves = [each for each in noise_curves(boards) if each.rates != [0]]
    for board in newest_first(boards):
        in_a_curve = any(each.boards.get(0) is board for each in curves)
        if not board.setting.noise and (len(board.tables) > 1 or not in_a_curve):
            yield f"{board.setting.task} ({heading(board)})", {table.name: table for table in board.tables}
    for each in curves:
        last = each.rates[-1]
        shared = conditions(each.boards[last].setting.model_copy(update={"noise": None}))
        about = f"{each.tables[last].name} ({shared}) by the rate of {each.kind}"
        yield about, {f"{rate:g}": table for rate, table in each.tables.items()}


def _chosen(rows: Sequence[Row], systems: Sequence[str]) -> list[Row]:
    """A system's name means its regular entry, or where there is none, its variants."""
    found = [
        [row for row in rows if row.entry.label == name] or [row for row in rows if row.entry.system == name]
        for name in systems
    ]
    return list({row.entry.folder: row for own in found for row in own}.values()) if systems else list(rows)


def _by_column(about: str, columns: Mapping[str, Ranking], systems: Sequence[str], digits: int) -> str:
    shown = {header: rows for header, table in columns.items() if (rows := _chosen(table.rows, systems))}
    if not shown:
        return ""
    by_entry: dict[str, list[Row]] = defaultdict(list)
    for row in (row for rows in shown.values() for row in rows):
        by_entry[row.entry.folder].append(row)
    order = sorted(by_entry.values(), key=lambda own: (-len(own), sum(row.rank for row in own)))
    firsts = _chosen([own[0] for own in order], systems)
    cells = [_cells(rows, columns[header], digits, lambda row: row.main_gain) for header, rows in shown.items()]
    rows = [row for own in shown.values() for row in own]
    budgets = {(row.entry.trials, row.entry.seeds, row.entry.regular_budget) for row in rows}
    entries = [row.entry for row in firsts]
    if len(budgets) == 1 and not entries[0].regular_budget:  # said once, and not in every name
        about += f", with {entries[0].trials} tuning trials"
        entries = [entry.model_copy(update={"regular_budget": True}) for entry in entries]
    body = [
        [escaped(entry.label), *(column.get(row.entry.folder, "--") for column in cells)]
        for row, entry in zip(firsts, entries, strict=True)
    ]
    caption = _caption(about, {header: columns[header] for header in shown}, rows, _controls_by_column(shown))
    return _table(["System", *shown], body, caption)


def _by_value(ablation: Ablation, board: Board, digits: int) -> str:
    rows, table = ablation.rows, ablation.table
    whole = any(row.change for row in rows)
    cells = _cells(rows, table, digits, lambda row: row.change if whole else row.main_gain)
    body = [[*map(escaped, ablation.values(row)), cells[row.entry.folder]] for row in rows]
    about = f"{table.name} ({heading(board)}) for {ablation.system}, by {', '.join(ablation.parameters)}"
    caption = _caption(about, {table.name: table}, rows, "the first row" if whole else _controls_in_words(rows))
    if any(NOT_SET in ablation.values(row) for row in rows):
        caption += " A parameter that is not set is tuned, or keeps its default."
    return _table([*ablation.parameters, table.metric], body, caption)


def _cells(rows: Sequence[Row], table: Ranking, digits: int, gain_of: Callable[[Row], Gain | None]) -> dict[str, str]:
    """One column, by the entry's folder. Every score that is printed like the best is bold."""
    best = f"{(min if table.lower_is_better else max)(row.score for row in rows):.{digits}f}"
    cells = {}
    for row in rows:
        score, gain = f"{row.score:.{digits}f}", gain_of(row)
        mark = ("$^*$" if gain.value > 0 else r"$^\dagger$") if gain and gain.significant else ""
        number = rf"\textbf{{{score}}}" if score == best else score
        cells[row.entry.folder] = rf"{number}{{\scriptsize\,$\pm${row.margin:.{digits}f}}}{mark}"
    return cells


def _controls_by_column(columns: Mapping[str, Sequence[Row]]) -> str:
    """One phrase, unless an entry's control differs between the columns, as when a board lacks it."""
    rows = [row for own in columns.values() for row in own]
    pairs = {(row.entry.label, row.main_gain and row.main_gain.control) for row in rows}
    if len(pairs) == len({label for label, _ in pairs}):
        return _controls_in_words(rows)
    phrases = {header: _controls_in_words(own) for header, own in columns.items()}
    return ", and ".join(f"{phrase} in column {header}" for header, phrase in phrases.items() if phrase)


def _controls_in_words(rows: Sequence[Row]) -> str:
    """Such as `a`, or `its control (b for c; otherwise a)`."""
    users = defaultdict(set)
    for row in rows:
        if row.gains:
            users[row.gains[0].control].add(row.entry.label)
    if len(users) < 2:
        return next(iter(users), "")
    usual, *others = sorted(users, key=lambda control: (-len(users[control]), control))
    exceptions = "; ".join(f"{control} for {', '.join(sorted(users[control]))}" for control in others)
    return f"its control ({exceptions}; otherwise {usual})"


def _caption(about: str, columns: Mapping[str, Ranking], rows: Sequence[Row], control: str) -> str:
    metrics = defaultdict(list)
    for header, table in columns.items():
        metrics[f"{table.metric}, where {'lower' if table.lower_is_better else 'higher'} is better"].append(header)
    measured = "; ".join(name if len(metrics) == 1 else f"{name} ({', '.join(own)})" for name, own in metrics.items())
    fewest, most = min(row.seeds for row in rows), max(row.seeds for row in rows)
    seeds = f"the mean of {most if fewest == most else f'{fewest} to {most}'} seeds" if most > 1 else "from one seed"
    sentences = [
        f"Results on {about}: {measured}.",
        f"Each score is {seeds}, ± half the width of its 95% interval over items{' and seeds' if most > 1 else ''}.",
        "The best in each column is bold.",
    ]
    if control:
        sentences.append(
            f"* marks an entry that is significantly better, and † one that is significantly worse, than {control}. "
            "The test is two-sided at 5%, paired by item and by seed, and not corrected for the number of entries."
        )
    for mark, meaning in MARKS.items():
        if marked := sorted({row.entry.label for row in rows if mark in row.marks}):
            sentences.append(f"For {', '.join(marked)}: {meaning}.")
    return " ".join(sentences)


def _table(headers: Sequence[str], body: Sequence[Sequence[str]], caption: str) -> str:
    """A wide table spans both columns of a page."""
    kind = "table*" if len(headers) > 3 else "table"
    first, *others = (" & ".join(cells) + r" \\" for cells in [[*map(escaped, headers)], *body])
    lines = [
        rf"\begin{{{kind}}}[t]",
        r"\centering\small\renewcommand{\arraystretch}{1.15}",
        rf"\begin{{tabular}}{{{'l' * len(headers)}}}",
        r"\hline",
        first,
    ]
    lines += [r"\hline", *others, r"\hline", r"\end{tabular}", rf"\caption{{{escaped(caption)}}}", rf"\end{{{kind}}}"]
    return "\n".join(lines)
