import math

import numpy as np
import pytest
import torch
from torch import nn

from harness import cross_entropy, estimated_meta_loss, mean_where, mixup, sharpen, squared_error, trial_step
from harness.nn.classifier import Head

LOGITS = torch.tensor([[[0.2, 0.8]], [[0.5, 0.5]]]).log()
TARGETS = torch.tensor([[[0.0, 1.0]], [[0.75, 0.25]]])


def test_losses_by_hand():
    assert cross_entropy(LOGITS, TARGETS).ravel().tolist() == pytest.approx([-math.log(0.8), math.log(2)])
    assert squared_error(LOGITS, TARGETS).ravel().tolist() == pytest.approx([2 * 0.2**2, 2 * 0.25**2])
    assert mean_where(torch.tensor([1.0, 5.0]), torch.tensor([False, True])) == 5
    assert mean_where(torch.tensor([1.0, 5.0]), torch.tensor([False, False])) == 0


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_sharpening_raises_to_one_over_the_temperature(make):
    assert sharpen(make([0.25, 0.75]), 0.5).tolist() == pytest.approx([0.1, 0.9])
    assert sharpen(make([0.3, 0.3, 0.4]), 0.001).tolist() == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("seed", range(5))
def test_mixup_mixes_features_and_targets_alike_and_keeps_most_of_each_row(seed):
    features = torch.randn(6, 4)
    mixed, shares = mixup(features, torch.eye(6), 0.5, np.random.default_rng(seed))
    draw = np.random.default_rng(seed).beta(0.5, 0.5)
    torch.testing.assert_close(mixed, shares @ features)
    assert shares.diagonal().min().item() == pytest.approx(max(draw, 1 - draw))
    assert torch.equal(mixup(features, torch.eye(6), 0, np.random.default_rng(seed))[0], features)


@pytest.fixture
def problem():
    """A head, and two losses: one whose targets and weights depend on `meta`, and a trusted one."""
    torch.manual_seed(0)
    head = Head(nn.Linear(5, 4), nn.Tanh(), (2, 3), rate=0.5).double()
    features, trusted, truth = torch.randn(8, 5).double(), torch.randn(6, 5).double(), torch.randn(6, 2, 3).softmax(-1)

    def loss(meta):
        return lambda forward: (cross_entropy(forward(features), meta.softmax(-1)) * meta[..., 0].sigmoid()).mean()

    meta = torch.randn(8, 2, 3, dtype=torch.double, requires_grad=True)
    return head, loss, lambda forward: cross_entropy(forward(trusted), truth).mean(), meta


def test_the_trial_step_is_a_real_sgd_step_and_leaves_the_head_alone(problem):
    head, loss, trusted_loss, meta = problem
    predicted = trusted_loss(trial_step(head, loss(meta), 0.3)).item()
    assert head.training
    loss(meta)(head.eval()).backward()
    torch.optim.SGD(head.parameters(), 0.3).step()
    assert trusted_loss(head).item() == pytest.approx(predicted)


def test_the_exact_meta_gradient_matches_finite_differences(problem):
    head, loss, trusted_loss, meta = problem
    assert torch.autograd.gradcheck(lambda at: trusted_loss(trial_step(head, loss(at), 0.3)), meta, atol=1e-8)


def test_the_estimated_meta_gradient_matches_the_exact_one(problem):
    head, loss, trusted_loss, meta = problem
    (exact,) = torch.autograd.grad(trusted_loss(trial_step(head, loss(meta), 0.3)), meta)
    (estimate,) = torch.autograd.grad(estimated_meta_loss(head, loss(meta), trusted_loss, 0.3), meta)
    assert (estimate - exact).norm() < 1e-3 * exact.norm()
