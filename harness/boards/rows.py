"""One entry's result on each set, recomputed from its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.boards.board import PLACES, Ranking, Row
from harness.data.labels import Prediction, SetInfo, Split
from harness.data.task import Task
from harness.results.manifest import SetRecord
from harness.results.scores import checked, gold_of, mean_over_seeds
from harness.results.submission import Submission
from harness.scoring import metrics
from harness.scoring.paired import Estimate

CALIBRATION_BINS = 10
FEWEST_IN_A_BIN = 5


@dataclass(frozen=True, eq=False)
class ScoredRow:
    """A row that is not ranked yet, with what the paired test needs."""

    row: Row
    estimate: Estimate


def rounded(value: float) -> float:
    """Processors differ in the last bits, and a board's bytes must not."""
    return round(float(value), PLACES) + 0.0


def estimate_of(seeds: Sequence[Prediction], gold: Split, info: SetInfo) -> Estimate:
    values = np.stack([metrics.per_item(info.metric, seed, gold, info.schema) for seed in seeds])
    return Estimate.of(values.mean(1), values.mean(0))


def results_of(submission: Submission, task: Task, where: str) -> dict[str, ScoredRow]:
    manifest, results = submission.manifest, {}
    for dataset, seeds in checked(submission, task, manifest.setting.split, where):
        gold, info, record = gold_of(dataset, manifest.setting.split), dataset.info, manifest.sets[dataset.info.name]
        estimate = estimate_of(seeds, gold, info)
        means = mean_over_seeds([metrics.score(seed, gold, info) for seed in seeds])
        row = Row(
            entry=manifest.entry,
            score=rounded(means[info.metric]),
            margin=rounded(estimate.margin),
            item_error=rounded(estimate.item_variance**0.5),
            seeds=len(seeds),
            spread=rounded((estimate.seed_variance * len(seeds)) ** 0.5) if len(seeds) > 1 else None,
            metrics={name: rounded(value) for name, value in means.items()},
            encoders=[encoder.name for encoder in record.encoders],
            seconds=None if record.seconds is None else round(record.seconds, 2),
            truncated=record.truncated,
            findings=_findings(record),
            calibration=_calibration(seeds, gold),
        )
        results[info.name] = ScoredRow(row, estimate)
    return results


def shipped_results(table: Ranking) -> list[ScoredRow]:
    """The project's rows come without predictions, so they have a standard error but cannot be paired."""
    return [
        ScoredRow(
            row.model_copy(update={"shipped": True}),
            Estimate(row.score, table.items, row.item_error**2, row.seeds, (row.spread or 0) ** 2 / row.seeds),
        )
        for row in table.rows
    ]


def _findings(record: SetRecord) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for seed in record.seeds:
        for name, value in seed.findings.items():
            if value is not None and np.isfinite(value):
                values.setdefault(name, []).append(value)
    return {name: rounded(sum(each) / len(each)) for name, each in values.items()}


def _calibration(seeds: Sequence[Prediction], gold: Split) -> list[tuple[float, float]]:
    chosen = [(seed.probabilities, seed.probabilities.argmax(-1)[..., None]) for seed in seeds]
    confidence = np.concatenate([np.take_along_axis(probabilities, top, -1).ravel() for probabilities, top in chosen])
    share = np.concatenate([np.take_along_axis(gold.soft, top, -1).ravel() for _, top in chosen])
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    sums = zip(np.bincount(bins), np.bincount(bins, confidence), np.bincount(bins, share), strict=True)
    return [(round(x / count, 3), round(y / count, 3)) for count, x, y in sums if count >= FEWEST_IN_A_BIN * len(seeds)]
