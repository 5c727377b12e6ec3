"""The main job: tune a system on a task, fit it, score it, and put it on the board."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.boards.board import Board
from harness.boards.leaderboard import page_of, update_board
from harness.data.protocol import prepare
from harness.data.task import Task
from harness.declaring import taking
from harness.files import check_writable
from harness.plugin.registry import built_in
from harness.progress import note
from harness.results import submission as stored
from harness.results.manifest import Manifest
from harness.results.parquet import as_stored
from harness.results.scores import Scores, mean_over_seeds, score_submission, scores_of
from harness.runner.options import RunOptions
from harness.systems import PRIOR

if TYPE_CHECKING:
    from harness.runner.plan import Plan


@dataclass(frozen=True, repr=False)
class Result:
    """What `run` returns."""

    scores: Scores
    """For each set, each metric's mean over the seeds."""
    split: str
    """What the scores are on: `dev` if that was asked for, or if the test labels are private."""
    prior: Scores
    """The scores of predicting the mean train distribution."""
    manifest: Manifest
    """The parameters, trials and costs."""
    task: Task
    """The task as it was loaded."""
    cached: bool = False
    """Whether every final fit came from the cache."""
    submission: Path | None = None
    """The entry's folder, unless only dev was asked for."""
    board: Path | None = None
    """The Markdown page of the board that the entry joined."""
    ranking: Board | None = None
    """That board as data."""
    model: Path | None = None
    """The folder that `save_model` named."""

    def __repr__(self) -> str:
        main = [
            f"{name} {metric} {value:.4f}" for name, own in self.scores.items() for metric, value in [*own.items()][:1]
        ]
        return f"<Result of {self.manifest.entry.label} on {self.task.name}, {self.split}: {', '.join(main)}>"


@taking(RunOptions)
def run(options: RunOptions) -> Result:
    """Do what `harness run` does: tune a system on a task, score it, and put it on the board.

    - `system`: a name, a plugin's file or a subclass of `System`.
    - `task`: anything that `load_task` takes.
    """
    task = options.load_task()
    for line in task.notes:
        note(line)
    plan = options.plan()

    from harness.nn.hardware import naming_memory_errors
    from harness.runner import recording, save_model, tracking
    from harness.runner.experiment import experiments

    if options.split == "test":
        check_writable(plan.out)
        recording.check_place(plan, task)
    if options.track:
        tracking.check(Path(options.track))
    if options.save_model:
        save_model.check(plan, task, Path(options.save_model))
    with naming_memory_errors():
        result = _scored(plan, task)
    if options.track:
        tracking.write_logs(result.manifest, Path(options.track))
    if options.save_model:
        for experiment in experiments(plan, task):
            name = experiment.dataset.info.name
            record, scores = result.manifest.sets[name], result.scores[name]
            save_model.keep(experiment, task, record, scores, result.split, Path(options.save_model))
        return replace(result, model=Path(options.save_model))
    return result


def _scored(plan: Plan, task: Task) -> Result:
    made, cached = predict(plan, task)
    if cached:
        note("This result came from the cache. --again computes it anew.")
    floor = built_in(PRIOR)
    assert floor is not None
    options = replace(plan.options, system=floor.load(), parameters={})
    prior, _ = predict(replace(plan, options=options, system=floor.load(), overrides={}), task)
    if plan.options.split == "dev":
        return Result(dev_scores(made, plan, task), "dev", dev_scores(prior, plan, task), made.manifest, task, cached)
    split = "dev" if any(dataset.test is None for dataset in task.sets) else "test"
    path, board = publish(made, task, plan.out)
    scores, prior_scores = (score_submission(each, task, split) for each in (made, prior))
    page = page_of(plan.out, made.manifest.setting) if board else None
    return Result(scores, split, prior_scores, made.manifest, task, cached, path, page, board)


def predict(plan: Plan, task: Task) -> tuple[stored.Submission, bool]:
    """All the work of a run, and whether the cache held it. Nothing is written but the cache."""
    from harness.runner import recording

    splits = ["dev"] if plan.options.split == "dev" else ["dev", "test"]
    runs, cached = recording.run_sets(plan, task, splits)
    made = recording.submission(plan, task, runs)
    if "test" in splits:
        # Multi-label entries are by far the largest, and no board reads their dev predictions.
        large = all(each.info.schema.kind == "multi" and each.test is not None for each in task.sets)
        kept = {name: {"test": own["test"]} if large else own for name, own in made.predictions.items()}
        made = replace(made, predictions={name: as_stored(own) for name, own in kept.items()})
    return made, cached


def publish(submission: stored.Submission, task: Task, out: Path) -> tuple[Path, Board | None]:
    """Save a submission and update its board. Returns its folder and the board."""
    path = stored.save(submission, out)
    private = any(dataset.test is None for dataset in task.sets)
    return path, None if private else update_board(out, task, submission.manifest.setting, submission)


def dev_scores(submission: stored.Submission, plan: Plan, task: Task) -> Scores:
    """Against the dev labels that the system was given, with any injected noise."""
    scores = {}
    for dataset in task.sets:
        seeds = submission.predictions[dataset.info.name]["dev"].seeds
        golds = {seed: prepare(dataset, plan.noise, plan.options.dev, seed).data.dev for seed in seeds}
        scores[dataset.info.name] = mean_over_seeds([scores_of(seeds[n], golds[n], dataset, task) for n in seeds])
    return scores
