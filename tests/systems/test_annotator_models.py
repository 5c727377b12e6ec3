"""The systems that tell annotators apart find planted habits: `cy` always says the next class, and `di` guesses."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny

from harness import Batch, Items, Votes
from harness.plugin import tiny_tasks
from harness.systems.crowd_layer import Matrices

EXAMPLE = Path(__file__).parents[2] / "examples" / "annotator_bias.py"


def with_habits(size=400):
    dataset, rng = tiny_tasks.dataset("single", size, error=0), np.random.default_rng(1)

    def planted(split):
        who, label = split.votes.annotator[:, None], split.votes.label
        label = np.select([who == 2, who == 3], [(label + 1) % 3, rng.integers(3, size=label.shape)], label)
        votes = replace(split.votes, label=label)
        soft = votes.tally(len(split), 3) / 3
        return replace(split, votes=votes, soft=soft, labels=soft.argmax(-1))

    return replace(dataset, train=planted(dataset.train), dev=planted(dataset.dev), test=planted(dataset.test))


def accuracy_for(name, system, split):
    hits = system.predict(split.items).annotator_labels == split.votes.label
    return hits[split.votes.annotator == split.votes.names.index(name)].mean()


@pytest.mark.parametrize("system", ["crowd-layer", "multi-annotator"])
def test_each_annotator_gets_their_own_label(profiles, system):
    dataset = with_habits()
    fitted, _ = tiny.fitted(system, profiles["quick"], dataset, epochs=8, penalty=0.1)
    assert min(accuracy_for(name, fitted, dataset.test) for name in ("ann", "bo", "cy")) > 0.8
    shared = fitted.model.classifier.probabilities(dataset.test_items).argmax(-1)
    assert (shared == tiny_tasks.dataset("single", 400, error=0).test.labels).mean() > 0.9


def test_the_example_learns_who_always_says_one_class(profiles):
    dataset = tiny_tasks.dataset("single", 300, error=0)
    votes = dataset.train.votes
    train = replace(dataset.train, votes=replace(votes, label=votes.label * (votes.annotator[:, None] != 3)))
    fitted, _ = tiny.fitted(EXAMPLE, profiles["quick"], replace(dataset, train=train), epochs=8, penalty=0.1)
    asked = Items.of(dataset.test_items.texts, annotators=[["ann", "di"]] * len(dataset.test_items))
    first_class = (fitted.predict(asked).annotator_labels.reshape(-1, 2) == 0).mean(0)
    assert first_class[0] < 0.45
    assert first_class[1] > 0.8


def test_a_soft_label_is_the_mean_over_the_items_annotators_or_over_all(profiles):
    model = tiny.fitted("multi-annotator", profiles["quick"], with_habits(200), epochs=6, penalty=0.1)[0].model
    texts, listed = ["amber apple door"] * 4, [list(tiny_tasks.ANNOTATORS), ["cy", "ann"], [], ["stranger"]]
    items = Items.of(texts, annotators=listed)
    own, soft = model.annotator_probabilities(items), model.probabilities(items)
    assert abs(own[0] - own[2]).max() > 0.1
    shared = model.classifier.probabilities(items)[0]
    assert soft == pytest.approx(np.stack([own[:4].mean(0), own[[2, 0]].mean(0), own[:4].mean(0), shared]), abs=1e-5)
    assert model.probabilities(Items.of(texts))[0] == pytest.approx(soft[0], abs=1e-5)


def test_the_head_of_someone_with_few_votes_stays_near_the_shared_one(profiles):
    dataset = with_habits(200)
    votes = dataset.train.votes
    annotator = votes.annotator.copy()
    annotator[np.flatnonzero(annotator == 2)[:3]] = 4  # as contrary as `cy`, in three votes
    train = replace(dataset.train, votes=replace(votes, annotator=annotator, names=(*votes.names, "rare")))
    model = tiny.fitted("multi-annotator", profiles["quick"], replace(dataset, train=train), epochs=8)[0].model
    distances = model.offsets.flatten(1).norm(dim=1)
    assert distances[4] < distances[2] / 3


def test_loss_modelling_counts_the_wrong_votes_and_learns_less_from_them(profiles):
    dataset, sureness = tiny_tasks.dataset("single", 300, error=0.3), {}
    for option in (False, True):
        fitted, _ = tiny.fitted("multi-annotator", profiles["quick"], dataset, epochs=6, loss_modelling=option)
        on_truth = fitted.model.probabilities(dataset.train.items) * dataset.info.schema.one_hot(dataset.train_truth)
        sureness[option] = on_truth.sum(-1).mean()
    wrong = (dataset.train.votes.label != dataset.train_truth[dataset.train.votes.item]).sum()
    assert fitted.findings.counts["noisy_votes"] == pytest.approx(wrong, rel=0.3)
    assert sureness[True] > sureness[False] + 0.03


def test_a_batch_finds_its_votes_in_any_order():
    train = tiny_tasks.dataset("single", 4).train
    votes = Votes(np.array([3, 1, 0, 3]), np.array([0, -1, 1, 2]), np.array([[2], [0], [1], [1]]), train.votes.names)
    found = Batch((train.items,), np.array([1, 2, 3]), "cpu").votes(replace(train, votes=votes))
    assert [found.rows.tolist(), found.item.tolist(), found.annotator.tolist()] == [[1, 0, 3], [0, 2, 2], [-1, 0, 2]]
    assert found.hard.argmax(-1).tolist() == [[0], [2], [1]]


def test_too_many_annotators_are_declined_with_the_limit():
    train = tiny_tasks.dataset("single", 4).train
    crowd = replace(train, votes=replace(train.votes, names=tuple(map(str, range(40_000)))))
    assert Matrices.too_many(train) is None
    assert "at most 33,333 annotators" in Matrices.too_many(crowd)
