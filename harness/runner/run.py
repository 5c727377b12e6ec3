"""The main job: tune a system on a task, fit it, score it, and put it on the board."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.boards.board import Board
from harness.boards.leaderboard import page_of, update_board
from harness.data.protocol import prepare
from harness.data.task import Dataset, Task
from harness.files import check_writable
from harness.plugin.registry import find_system
from harness.progress import note
from harness.results import submission as stored
from harness.results.manifest import Manifest
from harness.results.scores import Scores, mean_over_seeds, score_submission
from harness.runner.options import Request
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
    model: Path | None = None
    ranking: Board | None = None
    """The board that the entry joined; `board` is its page."""


def run(
    system: Any, task: Any, *, out: str | Path = ".", save_model: str | Path | None = None, **options: Any
) -> Result:
    """Do what `harness run` does. `options` are the fields of `Request`."""
    request = Request(system, task, **options)
    loaded = request.load_task()
    for line in loaded.notes:
        note(line)
    plan = request.plan()
    if save_model is None:
        return _scored(request, plan, loaded, Path(out))

    from harness.runner import recording
    from harness.runner.save_model import check, keep

    check(plan, loaded, Path(save_model))
    result = _scored(request, plan, loaded, Path(out))
    for experiment in recording.experiments(plan, loaded, _suite(request, plan, loaded)):
        name = experiment.dataset.info.name
        keep(experiment, loaded, result.manifest.sets[name], result.scores[name], result.split, Path(save_model))
    return replace(result, model=Path(save_model))


def _scored(request: Request, plan: Plan, task: Task, out: Path) -> Result:
    if request.split == "test":
        check_writable(out)
    made = predict(request, plan, task, out)
    prior = predict(request, replace(plan, system=find_system("prior"), overrides={}), task, out)
    if request.split == "dev":
        return Result(dev_scores(made, plan, task), "dev", dev_scores(prior, plan, task), made.manifest, task)
    split = "dev" if any(dataset.test is None for dataset in task.sets) else "test"
    path, saved, board = publish(made, task, out)
    scores, floor = (score_submission(each, task, split) for each in (saved, prior))
    page = page_of(out, made.manifest.setting) if board else None
    return Result(scores, split, floor, made.manifest, task, path, page, ranking=board)


def predict(request: Request, plan: Plan, task: Task, out: Path) -> stored.Submission:
    """All the work of a run. Nothing is written but the cache."""
    from harness.runner import recording

    splits = ["dev"] if request.split == "dev" else ["dev", "test"]
    made = recording.submission(plan, task, recording.run_sets(plan, task, splits, _suite(request, plan, task)), out)
    if "test" in splits and all(each.info.schema.kind == "multi" and each.test is not None for each in task.sets):
        # These are by far the largest entries, and no board reads their dev predictions.
        return replace(made, predictions={name: {"test": own["test"]} for name, own in made.predictions.items()})
    return made


def _suite(request: Request, plan: Plan, task: Task) -> tuple[Dataset, ...]:
    """All the sets of the task's suite, if the system trains on them."""
    if "suite" not in plan.uses:
        return ()
    whole = len(task.sets) == len(task.members)
    return (task if whole else request.load_task(task.source["source"].rpartition("/")[0])).sets


def publish(submission: stored.Submission, task: Task, out: Path) -> tuple[Path, stored.Submission, Board | None]:
    """Save a submission and update its board. Returns its folder, the submission as stored, and the board."""
    path = stored.save(submission, out)
    saved = stored.load(path)
    private = any(dataset.test is None for dataset in task.sets)
    return path, saved, None if private else update_board(out, task, submission.manifest.setting, saved)


def dev_scores(submission: stored.Submission, plan: Plan, task: Task) -> Scores:
    """Against the dev labels that the system was given, with any injected noise."""
    scores = {}
    for dataset in task.sets:
        seeds = submission.predictions[dataset.info.name]["dev"].seeds
        golds = {seed: prepare(dataset, plan.noise, plan.dev, seed).data.dev for seed in seeds}
        scores[dataset.info.name] = mean_over_seeds([metrics.score(seeds[n], golds[n], dataset.info) for n in seeds])
    return scores
