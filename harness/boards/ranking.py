"""Ranks, tiers and gains."""

import heapq
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Literal

import numpy as np

from harness.boards.board import Board, Competition, Figure, Gain, Ranking, Row, rounded
from harness.boards.rows import ScoredRow, errors_of
from harness.boards.team_rules import left_out
from harness.data.content import has_several_votes
from harness.data.task import Dataset, Task
from harness.results.manifest import Setting
from harness.results.scores import items_of
from harness.scoring.metrics import lower_is_better
from harness.scoring.paired import ALPHA, Differences, differences, tiers
from harness.systems import BASELINE

MEAN_RANK = "mean rank"
TEXT_HASHES = 16

Entries = Mapping[str, Mapping[str, ScoredRow]]
"""Results by the entry's folder, then by set."""


def make_board(task: Task, setting: Setting, entries: Entries, released: bool = False) -> Board:
    """The board of these entries, with a table for each set on which an entry that is not the project's counts.

    A phase that hides its scores has no tables until they are `released`.
    """
    phase = task.phase(setting.phase)
    hidden = bool(phase and phase.scores == "hidden" and not released)
    unranked = left_out(task, phase, entries, hidden)
    of_teams = all(result.row.entry.team for results in entries.values() for result in results.values())
    limit, counts = task.rules(phase)
    times = phase.model_dump(include={"opens", "closes"}) if phase else {}
    competition = Competition(**times, max_entries=limit, counts=counts, hidden=hidden, listed=[*unranked.values()])
    counted = {folder: results for folder, results in entries.items() if folder not in unranked}
    own = {name for results in counted.values() for name, result in results.items() if not result.row.shipped}
    tables = [_set_table(dataset, task, setting, counted) for dataset in task.sets if dataset.info.name in own]
    figures = [figure for figure in task.published if figure.noise == setting.noise and setting.split == "test"]
    board = Board(
        setting=setting.model_copy(update={"source": None, "reading": {}}),
        title=task.title,
        citation=task.citation,
        bibtex=task.bibtex,
        overall=_suite_table(task, tables, counted) if len(tables) == len(task.members) > 1 else None,
        tables=tables,
        published=[Figure(**asdict(figure)) for figure in figures if figure.set in own],
        competition=competition if phase or (of_teams and task.identity in task.board_name) else None,
        unranked=[f"{each.entry.label}: {each.reason}" for each in unranked.values() if each.reason],
    )
    return with_tests(board, entries)


def with_tests(board: Board, entries: Entries, control: str | None = None) -> Board:
    """The board with each row's rank, tier and gains. `control` names an entry to take for everyone's control."""

    def tested(table: Ranking, sets: Sequence[Ranking]) -> Ranking:
        def on_set(part: Ranking) -> Differences:
            estimates = [entries[row.entry.folder][part.name].estimate for row in table.rows]
            return differences([-each if part.lower_is_better else each for each in estimates])

        return table.model_copy(update={"rows": _ranked(table, Differences.mean([*map(on_set, sets)]), control)})

    overall = board.overall and tested(board.overall, board.tables)
    return board.model_copy(update={"overall": overall, "tables": [tested(table, [table]) for table in board.tables]})


def _set_table(dataset: Dataset, task: Task, setting: Setting, entries: Entries) -> Ranking:
    name, metric = dataset.info.name, dataset.info.metric
    rows = [results[name].row for results in entries.values() if name in results]
    wanted = ["soft_ce", *(figure.metric for figure in task.published if figure.set == name)]
    wanted += [] if any(each.startswith("f1_") for each in [metric, *wanted]) else ["f1_macro"]
    items = items_of(dataset, setting.split)
    return Ranking(
        name=name,
        metric=metric,
        lower_is_better=lower_is_better(metric),
        items=len(items),
        noise="injected" if setting.noise else _own_noise(dataset),
        texts=heapq.nsmallest(TEXT_HASHES, {zlib.crc32(text.encode()) for text in items.texts}),
        columns=[each for each in dict.fromkeys(wanted) if each != metric and each in rows[0].metrics],
        rows=_best_first(rows, lower_is_better(metric)),
    )


