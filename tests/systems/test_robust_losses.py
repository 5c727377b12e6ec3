"""The methods that change only the loss or the targets: their equations, and what they make of planted noise."""

import math
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from harness.plugin import tiny_tasks
from harness.systems import co_teaching, elr, forward, gce, linear

LOGITS, FIRST = torch.tensor([[[0.2, 0.8]]]).log(), torch.tensor([[[1.0, 0.0]]])
LONG = {"epochs": 8, "learning_rate": 0.01, "weight_decay": 0, "dropout": 0}


def planted(profiles, system, noise="flip:0.3", **parameters):
    """The fitted system, its mean probability of the true label on the wrongly labelled train items, and its lab."""
    dataset = tiny_tasks.dataset("single", 400, error=0)
    dataset = replace(dataset, info=replace(dataset.info, metric="accuracy"))
    run = tiny.experiment(system, profiles["quick"], dataset, noise=noise, parameters=parameters)
    lab, truth = run.lab(0), run.data(0)[1].truth
    fitted, wrong = run.fitted(run.plan.defaults, lab), lab.data.train.labels != truth
    on_truth = (fitted.predict(lab.data.train.items).probabilities * lab.data.schema.one_hot(truth)).sum(-1)
    return fitted, on_truth[wrong].mean(), lab


@pytest.mark.parametrize(
    ("system", "own"),
    [
        ("gce", {}),
        ("elr", {"strength": 7}),
        ("forward", {"matrix": "uniform", "rate": 0.45}),
        ("co-teaching", {"forget_rate": 0.3}),
    ],
)
def test_wrong_labels_pull_less_than_on_the_control(profiles, system, own):
    assert planted(profiles, system, **LONG, **own)[1] > planted(profiles, "hard-labels", **LONG)[1] + 0.1


def test_smoothing_keeps_the_model_as_unsure_as_its_targets(profiles):
    system, _, lab = planted(profiles, "label-smoothing", "flip:0.1", epsilon=0.6, **LONG)
    # A right label's target is 0.4 + 0.6 / 3, and a tenth of them are wrong: 0.9 * 0.6 + 0.1 * 0.2.
    assert system.predict(lab.data.dev.items).probabilities.max(-1).mean() == pytest.approx(0.56, abs=0.05)


def test_forward_estimates_which_class_turns_into_which(profiles):
    *_, lab = planted(profiles, "hard-labels", "asymmetric:0.3")
    planted_matrix = 0.7 * np.eye(3) + 0.3 * np.roll(np.eye(3), 1, axis=1)
    assert forward.estimate(lab)["matrix"][0] == pytest.approx(planted_matrix, abs=0.2)


def test_forward_takes_a_row_from_the_surest_items_and_leaves_an_absent_class_alone():
    first, given = np.linspace(1, 0, 20), np.eye(3)[[0, 1, 0, *[0] * 13, 1, 1, 1, 1]]
    matrix = forward.from_anchors(np.stack([first, 1 - first, first * 0], -1)[:, None], given[:, None])
    # Class 0 has 15 labels and so the first three items as anchors; class 1 has five, and the last item.
    assert matrix[0] == pytest.approx(np.array([[0.75, 0.25, 0], [0, 1, 0], [0, 0, 1]]))


def test_each_loss_is_as_printed():
    assert gce.generalised_loss(LOGITS, FIRST, 0.7).item() == pytest.approx((1 - 0.2**0.7) / 0.7)
    transitions = torch.tensor([[[0.9, 0.1], [0.3, 0.7]]])
    assert forward.forward_loss(LOGITS, FIRST, transitions).item() == pytest.approx(-math.log(0.2 * 0.9 + 0.8 * 0.3))
    regularised = elr.regularised_loss(LOGITS, FIRST, torch.tensor([[[0.1, 0.4]]]), 3)
    assert regularised.item() == pytest.approx(-math.log(0.2) + 3 * math.log(1 - 0.02 - 0.32))


def test_co_teaching_keeps_the_smallest_losses_of_the_batch_or_of_each_class():
    losses, labels = torch.tensor([[0.3], [0.1], [2.0], [3.0]]), torch.tensor([[0], [0], [1], [1]])
    assert co_teaching.smallest(losses, labels * 0, 0.5).ravel().tolist() == [True, True, False, False]
    assert co_teaching.smallest(losses, labels, 0.5).ravel().tolist() == [False, True, True, False]


def test_each_co_teaching_network_learns_from_the_others_choice(profiles, monkeypatch):
    chosen, used = [], []
    smallest, mean_where = co_teaching.smallest, co_teaching.mean_where
    monkeypatch.setattr(
        co_teaching, "smallest", lambda own, *rest: chosen.append((own, smallest(own, *rest))) or chosen[-1][1]
    )
    monkeypatch.setattr(co_teaching, "mean_where", lambda *pair: used.append(pair) or mean_where(*pair))
    tiny.fitted("co-teaching", profiles["quick"], epochs=1)
    for own, other in ((0, 1), (1, 0)):
        assert torch.equal(used[own][0], chosen[own][0])
        assert used[own][1] is chosen[other][1]


def test_the_regression_is_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 5)).astype(np.float32)
    labels = (features[:, :3] + rng.normal(size=(200, 3))).argmax(1)
    peer = LogisticRegression(alpha=200 * 0.05, tol=1e-8).fit(features, labels)
    weights, _ = linear.regress(features, np.eye(3)[labels][:, None], 0.05)
    assert weights[:, 0] == pytest.approx(peer.coef_.T, abs=2e-3)


def test_the_regression_sees_through_planted_noise_and_a_heavy_penalty_leaves_the_prior(profiles):
    assert planted(profiles, "linear", penalty=0.01)[1] > 0.5
    assert planted(profiles, "linear", penalty=1000)[1] == pytest.approx(1 / 3, abs=0.02)
