import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.nn.calibration import tempered
from harness.scoring.dev_loss import fitted_cross_entropy


def drawn(seed, classes, items=300):
    return np.random.default_rng(seed).dirichlet(np.ones(classes), (items, 1))


def entropy(shares):
    return -(shares * np.log(shares)).sum(-1).mean()


@given(st.integers(0, 99), st.sampled_from([2, 3, 5, 40]), st.floats(0.3, 3))
def test_confidence_costs_nothing(seed, classes, temperature):
    truth = drawn(seed, classes)
    for transitions in (False, True):
        loss = fitted_cross_entropy(tempered(truth, temperature), truth, transitions=transitions)
        assert loss == pytest.approx(entropy(truth), abs=2e-3)


@given(st.integers(0, 99), st.integers(2, 5), st.floats(0.2, 0.45))
def test_undoing_the_noise_costs_nothing(seed, classes, rate):
    truth = drawn(seed, classes)
    noisy = (1 - rate) * truth + rate * np.roll(truth, 1, -1)
    assert fitted_cross_entropy(truth, noisy, transitions=True) == pytest.approx(entropy(noisy), abs=1e-3)
    if classes > 2:
        assert fitted_cross_entropy(truth, noisy, transitions=False) > entropy(noisy) + 5e-3


def test_a_model_that_swaps_the_classes_or_knows_less_scores_worse():
    truth = drawn(0, 2, 2000)
    noisy, blurred = 0.7 * truth + 0.3 * truth[..., ::-1], (truth + drawn(1, 2, 2000)) / 2
    right, unsure, swapped = (
        fitted_cross_entropy(each, noisy, transitions=True) for each in (truth, blurred, truth[..., ::-1])
    )
    assert right + 5e-3 < unsure < swapped - 5e-3
    assert swapped == pytest.approx(np.log(2), abs=1e-3)
