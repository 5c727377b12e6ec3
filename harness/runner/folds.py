"""Out-of-fold prediction."""

import numpy as np

from harness.data.splitting import strata
from harness.nn.encoder import Encoder
from harness.nn.losses import supervised
from harness.recipe import Recipe
from harness.runner.lab import Lab


def out_of_fold(lab: Lab, encoder: Encoder, recipe: Recipe, folds: int) -> np.ndarray:
    """Train items x heads x classes: each item's probabilities from a classifier that never saw it."""
    train = lab.data.train
    # Dealing out the items class by class spreads each over the folds, however rare it is.
    shuffled = lab.rng.permutation(len(train))
    fold = np.empty(len(train), np.int64)
    fold[shuffled[np.argsort(strata(train.labels)[shuffled], kind="stable")]] = np.arange(len(train)) % folds
    probabilities = np.empty(train.soft.shape, np.float32)
    for number in np.unique(fold):
        seen = fold != number
        model = lab.classifier(encoder, recipe)
        lab.train(model, train.items.take(seen), supervised(model, train.hard[seen]), recipe)
        probabilities[~seen] = model.probabilities(train.items.take(~seen))
    return probabilities
