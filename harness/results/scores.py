"""Scoring a submission against a task."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness.data.items import Items
from harness.data.labels import Prediction, Split
from harness.data.task import Dataset, Task
from harness.errors import HarnessError
from harness.results.board_setting import check_identity
from harness.results.submission import Submission
from harness.scoring import metrics
from harness.scoring.extras import extra_scores

Scores = dict[str, dict[str, float]]


def items_of(dataset: Dataset, split: str) -> Items:
    if split not in ("dev", "test"):
        raise HarnessError(f"--split {split}: choose dev or test.")
    return dataset.dev.items if split == "dev" else dataset.test_items


def gold_of(dataset: Dataset, split: str) -> Split:
    gold = dataset.dev if items_of(dataset, split) is dataset.dev.items else dataset.test
    if gold is None:
        raise HarnessError(f"The test labels of {dataset.info.name} are private. Use --split dev.")
    return gold


def checked(submission: Submission, task: Task, split: str, where: str) -> Iterator[tuple[Dataset, list[Prediction]]]:
    """Each of the task's sets that the submission covers, with each seed's prediction in the order of its items."""
    check_identity(submission.manifest.setting, task, where)
    if unknown := submission.predictions.keys() - set(task.members):
        raise HarnessError(f"{where}: {task.name} has no set {min(unknown)!r}. Its sets: {', '.join(task.members)}.")
    datasets = [dataset for dataset in task.sets if dataset.info.name in submission.predictions]
    if not datasets:
        raise HarnessError(f"{where} covers only {', '.join(submission.predictions)}. Name one of those with --task.")
    for dataset in datasets:
        name, items = dataset.info.name, items_of(dataset, split)
        if split not in submission.predictions[name]:
            raise HarnessError(f"{where} has no {split} predictions for {name}. Add them, or change --split.")
        aligned = submission.predictions[name][split].aligned(items, dataset.info.schema, f"{where}, {name} {split}")
        yield dataset, list(aligned.seeds.values())


def mean_over_seeds(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([seed[name] for seed in scores])) for name in scores[0]}


def scores_of(prediction: Prediction, gold: Split, dataset: Dataset, task: Task) -> dict[str, float]:
    """Every metric of one seed, the main one first and the task's extra ones last."""
    folder = Path(str(task.source.get("source"))).parent
    extras = extra_scores(task.extra_metrics, folder, prediction, gold, dataset.info)
    return metrics.score(prediction, gold, dataset.info) | extras


def score_submission(submission: Submission, task: Task, split: str = "test", where: str = "The submission") -> Scores:
    """For each set, each metric's mean over seeds."""
    return {
        dataset.info.name: mean_over_seeds([scores_of(seed, gold_of(dataset, split), dataset, task) for seed in seeds])
        for dataset, seeds in checked(submission, task, split, where)
    }
