"""Which rule should choose trials and epochs, and do the search ranges hold the best recipes?

python benchmarks/protocol.py [--recipes 8] [--draws 1]

Only SST's train and dev sentences are used. 2,000 train items are held out as a clean judge. For each noise setting,
three kinds of method are trained with the same random recipes, and each rule picks a recipe and an epoch by dev, over
many draws of dev's noise. The results are the judge's accuracy of what was picked.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import optuna
from measuring import show

from harness import Batch, Lab, Recipe, Split, cross_entropy, load_task
from harness.data.noise import add_noise
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.scoring.dev_loss import fitted_cross_entropy

JUDGE, DEV_DRAWS = 2000, 20
SETTINGS = ["sst5 none", "sst5 symmetric:0.4", "sst5 asymmetric:0.4", "sst2 flip:0.4"]
RULES = {
    "accuracy": lambda said, dev: -(said.argmax(-1) == dev.labels).mean(),
    "cross-entropy": lambda said, dev: -(dev.soft * np.log(said + 1e-12)).sum(-1).mean(),
    "with a temperature": lambda said, dev: fitted_cross_entropy(said, dev.soft, transitions=False),
    "and transitions": lambda said, dev: fitted_cross_entropy(said, dev.soft, transitions=True),
}
LOSSES = {
    "plain": lambda logits, given, matrix: cross_entropy(logits, given),
    "confident": lambda logits, given, matrix: (1 - (-0.7 * cross_entropy(logits, given)).exp()) / 0.7,
    "undoing": lambda logits, given, matrix: -(given * (logits.softmax(-1) @ matrix + 1e-9).log()).sum(-1),
}
"""Cross-entropy; generalised cross-entropy, which is overconfident; and a correction by the true noise matrix."""


def by_epoch(lab: Lab, train: Split, judge: Split, matrix: np.ndarray, kind: str, recipe: Recipe) -> list[tuple]:
    """The dev probabilities and the judge's accuracy after each epoch."""
    model, seen = lab.classifier(lab.encoders[0], recipe), []

    def loss(batch: Batch):
        logits = model(batch)
        return LOSSES[kind](logits, batch.take(train.hard), logits.new_tensor(matrix)).mean()

    def look(epoch: int) -> None:
        if epoch:
            accuracy = (model.probabilities(judge.items).argmax(-1) == judge.labels).mean()
            seen.append((model.probabilities(lab.data.dev.items), accuracy))

    lab.train(model, train.items, loss, recipe, before_epoch=look, stop_early=False)
    look(recipe.epochs)
    return seen


def measure(setting: str, options: argparse.Namespace, draw: int) -> tuple[list[dict], list[dict]]:
    task, noise = setting.split()
    dataset, rng = load_task(task).sets[0], np.random.default_rng(draw)
    plan = RunOptions("hard-labels", None, options.profile).plan()
    lab, schema = Experiment(plan, replace(dataset, train_truth=None)).lab(draw), dataset.info.schema

    def noisy(split: Split) -> Split:
        return split if noise == "none" else add_noise(split, noise, schema, rng)

    held_out = rng.permutation(len(dataset.train)) < JUDGE
    judge, clean = dataset.train.take(held_out), dataset.train.take(~held_out)
    train = noisy(clean)
    matrix = clean.hard[:, 0].T @ train.hard[:, 0] / clean.hard[:, 0].sum(0)[:, None]
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(draw))
    drawn = [
        {name: each.suggest(trial, name) for name, each in plan.space.items()}
        for trial in (study.ask() for _ in range(options.recipes - 1))
    ]
    recipes = [replace(lab.recipe, **values) for values in [{}, *drawn]]
    devs = [noisy(dataset.dev) for _ in range(1 if noise == "none" else DEV_DRAWS)]
    fit = partial(by_epoch, lab, train, judge, matrix)
    picks, ranges = [], []
    for kind in ["plain", "confident"] if noise == "none" else LOSSES:
        fits = [fit(kind, recipe) for recipe in recipes]
        on_dev, accuracy = zip(*(epoch for each in fits for epoch in each), strict=True)
        row = {"Setting": setting, "Method": kind, "The best": max(accuracy)}
        for name, rule in RULES.items():
            row[name] = np.mean([accuracy[np.argmin([rule(said, dev) for said in on_dev])] for dev in devs])
        picks.append(row)
        if kind == "plain":
            tops = [max(score for _, score in each) for each in fits]
            best = {name: getattr(recipes[np.argmax(tops)], name) for name in plan.space}
            ranges.append({"Setting": setting, **best, "Its accuracy": max(tops), "The defaults'": tops[0]})
    return picks, ranges


def rounded(rows: list[dict]) -> list[dict]:
    return [
        {name: f"{value:.3g}" if isinstance(value, float) else value for name, value in row.items()} for row in rows
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--recipes", type=int, default=8)
    parser.add_argument("--draws", type=int, default=1, help="of the judge, the recipes and train's noise")
    parser.add_argument("--settings", nargs="+", default=SETTINGS)
    parser.add_argument("--profile", default="quick")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    picks, ranges = [], []
    for setting in options.settings:
        for draw in range(options.draws):
            picked, best = measure(setting, options, draw)
            show(f"{setting}, draw {draw}", rounded(picked))
            picks, ranges = picks + picked, ranges + best
    noisy = [row for row in picks if not row["Setting"].endswith("none")]
    regrets = [
        {"Method": kind}
        | {
            name: np.mean([100 * (row["The best"] - row[name]) for row in noisy if row["Method"] == kind])
            for name in RULES
        }
        for kind in LOSSES
        if noisy
    ]
    show("Points of accuracy lost against the best choice, over the noisy settings", rounded(regrets))
    show("The plain method's best recipe", rounded(ranges))


if __name__ == "__main__":
    main()
