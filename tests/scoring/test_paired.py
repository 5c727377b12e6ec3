import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.scoring.paired import Differences, Estimate, differences

ITEMS = 200
ITEM_ERROR = 0.3 / ITEMS**0.5


def board(rng, entries, seeds, seed_spread, gap=0.0):
    """Systems that are equal but for the first one's gap. They share the items' difficulty, and each has its own
    strengths, its own noise from seed to seed, and seeds that are better or worse as a whole."""
    values = (
        rng.normal(size=ITEMS) + rng.normal(0, 0.3, (entries, 1, ITEMS)) + rng.normal(0, 0.1, (entries, seeds, ITEMS))
    )
    values += rng.normal(0, seed_spread * ITEM_ERROR, (entries, seeds, 1)) * np.resize([1, 0.3, 2], (entries, 1, 1))
    values[0] += gap * ITEM_ERROR
    return differences([Estimate.of(each.mean(1), each.mean(0)) for each in values])


@pytest.mark.parametrize(("entries", "seeds"), [(2, 3), (2, 2), (10, 3), (10, 2)])
@pytest.mark.parametrize("seed_spread", [0, 1, 3, 10])
def test_equal_systems_are_separated_at_most_5_percent_of_the_time(entries, seeds, seed_spread):
    rng, boards = np.random.default_rng(0), 300
    separated = sum(board(rng, entries, seeds, seed_spread).significant.any() for _ in range(boards))
    assert stats.binomtest(separated, boards, 0.05, "greater").pvalue > 0.05


def test_a_real_gap_is_found():
    rng = np.random.default_rng(0)
    assert np.mean([board(rng, 2, 3, 1, gap=6).significant[0, 1] for _ in range(200)]) > 0.85
    assert np.mean([board(rng, 10, 3, 1, gap=10).significant[0, 1] for _ in range(200)]) > 0.85


def test_a_wide_gap_is_found_on_a_full_board_even_where_seeds_vary_more_than_items():
    rng = np.random.default_rng(0)
    assert np.mean([board(rng, 12, 3, 4, gap=30).significant[0, 1] for _ in range(100)]) > 0.85


@given(st.integers(0, 2**32), st.integers(3, 50))
def test_with_one_seed_it_is_the_paired_t_test(seed, items):
    a, b = np.random.default_rng(seed).normal(size=(2, items))
    tested, expected = differences([Estimate.of([each.mean()], each) for each in (a, b)]), stats.ttest_rel(a, b)
    assert tested.p[0, 1] == pytest.approx(expected.pvalue)
    assert tested.difference[0, 1] + tested.margin[0, 1] == pytest.approx(expected.confidence_interval().high)


def test_where_only_seeds_vary_the_interval_is_students_over_seeds():
    scores = [0.5, 0.6, 0.8]
    assert Estimate.of(scores, np.zeros(99)).margin == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem(scores))


def test_identical_predictions_do_not_differ():
    values = np.random.default_rng(0).normal(size=30)
    assert differences([Estimate.of([values.mean()] * 3, values)] * 2).p[0, 1] == 1


@pytest.mark.parametrize(("p", "expected"), [([0.016, 0.024, 0.049], 3), ([0.016, 0.026, 0.03], 1), ([0.017] * 3, 0)])
def test_holm_stops_at_the_first_p_above_its_share(p, expected):
    distance = np.zeros((3, 3))
    distance[np.triu_indices(3, 1)] = stats.t.isf(np.array(p) / 2, 10)
    assert Differences(distance - distance.T, np.ones((3, 3)), np.full((3, 3), 10)).significant.sum() == 2 * expected
