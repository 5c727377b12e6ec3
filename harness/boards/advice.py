"""One sentence on which system a board speaks for."""

from harness.boards.board import Board
from harness.boards.render.tables import one_line
from harness.data.content import has_several_votes
from harness.data.task import Task
from harness.systems import BASELINE


def advice(board: Board, task: Task) -> str:
    if board.competition:
        return ""
    table = board.all_tables[0]
    baseline = next((row for row in table.rows if row.is_baseline), None)
    if baseline is None:
        return f"Add {BASELINE}, the plain baseline, to learn whether any system beats it."
    better = next((row for row in table.rows if row.entry.folder in baseline.behind), None)
    if better is None:
        sentence = f"No system beats the plain baseline measurably, so use {BASELINE}"
        if any(
            gain.significant and gain.value > 0
            for row in table.rows
            for gain in row.gains
            if gain.control == baseline.entry.label
        ):
            sentence += " (among so many entries, a marked gain may be chance)"
    else:
        scores = f"{table.metric} {better.score:.3f} against {baseline.score:.3f}"
        sentence = f"Use {better.entry.label}: it beats the plain baseline measurably ({scores})"
    if any(each.test and each.train_truth is None and has_several_votes(each.test) for each in task.sets):
        sentence += "; the test labels are themselves votes, which favours systems that copy the majority"
    return one_line(f"{sentence}.")
