"""The main job: tune a system on a task, fit it, score it, and put it on the board."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.protocol import prepare
from harness.data.task import Task
from harness.files import check_writable
from harness.progress import note
from harness.results import submission as stored
from harness.results.manifest import Manifest
from harness.results.scores import Scores, mean_over_seeds, score_submission
from harness.runner.registry import find_system
from harness.runner.request import Request
from harness.scoring import metrics

if TYPE_CHECKING:
    from harness.runner.experiment import Plan


@dataclass(frozen=True)
class Result:
    scores: Scores
    """For each set, each metric's mean over the seeds."""
    split: str
    """What the scores are on: `dev` if that was asked for, or if the test labels are private."""
    prior: Scores
    """The scores of predicting the mean train distribution."""
    manifest: Manifest
    """The parameters, trials and costs."""
    task: Task
    submission: Path | None = None
    board: Path | None = None


def run(system: Any, task: Any, *, out: str | Path = ".", **options: Any) -> Result:
    """Do what `harness run` does. `options` are the fields of `Request`."""
    request, out = Request(system, task, **options), Path(out)
    loaded = request.load_task()
    for line in loaded.notes:
        note(line)
    plan = request.plan()
    if request.split == "test":
        check_writable(out)
    made = predict(request, plan, loaded, out)
    split = "dev" if any(dataset.test is None for dataset in loaded.sets) else request.split
    prior = predict(request, replace(plan, system=find_system("prior"), overrides={}), loaded, out)
    if request.split == "dev":
        return Result(dev_scores(made, plan, loaded), split, dev_scores(prior, plan, loaded), made.manifest, loaded)
    path, board = publish(made, loaded, out)
    scores, floor = (score_submission(each, loaded, split) for each in (stored.load(path), prior))
    return Result(scores, split, floor, made.manifest, loaded, path, board)


def predict(request: Request, plan: Plan, task: Task, out: Path) -> stored.Submission:
    """All the work of a run. Nothing is written but the cache."""
    from harness.runner import entry

    suite = task.sets if "suite" in plan.uses else ()
    if suite and len(task.sets) < len(task.members):
        suite = request.load_task(task.source["source"].rpartition("/")[0]).sets
    splits = ["dev"] if request.split == "dev" else ["dev", "test"]
    return entry.submission(plan, task, entry.run_sets(plan, task, splits, suite), out)


def publish(submission: stored.Submission, task: Task, out: Path) -> tuple[Path, Path | None]:
    """Save a submission and update its board. Returns the paths of both."""
    from harness.reports.leaderboard import update_board

    path = stored.save(submission, out)
    private = any(dataset.test is None for dataset in task.sets)
    return path, None if private else update_board(out, task, submission.manifest.setting)


def dev_scores(submission: stored.Submission, plan: Plan, task: Task) -> Scores:
    """Against the dev labels that the system was given, with any injected noise."""
    scores = {}
    for dataset in task.sets:
        seeds = submission.predictions[dataset.info.name]["dev"].seeds
        golds = {seed: prepare(dataset, plan.noise, plan.dev, seed).data.dev for seed in seeds}
        scores[dataset.info.name] = mean_over_seeds([metrics.score(seeds[n], golds[n], dataset.info) for n in seeds])
    return scores
