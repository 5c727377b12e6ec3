"""What a board says in sentences: who beats the baseline, a competition's rules, and what a reader must know."""

from collections.abc import Sequence

from harness.boards.board import Board, Competition, Ranking
from harness.boards.render.glossary import MARKS, OWN_MODEL, PROFILES
from harness.boards.render.tables import moment
from harness.systems import BASELINE

MOST_NAMED = 5


def in_words(names: Sequence[str]) -> str:
    """`a, b and c`, or the first few and how many more."""
    shown = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} others"] if len(names) > MOST_NAMED else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def verdict(table: Ranking) -> str:
    """One sentence on who beats the plain baseline, when all pairs are tested at once."""
    baselines = [row for row in table.rows if row.is_baseline]
    if not baselines:
        return f"The plain baseline, {BASELINE}, is not on this board, so nothing is measured against it."
    met = [(row, plain) for row in table.rows if not row.is_baseline and (plain := row.baseline_among(baselines))]
    if not met:
        return f"No entry has been measured against the plain baseline, {BASELINE}, with its budget."
    sure = [row.entry.label for row, plain in met if row.entry.folder in plain.behind]
    ahead = [row.entry.label for row, _ in met if (gain := row.over_baseline) and gain.significant and gain.value > 0]
    sentence = f"{in_words(sure) or 'No entry'} {'beat' if sure[1:] else 'beats'} the plain baseline, {BASELINE}"
    sentence += "" if sure else ", by a clear margin"
    if unsure := [label for label in ahead if label not in sure]:
        sentence += f"; the lead of {in_words(unsure)} holds when tested alone, but may be chance among so many entries"
    return f"{sentence}."


def rules(competition: Competition) -> str:
    """A competition's times, and which entries count."""
    times = {"Opens": competition.opens, "Closes": competition.closes}
    sentences = [f"{name}: {moment(time)} UTC." for name, time in times.items() if time]
    if most := competition.max_entries:
        sentences.append(f"A team may make {most} {'entry' if most == 1 else 'entries'}.")
    counts = "Every entry" if competition.counts == "all" else f"A team's {competition.counts} entry"
    sentences.append(f"{counts} is ranked.")
    return " ".join([*sentences, *(["The scores are shown after the close."] if competition.hidden else [])])


def notes(board: Board) -> list[str]:
    """All that a reader must know about this board, for a place that has no glossary."""
    if board.competition:
        return [rules(board.competition), *(f"Not ranked: {reason}." for reason in board.unranked)]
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
    lines += [f"Marked {mark}: {meaning}." for mark, meaning in MARKS.items() if mark in used]
    if any(row.entry.plugin for row in rows):
        lines.append("An entry named as a plugin is a user's own system, and not the built-in one of that name.")
    return lines + caveats(board)


def caveats(board: Board) -> list[str]:
    """What is missing from the board: more seeds, a control, or an entry."""
    rows, lines = [row for table in board.all_tables for row in table.rows], []
    if any(row.seeds == 1 and not row.entry.outside for row in rows):
        lines.append("An entry with one seed is tested on those predictions alone; another run could differ by more.")
    lacking: dict[tuple[str, bool], set[str]] = {}
    for row in (row for row in rows if row.entry.controls):
        for control in row.missing_controls:
            stood_in = control == row.entry.controls[0] and any(gain.control.startswith(BASELINE) for gain in row.gains)
            lacking.setdefault((control, stood_in), set()).add(row.entry.system)
    lines += [
        f"{control}, {'the' if stood_in else 'a'} control of {', '.join(sorted(systems))}, is not on the board"
        + (f", so the gain is over {BASELINE}." if stood_in else ".")
        for (control, stood_in), systems in sorted(lacking.items())
    ]
    return lines + [f"Not ranked: {reason}." for reason in board.unranked]
