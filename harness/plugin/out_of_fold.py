"""Out-of-fold prediction."""

import numpy as np

from harness.data.splitting import strata
from harness.nn.encoder import Encoder
from harness.nn.losses import supervised
from harness.nn.recipe import Recipe
from harness.plugin.lab import Lab


def out_of_fold(
    lab: Lab,
    encoder: Encoder,
    recipe: Recipe,
    folds: int,
    *,
    targets: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    stop_early: bool = True,
) -> np.ndarray:
    """Train items x heads x classes: each item's probabilities from a classifier that never saw it.

    `targets` replace the given labels. Items with one value in `groups` share a fold.
    """
    train = lab.data.train
    targets = train.hard if targets is None else targets
    _, first, group = np.unique(np.arange(len(train)) if groups is None else groups, True, True)
    # Dealing out the items class by class spreads each over the folds, however rare it is.
    shuffled = lab.rng.permutation(len(first))
    fold = np.empty(len(first), np.int64)
    fold[shuffled[np.argsort(strata(train.labels)[first][shuffled], kind="stable")]] = np.arange(len(first)) % folds
    probabilities = np.empty(train.soft.shape, np.float32)
    for number in np.unique(fold):
        seen = fold[group] != number
        model = lab.classifier(encoder, recipe)
        lab.train(model, train.items.take(seen), supervised(model, targets[seen]), recipe, stop_early=stop_early)
        probabilities[~seen] = model.probabilities(train.items.take(~seen))
    return probabilities
