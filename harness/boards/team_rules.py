"""Which entries a task's rules leave out of the ranking: late ones, those over the limit, and all before the close."""

from collections import defaultdict
from collections.abc import Mapping

from harness.boards.board import Unranked
from harness.boards.rows import ScoredRow
from harness.data.definition import Phase
from harness.data.task import Task
from harness.scoring.metrics import lower_is_better


def left_out(
    task: Task, phase: Phase | None, entries: Mapping[str, Mapping[str, ScoredRow]], hidden: bool
) -> dict[str, Unranked]:
    """The entries that are not ranked, by folder, in the order of their teams and numbers.

    If the scores are `hidden`, that is all of them, and no reason depends on a score.
    """
    signs = {dataset.info.name: -1 if lower_is_better(dataset.info.metric) else 1 for dataset in task.sets}
    entry = {folder: next(iter(results.values())).row.entry for folder, results in entries.items()}
    teams, listed = defaultdict(list), {}
    for folder in sorted(entries, key=lambda folder: (entry[folder].number, folder)):
        if team := entry[folder].team:
            teams[team.casefold()].append(folder)

    def merit(folder: str) -> tuple[int, float]:
        return len(entries[folder]), sum(signs[name] * result.row.score for name, result in entries[folder].items())

    limit, counts = task.rules(phase)
    for _, folders in sorted(teams.items()):
        late = [folder for folder in folders if phase and phase.is_over(entry[folder].received)]
        allowed = [each for each in folders if each not in late and (not limit or entry[each].number <= limit)]
        best = allowed if hidden else sorted(allowed, key=merit, reverse=True)[:1]
        counting = {"all": allowed, "last": allowed[-1:], "best": best}[counts]
        for folder in folders:
            if folder in late:
                listed[folder] = Unranked(entry=entry[folder], reason="it came after the close", late=True)
            elif folder not in allowed:
                listed[folder] = Unranked(entry=entry[folder], reason=f"a team may make {limit} entries")
            elif folder not in counting:
                listed[folder] = Unranked(entry=entry[folder], reason=f"only a team's {counts} entry counts")
            elif hidden:
                listed[folder] = Unranked(entry=entry[folder])
    return listed
