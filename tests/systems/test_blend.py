from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from scipy.special import logit, softmax

from harness import Constant, Items, Split, Votes
from harness.plugin import tiny_tasks
from harness.systems.blend import corrected_loss, pooling_weights
from harness.systems.blend.ngrams import NGrams, fit_ngrams
from harness.systems.blend.panel import Panel, leanings

NAMES = ("harsh", "mild", "plain")


def voted(size, seed):
    """One vote an item, from annotators who choose class 1 at the rates .9, .1 and .5."""
    rng, who = np.random.default_rng(seed), np.arange(size) % 3
    labels = (rng.random(size) < np.array([0.9, 0.1, 0.5])[who]).astype(int)[:, None]
    items = Items.of(["text"] * size, annotators=[[NAMES[each]] for each in who])
    return Split(items, Votes(np.arange(size), who, labels, NAMES), np.eye(2)[labels], labels)


def test_pooling_finds_the_weights_that_made_the_gold():
    members = np.random.default_rng(0).normal(size=(3, 20_000, 2, 3))
    gold = softmax(1.5 * members[0] + 0.5 * members[1], -1)
    assert pooling_weights(members, gold) == pytest.approx([0.75, 0.25, 0], abs=0.01)
    assert pooling_weights(members[:, :2], gold[:2]) == pytest.approx([1 / 3] * 3, abs=0.1)


def test_a_leaning_is_the_log_odds_of_an_annotators_votes():
    train = voted(3000, 0)
    found = leanings(np.zeros((3000, 1, 2)), train, penalty=1e-3)[:, 0]
    rates = [train.labels[who::3].mean() for who in range(3)]
    assert found[:, 1] - found[:, 0] == pytest.approx([*logit(rates), 0], abs=1e-3)


def test_a_panel_predicts_an_items_own_annotators_and_the_model_for_strangers():
    panel = Panel.fit(Constant([[0.5, 0.5]]), voted(3000, 0), voted(900, 1), ordinal=False)
    items = Items.of(["text"] * 4, annotators=[["harsh"], ["mild", "harsh"], ["stranger"], []])
    assert panel.probabilities(items)[:, 0, 1] == pytest.approx([0.9, 0.5, 0.5, 0.5], abs=0.03)
    assert panel.labels(items)[:3, 0].tolist() == [1, 0, 1]
    assert panel.probabilities(Items.of(["text"])).tolist() == [[[0.5, 0.5]]]


def test_on_a_scale_an_annotators_label_is_their_median():
    panel = Panel(Constant([[0.4, 0.25, 0.35]]), ["ann"], np.zeros((2, 1, 3)), ordinal=True)
    items = Items.of(["text"], annotators=[["ann"]])
    assert (panel.labels(items).item(), replace(panel, ordinal=False).labels(items).item()) == (1, 0)


def test_ngrams_know_a_misspelt_cue(profiles):
    model = NGrams(**fit_ngrams(tiny.experiment("blend", profiles["quick"], tiny_tasks.dataset("single", 200)).lab(0)))
    assert model.probabilities(Items.of(["AMBERRR", "birches", "chalky"])).argmax(-1).ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", tiny_tasks.KINDS)
def test_annotators_get_labels_only_when_asked_for(profiles, kind):
    dataset = tiny_tasks.dataset(kind)
    for asked in (False, True):
        run = tiny.experiment("blend", profiles["quick"], dataset, parameters={"annotators": asked, "epochs": 1})
        labels = run.fit(run.plan.defaults, 0, ["dev", "test"]).predictions["test"].annotator_labels
        assert (labels is not None, run.plan.uses) == (asked, ("annotators",) * asked)


def test_the_corrected_loss_is_lowest_at_the_distribution_before_the_noise():
    clean = torch.tensor([[[0.7, 0.2, 0.1]]])
    logits = clean.log().requires_grad_()
    corrected_loss(logits, 0.4 * clean + 0.6 / 3, 0.6).sum().backward()
    assert logits.grad.abs().max() < 1e-6
    sure_and_wrong = corrected_loss(torch.tensor([[[99.0, 0, 0]]]), torch.tensor([[[0.0, 1, 0]]]), 0.6)
    assert sure_and_wrong.item() == pytest.approx(-np.log(0.2))


@pytest.mark.parametrize(("metric", "doubts"), [("accuracy", True), ("soft_ce", False), ("f1_macro", False)])
def test_labels_are_doubted_only_under_accuracy(profiles, metric, doubts):
    dataset = tiny_tasks.dataset("single")
    dataset = replace(dataset, info=replace(dataset.info, metric=metric))
    fits = [tiny.fitted("blend", profiles["quick"], dataset, doubt=doubt)[0] for doubt in (0.0, 0.6)]
    assert np.array_equal(*(fit.predict(dataset.dev.items).probabilities for fit in fits)) != doubts
