"""Ranks, tiers and gains."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from harness.boards.board import Board, Figure, Ranking, Row
from harness.boards.rows import ScoredRow, rounded, shipped_results
from harness.data.task import Dataset, Task
from harness.results.manifest import Setting
from harness.results.scores import items_of
from harness.scoring.metrics import lower_is_better
from harness.scoring.paired import Estimate, differences

MEAN_RANK = "mean rank"

Entries = Mapping[str, Mapping[str, ScoredRow]]
"""Results by the entry's folder, then by set."""


def rank(task: Task, setting: Setting, entries: Entries, shipped: Board | None = None) -> Board:
    """The board of these entries. The project's own rows join them, unless an entry of the same name is here."""
    unranked = _not_counted(task, entries)
    counted = {folder: dict(results) for folder, results in entries.items() if folder not in unranked}
    datasets = [dataset for dataset in task.sets if any(dataset.info.name in results for results in counted.values())]
    for table in shipped.tables if shipped else []:
        for result in shipped_results(table):
            counted.setdefault(result.row.entry.folder, {}).setdefault(table.name, result)
    tables = [_set_table(dataset, task, setting, counted) for dataset in datasets]
    figures = [figure for figure in task.published if figure.noise == setting.noise and setting.split == "test"]
    return Board(
        setting=setting.model_copy(update={"source": None, "reading": {}}),
        title=task.title,
        citation=task.citation,
        overall=_suite_table(task, tables, counted, shipped) if len(tables) == len(task.members) > 1 else None,
        tables=tables,
        published=[Figure(**asdict(figure)) for figure in figures if figure.set in {table.name for table in tables}],
        unranked=list(unranked.values()),
    )


def _not_counted(task: Task, entries: Entries) -> dict[str, str]:
    """The entries that the task's rules for teams leave out, each with the reason."""
    signs = {dataset.info.name: -1 if lower_is_better(dataset.info.metric) else 1 for dataset in task.sets}
    entry = {folder: next(iter(results.values())).row.entry for folder, results in entries.items()}
    teams, left_out = defaultdict(list), {}
    for folder in sorted(entries, key=lambda folder: (entry[folder].number, folder)):
        if team := entry[folder].team:
            teams[team.casefold()].append(folder)

    def merit(folder: str) -> tuple[int, float]:
        return len(entries[folder]), sum(signs[name] * result.row.score for name, result in entries[folder].items())

    for folders in teams.values():
        allowed = folders[: task.max_entries]
        counting = {"all": allowed, "last": allowed[-1:], "best": [max(allowed, key=merit)]}[task.counts]
        for folder in folders:
            if folder not in allowed:
                left_out[folder] = f"{entry[folder].label}: a team may make {task.max_entries} entries"
            elif folder not in counting:
                left_out[folder] = f"{entry[folder].label}: only a team's {task.counts} entry counts"
    return left_out


def _set_table(dataset: Dataset, task: Task, setting: Setting, entries: Entries) -> Ranking:
    name, metric = dataset.info.name, dataset.info.metric
    results = [results[name] for results in entries.values() if name in results]
    wanted = ["soft_ce", *(figure.metric for figure in task.published if figure.set == name)]
    wanted += [] if any(each.startswith("f1_") for each in [metric, *wanted]) else ["f1_macro"]
    return Ranking(
        name=name,
        metric=metric,
        lower_is_better=lower_is_better(metric),
        items=len(items_of(dataset, setting.split)),
        columns=[each for each in dict.fromkeys(wanted) if each != metric and each in results[0].row.metrics],
        rows=_ranked([_oriented(result, lower_is_better(metric)) for result in results], lower_is_better(metric)),
    )


def _suite_table(task: Task, tables: Sequence[Ranking], entries: Entries, shipped: Board | None) -> Ranking | None:
    """Order by the mean of the ranks among complete entries; test the mean of the scores."""
    complete = [[each[table.name] for table in tables] for each in entries.values() if len(each) == len(tables)]
    if not complete:
        return None
    signs = [1 if table.lower_is_better else -1 for table in tables]
    losses = np.array([[part.row.score for part in parts] for parts in complete]) * signs
    mean_ranks = 1 + (losses[None] < losses[:, None]).sum(1).mean(1)
    before = {row.entry.folder: row.behind for row in shipped.overall.rows} if shipped and shipped.overall else {}
    results = []
    for parts, mean_rank in zip(complete, mean_ranks, strict=True):
        rows = [part.row for part in parts]
        seconds = [row.seconds for row in rows if row.seconds is not None]
        row = Row(
            entry=rows[0].entry,
            shipped=any(row.shipped for row in rows),
            behind=before.get(rows[0].entry.folder, []),
            score=rounded(mean_rank),
            seeds=min(row.seeds for row in rows),
            metrics={table.name: row.score for table, row in zip(tables, rows, strict=True)},
            seconds=round(sum(seconds), 2) if len(seconds) == len(rows) else None,
            truncated=sum(row.truncated for row in rows),
        )
        oriented = [_oriented(part, table.lower_is_better).estimate for part, table in zip(parts, tables, strict=True)]
        results.append(ScoredRow(row, Estimate.mean(oriented)))
    return Ranking(
        name=task.name,
        metric=MEAN_RANK,
        lower_is_better=True,
        items=sum(table.items for table in tables),
        columns=[table.name for table in tables],
        rows=_ranked(results, lower=True),
    )


def _oriented(result: ScoredRow, lower: bool) -> ScoredRow:
    """The result with an estimate for which higher is better."""
    estimate = result.estimate
    if lower:
        deviations = None if estimate.deviations is None else -estimate.deviations
        estimate = replace(estimate, score=-estimate.score, deviations=deviations)
    return ScoredRow(result.row, estimate)


def _ranked(results: Sequence[ScoredRow], lower: bool) -> list[Row]:
    sign = -1 if lower else 1
    results = sorted(results, key=lambda result: (-sign * result.row.score, result.row.entry.folder))
    rows, merit = [result.row for result in results], np.array([sign * result.row.score for result in results])
    folders = [row.entry.folder for row in rows]
    tested = differences([result.estimate for result in results])
    above = merit[None] > merit[:, None]
    behind = above & tested.significant & (tested.difference < 0)
    shipped = [at for at, row in enumerate(rows) if row.shipped]
    for at in shipped:  # among themselves, the project's rows were paired when their board was made
        behind[at, shipped] = above[at, shipped] & np.isin([folders[other] for other in shipped], rows[at].behind)
    ranked = []
    for at, row in enumerate(rows):
        plain = row.baseline_among(rows)
        gain = (
            rounded(merit[at] - sign * plain.score) if plain and plain is not row and row.margin is not None else None
        )
        better = [folders[other] for other in np.flatnonzero(behind[at])]
        ranked.append(row.model_copy(update={"rank": 1 + int(above[at].sum()), "behind": better, "gain": gain}))
    return ranked