def _own_noise(dataset: Dataset) -> Literal["real", "disagreement"] | None:
    train, truth = dataset.train, dataset.train_truth
    if truth is not None:
        return None if np.array_equal(truth, train.labels) else "real"
    return "disagreement" if train.votes.names or has_several_votes(train) else None


def _suite_table(task: Task, tables: Sequence[Ranking], entries: Entries) -> Ranking | None:
    """Order by the mean of the ranks among complete entries; test the mean of the scores."""
    complete = [[each[table.name] for table in tables] for each in entries.values() if len(each) == len(tables)]
    if not complete:
        return None
    signs = [1 if table.lower_is_better else -1 for table in tables]
    losses = np.array([[part.row.score for part in parts] for parts in complete]) * signs
    mean_ranks = 1 + (losses[None] < losses[:, None]).sum(1).mean(1)
    overall = []
    for parts, mean_rank in zip(complete, mean_ranks, strict=True):
        rows = [part.row for part in parts]
        seconds = [row.seconds for row in rows if row.seconds is not None]
        row = Row(
            entry=rows[0].entry,
            shipped=any(row.shipped for row in rows),
            score=rounded(mean_rank),
            seeds=min(row.seeds for row in rows),
            metrics={table.name: row.score for table, row in zip(tables, rows, strict=True)},
            seconds=round(sum(seconds), 2) if len(seconds) == len(rows) else None,
            truncated=sum(row.truncated for row in rows),
        )
        overall.append(row)
    return Ranking(
        name=task.name,
        metric=MEAN_RANK,
        lower_is_better=True,
        items=sum(table.items for table in tables),
        columns=[table.name for table in tables],
        rows=_best_first(overall, lower=True),
    )


def _best_first(rows: Sequence[Row], lower: bool) -> list[Row]:
    return sorted(rows, key=lambda row: (row.score if lower else -row.score, row.entry.folder))


def _ranked(table: Ranking, tested: Differences, control: str | None) -> list[Row]:
    """`tested` compares the table's rows, and in it higher is better."""
    rows, scores = table.rows, [row.score for row in table.rows]
    ranks = [1 + scores.index(score) for score in scores]
    behind = np.greater.outer(ranks, ranks) & tested.significant & (tested.difference < 0)
    folders = [row.entry.folder for row in rows]
    place, against = {folder: at for at, folder in enumerate(folders)}, cache(tested.against)

    def gain(row: Row, other: Row) -> Gain:
        at, pairs = place[row.entry.folder], against(place[other.entry.folder])
        return Gain(
            control=other.entry.label,
            value=rounded(pairs.difference[at]),
            margin=rounded(pairs.margin[at]),
            significant=bool(pairs.p[at] <= ALPHA),
            errors=errors_of(pairs, at),
        )

    ranked, baselines = [], [row for row in rows if row.is_baseline]
    for row, rank, tier, beaten in zip(rows, ranks, tiers(ranks, behind), behind, strict=True):
        controls, missing = _controls(row, rows, control)
        whole, plain = _without_overrides(row, rows), row.baseline_among(baselines)
        found = {
            "rank": rank,
            "tier": tier,
            "behind": [folders[other] for other in np.flatnonzero(beaten)],
            "gains": [gain(row, other) for other in controls],
            "over_baseline": plain and gain(row, plain),
            "missing_controls": missing,
            "change": whole and gain(row, whole),
        }
        ranked.append(row.model_copy(update=found))
    return ranked


def _controls(row: Row, rows: Sequence[Row], chosen: str | None) -> tuple[list[Row], list[str]]:
    """The rows that this one is measured against, and the names of its controls that are not on the board."""
    if chosen and (named := next((other for other in rows if other.entry.label == chosen), None)):
        return ([] if named is row else [named]), []
    wanted = [chosen] if chosen else row.entry.controls or [BASELINE]
    found = {name: row.control_among(rows, name) for name in wanted}
    missing = [name for name in wanted if not found[name] and not row.is_run_of(name)]
    if wanted[0] in missing:
        found = {BASELINE: row.control_among(rows, BASELINE)} | found
    return [other for other in found.values() if other], missing


def _without_overrides(row: Row, rows: Sequence[Row]) -> Row | None:
    if not row.entry.overrides:
        return None
    folder = row.entry.model_copy(update={"overrides": {}}).folder
    return next((other for other in rows if other.entry.folder == folder), None)
