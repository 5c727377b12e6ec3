"""One entry's result on each set, recomputed from its predictions."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.boards.board import Row, rounded
from harness.data.labels import Prediction, SetInfo, Split
from harness.data.task import Dataset, Task
from harness.results.manifest import SetRecord
from harness.results.scores import checked, gold_of, mean_over_seeds
from harness.results.submission import Submission
from harness.scoring import metrics
from harness.scoring.paired import Differences, Estimate

CALIBRATION_BINS = 10
FEWEST_IN_A_BIN = 5


@dataclass(frozen=True, eq=False)
class ScoredRow:
    """A row that is not ranked yet, with what the paired test needs."""

    row: Row
    estimate: Estimate


def estimate_of(seeds: Mapping[int, Prediction], gold: Split, info: SetInfo) -> Estimate:
    numbers = sorted(seeds)
    values = np.stack([metrics.per_item(info.metric, seeds[number], gold, info.schema) for number in numbers])
    return Estimate(dict(zip(numbers, values.mean(1).tolist(), strict=True)), values)


def errors_of(tested: Differences, at: int | tuple[int, int]) -> tuple[float, float]:
    return rounded(tested.item_variance[at] ** 0.5), rounded(tested.cell_variance[at] ** 0.5)


def numbered(submission: Submission, task: Task, split: str, where: str) -> dict[Dataset, dict[int, Prediction]]:
    """The checked predictions for each set, by the seed's number."""
    return {
        dataset: dict(zip(submission.predictions[dataset.info.name][split].seeds, seeds, strict=True))
        for dataset, seeds in checked(submission, task, split, where)
    }


def results_of(submission: Submission, task: Task, where: str) -> dict[str, ScoredRow]:
    manifest, results = submission.manifest, {}
    for dataset, seeds in numbered(submission, task, manifest.setting.split, where).items():
        gold, info, record = gold_of(dataset, manifest.setting.split), dataset.info, manifest.sets[dataset.info.name]
        estimate = estimate_of(seeds, gold, info)
        scores = {number: metrics.score(seeds[number], gold, info) for number in estimate.scores}
        means, alone = mean_over_seeds(list(scores.values())), estimate.against_zero
        row = Row(
            entry=manifest.entry,
            score=rounded(means[info.metric]),
            margin=rounded(alone.margin[0, 1]),
            errors=errors_of(alone, (0, 1)),
            seeds=len(seeds),
            spread=rounded(statistics.stdev(estimate.scores.values())) if len(seeds) > 1 else None,
            metrics=_all_rounded(means),
            by_seed={number: _all_rounded(own) for number, own in scores.items()},
            parameters=record.parameters,
            encoders=[encoder.name for encoder in record.encoders],
            seconds=None if record.seconds is None else round(record.seconds, 2),
            hardware=None if record.seconds is None else record.hardware,
            truncated=record.truncated,
            findings=_findings(record),
            calibration=_calibration(list(seeds.values()), gold),
        )
        results[info.name] = ScoredRow(row, estimate)
    return results


def _all_rounded(values: Mapping[str, float]) -> dict[str, float]:
    return {name: rounded(value) for name, value in values.items()}


def _findings(record: SetRecord) -> dict[str, float]:
    """A count that a seed does not report is 0. A share of nothing is reported as None, and has no part in the mean."""
    means = {}
    for name in dict.fromkeys(name for seed in record.seeds for name in seed.findings):
        values = [seed.findings.get(name, 0) for seed in record.seeds]
        if defined := [value for value in values if value is not None and np.isfinite(value)]:
            means[name] = rounded(statistics.fmean(defined))
    return means


def _calibration(seeds: Sequence[Prediction], gold: Split) -> list[tuple[float, float]]:
    chosen = [(seed.probabilities, seed.probabilities.argmax(-1)[..., None]) for seed in seeds]
    confidence = np.concatenate([np.take_along_axis(probabilities, top, -1).ravel() for probabilities, top in chosen])
    share = np.concatenate([np.take_along_axis(gold.soft, top, -1).ravel() for _, top in chosen])
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    sums = zip(np.bincount(bins), np.bincount(bins, confidence), np.bincount(bins, share), strict=True)
    return [(round(x / count, 3), round(y / count, 3)) for count, x, y in sums if count >= FEWEST_IN_A_BIN * len(seeds)]
