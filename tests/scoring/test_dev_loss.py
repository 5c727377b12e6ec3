import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.nn.calibration import tempered
from harness.scoring.dev_loss import tempered_cross_entropy


def drawn(seed, classes, items=300):
    return np.random.default_rng(seed).dirichlet(np.ones(classes), (items, 1))


def entropy(shares):
    return -(shares * np.log(shares)).sum(-1).mean()


@given(st.integers(0, 99), st.sampled_from([2, 3, 5, 40]), st.floats(0.3, 3))
def test_confidence_costs_nothing(seed, classes, temperature):
    truth = drawn(seed, classes)
    assert tempered_cross_entropy(tempered(truth, temperature), truth) == pytest.approx(entropy(truth), abs=1e-6)


def test_undoing_the_noise_costs_little_and_knowing_less_costs_more():
    truth = drawn(0, 2, 2000)
    noisy, blurred = 0.7 * truth + 0.3 * truth[..., ::-1], (truth + drawn(1, 2, 2000)) / 2
    right, unsure, swapped = (tempered_cross_entropy(each, noisy) for each in (truth, blurred, truth[..., ::-1]))
    assert -(noisy * np.log(truth)).sum(-1).mean() > swapped  # as plain cross-entropy would have it
    assert right == pytest.approx(entropy(noisy), abs=3e-3)
    assert right + 5e-3 < unsure < swapped - 5e-3
