"""What a system may learn from: noise, the dev rule and the trusted set."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.data.content import has_several_votes, plainly_labelled, relabelled
from harness.data.labels import Schema, Split, TrainingData
from harness.data.noise import add_noise, check_noise, parse_noise
from harness.data.splitting import strata, stratified
from harness.data.task import Dataset
from harness.errors import HarnessError

TRUSTED = 100
TRUSTED_MOST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Prepared:
    """One seed's training data, beside what only the harness may know about it."""

    data: TrainingData
    truth: np.ndarray | None
    """Train items x heads: the true labels or, failing those, the labels before injected noise."""
    changed: float | None
    """The share of train labels that injected noise really changed."""


def _trusted_positions(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """A stratified few, lowest in `order`, with the first of each class that has another left to train on."""
    classes = strata(labels)
    size = max(1, min(TRUSTED, int(TRUSTED_MOST_SHARE * len(labels))))
    ranked = np.argsort(order, kind="stable")
    _, first, counts = np.unique(classes[ranked], return_index=True, return_counts=True)
    return np.union1d(stratified(classes, size, order), ranked[first[counts > 1]])


def _stand_in(train: Split, schema: Schema) -> Split:
    """The most agreed-on train items or, with single votes, those that a weak model is surest of."""
    if has_several_votes(train):
        votes = np.bincount(train.votes.item)
        # One imaginary vote against, so that five of five counts for more than one of one.
        support = train.soft * (votes / (votes + 1))[:, None, None]
    else:
        from harness.data.weak_model import out_of_fold

        support = out_of_fold(train)
    confidence = np.take_along_axis(support, train.labels[..., None], -1).mean((1, 2))
    shuffled = np.random.default_rng(0).permutation(len(train))
    at = _trusted_positions(train.labels, np.argsort(np.lexsort((shuffled, -confidence))))
    return plainly_labelled(train.items.take(at), train.labels[at], schema)


def prepare(dataset: Dataset, noise: str | None = None, dev: str = "noisy", seed: int = 0) -> Prepared:
    """Set the trusted items aside and inject the noise. The items are the same for every seed and noise setting."""
    if dev not in ("noisy", "clean"):
        raise HarnessError(f"--dev {dev}: choose noisy or clean.")
    schema, train, truth = dataset.info.schema, dataset.train, dataset.train_truth
    trusted = None
    if truth is not None:
        aside = _trusted_positions(truth, np.random.default_rng(0).permutation(len(train)))
        trusted = partial(plainly_labelled, train.items.take(aside), truth[aside], schema)
        rest = np.delete(np.arange(len(train)), aside)
        train, truth = train.take(rest), truth[rest]

    held_out, noisy_dev, changed = dataset.dev, dataset.has_noisy_dev and dev == "noisy", None
    if dataset.dev_truth is not None and dev == "clean":
        held_out = relabelled(held_out, dataset.dev_truth, schema)

    if setting := parse_noise(noise):
        check_noise(setting, schema, dataset.info.name)
        streams = np.random.default_rng([seed, zlib.crc32(f"{dataset.info.name} {setting}".encode())]).spawn(2)
        before, train = train.labels, add_noise(train, setting, schema, streams[0])
        changed = float((train.labels != before).mean())
        truth = before if truth is None else truth
        if dev == "noisy":
            held_out, noisy_dev = add_noise(held_out, setting, schema, streams[1]), True

    find_trusted = trusted or partial(_stand_in, train, schema)
    return Prepared(TrainingData(dataset.info, train, held_out, noisy_dev, find_trusted), truth, changed)
