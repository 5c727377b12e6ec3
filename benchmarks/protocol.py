"""Which rule should choose trials and epochs, and do the search ranges hold the best recipes?

python benchmarks/protocol.py [--recipes 6] [--draws 1]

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
from scipy.optimize import minimize

from harness import Batch, Lab, Recipe, Split, cross_entropy, load_task
from harness.data.noise import add_noise
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.scoring.dev_loss import TEMPERATURES, best_temperature, by_class, tempered_cross_entropy

JUDGE, DEV_DRAWS = 2000, 20
DECAYS = (0.1, 1, 3, 10, 30, 100)
SETTINGS = ["sst5 none", "sst5 symmetric:0.4", "sst5 asymmetric:0.4", "sst2 flip:0.4"]


def through_transitions(probabilities: np.ndarray, gold: np.ndarray) -> float:
    """The least cross-entropy over temperatures and matrices from true to given classes, largest on the diagonal."""
    logits, shares = by_class(probabilities, gold)
    (classes, labels), inverse = logits.shape, 1 / best_temperature(probabilities, gold)
    others = ~np.eye(classes, dtype=bool)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        """`values` are the logarithm of the inverse temperature, and each transition's odds against staying."""
        odds = np.eye(classes)
        odds[others] = values[1:]
        matrix, scaled = odds / odds.sum(1, keepdims=True), logits * np.exp(values[0])
        true = np.exp(scaled)
        true /= true.sum(0)
        given = matrix.T @ true
        ratio = shares / given
        by_true, by_matrix = true * (matrix @ ratio), true @ ratio.T
        by_scale = ((by_true - true * by_true.sum(0)) * scaled).sum()
        by_odds = ((by_matrix - (by_matrix * matrix).sum(1, keepdims=True)) / odds.sum(1, keepdims=True))[others]
        slopes = np.append(by_scale, by_odds)
        return -(shares * np.log(given)).sum() / labels, -slopes / labels

    free = others.sum()
    bounds = [tuple(-np.log(TEMPERATURES[::-1])), *[(1e-6, 1)] * free]
    start = np.append(min(np.log(2 * inverse), bounds[0][1]), np.full(free, 0.4 / classes))
    return float(minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6, "maxiter": 60}).fun)


RULES = {
    "accuracy": lambda said, dev: -(said.argmax(-1) == dev.labels).mean(),
    "cross-entropy": lambda said, dev: -(dev.soft * np.log(said + 1e-12)).sum(-1).mean(),
    "with a temperature": lambda said, dev: tempered_cross_entropy(said, dev.soft),
    "and transitions": lambda said, dev: through_transitions(said, dev.soft),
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
    devs = [noisy(dataset.dev) for _ in range(DEV_DRAWS)]
    fit = partial(by_epoch, lab, train, judge, matrix)
    picks = []
    for kind in LOSSES if options.recipes and noise != "none" else ():
        fits = [fit(kind, recipe) for recipe in recipes]
        on_dev, accuracy = zip(*(epoch for each in fits for epoch in each), strict=True)
        row = {"Setting": setting, "Method": kind, "The best": max(accuracy)}
        for name, rule in RULES.items():
            row[name] = np.mean([accuracy[np.argmin([rule(said, dev) for said in on_dev])] for dev in devs])
        picks.append(row)
    scan = [max(score for _, score in fit("plain", replace(lab.recipe, weight_decay=decay))) for decay in DECAYS]
    return picks, [{"Setting": setting} | {f"{decay:g}": score for decay, score in zip(DECAYS, scan, strict=True)}]


def rounded(rows: list[dict]) -> list[dict]:
    return [
        {name: f"{value:.3g}" if isinstance(value, float) else value for name, value in row.items()} for row in rows
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--recipes", type=int, default=6, help="0 compares no rules, and only scans the weight decay")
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
    regrets = [
        {"Method": kind}
        | {
            name: np.mean([100 * (row["The best"] - row[name]) for row in picks if row["Method"] == kind])
            for name in RULES
        }
        for kind in LOSSES
        if picks
    ]
    show("Points of accuracy lost against the best choice, over the noisy settings", rounded(regrets))
    show("The judge's accuracy of the plain method at its best epoch, by weight decay", rounded(ranges))


if __name__ == "__main__":
    main()
