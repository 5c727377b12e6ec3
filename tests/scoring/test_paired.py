import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.scoring.paired import ALPHA, Differences, Estimate, differences, holm, tiers

ITEMS = 200
ITEM_ERROR = 0.3 / ITEMS**0.5


def estimate(values, first_seed=0):
    return Estimate(dict(enumerate(np.mean(values, 1), first_seed)), np.asarray(values))


def board(rng, truths, seeds, own=0.0, shared=0.0):
    """The estimates of systems whose true scores are `truths`, in units of an entry's standard error over items.

    All share the items' difficulty, and each has its own strengths and its own noise in every cell. In the same units,
    a seed is better or worse as a whole by `own` for each system alone, which differs sevenfold between them, and by
    `shared` for all. Shared seeds also share some of the cells' noise.
    """
    entries = len(truths)
    values = (
        rng.normal(size=ITEMS) + rng.normal(0, 0.3, (entries, 1, ITEMS)) + rng.normal(0, 0.4, (entries, seeds, ITEMS))
    )
    values += rng.normal(0, 0.4 * bool(shared), (seeds, ITEMS)) + rng.normal(0, shared * ITEM_ERROR, (seeds, 1))
    values += rng.normal(0, own * ITEM_ERROR, (entries, seeds, 1)) * np.resize([1, 0.3, 2], (entries, 1, 1))
    return [estimate(each + truth * ITEM_ERROR) for each, truth in zip(values, truths, strict=True)]


def tiers_of(estimates):
    """Each entry's tier, in the order given."""
    order = np.argsort([-each.score for each in estimates])
    tested = differences([estimates[at] for at in order])
    return np.array(tiers(range(len(order)), tested.significant & (tested.difference < 0)))[np.argsort(order)]


def is_false(estimates, truths):
    """Whether the first entry of some tier is truly as good as all those of the tier above it."""
    found, truths, scores = tiers_of(estimates), np.asarray(truths), np.array([each.score for each in estimates])
    firsts = {tier: truths[found == tier][scores[found == tier].argmax()] for tier in set(found) - {1}}
    return any(first >= truths[found == tier - 1].max() for tier, first in firsts.items())


def at_most_alpha(outcomes):
    return stats.binomtest(int(np.sum(outcomes)), len(outcomes), ALPHA, "greater").pvalue > 0.05


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize(("own", "shared"), [(0, 0), (3, 0), (3, 10), (30, 0)])
def test_false_marks_and_false_tiers_stay_at_5_percent(seeds, own, shared):
    rng, truths = np.random.default_rng(0), [0] * 10
    boards = [board(rng, truths, seeds, own, shared) for _ in range(200)]
    # The five pairs have no entry in common, so they are independent.
    assert at_most_alpha(np.concatenate([differences(each).p.diagonal(1)[::2] <= ALPHA for each in boards]))
    assert at_most_alpha([is_false(each, truths) for each in boards])


def test_a_real_gap_is_found_and_shared_seed_effects_do_not_hide_it():
    rng = np.random.default_rng(0)
    assert np.mean([differences(board(rng, [6, 0], 5, 1, 30)).p[0, 1] <= ALPHA for _ in range(100)]) > 0.85
    assert np.mean([tiers_of(board(rng, [14] + [0] * 9, 5, 1, 30))[1:].min() > 1 for _ in range(100)]) > 0.85


def test_a_wide_gap_is_found_on_a_full_board_even_where_seeds_vary_more_than_items():
    rng = np.random.default_rng(0)
    assert np.mean([differences(board(rng, [30] + [0] * 11, 3, 4)).significant[0, 1] for _ in range(100)]) > 0.85


def test_the_noise_in_each_cell_is_counted_once():
    """Two entries of 5 x 200 independent values of variance 1: the variance of the difference is 2 / 1000. Counted in
    both parts it would be twice that; the floor under the seeds' part adds about a third."""
    rng = np.random.default_rng(0)
    pairs = [differences([*map(estimate, rng.normal(size=(2, 5, ITEMS)))]) for _ in range(300)]
    assert 1 < np.mean([each.error[0, 1] ** 2 for each in pairs]) / 0.002 < 1.4


@given(st.integers(0, 2**32), st.integers(2, 6), st.integers(3, 30))
def test_the_parts_are_those_of_a_two_way_analysis_of_variance(seed, seeds, items):
    a, b = np.random.default_rng(seed).normal(size=(2, seeds, items))
    tested, cells = differences([estimate(a), estimate(b)]), a - b
    between_seeds, between_items = items * cells.mean(1).var(ddof=1), seeds * cells.mean(0).var(ddof=1)
    rest = cells.var() * cells.size - (seeds - 1) * between_seeds - (items - 1) * between_items
    within = rest / ((seeds - 1) * (items - 1))
    parts = [each[0, 1] * cells.size for each in (tested.seed_variance, tested.item_variance, tested.cell_variance)]
    assert parts == pytest.approx([between_seeds, max(between_items - within, 0), within], abs=1e-9)


@given(st.integers(0, 2**32), st.integers(3, 50))
def test_with_one_seed_it_is_the_paired_t_test(seed, items):
    a, b = np.random.default_rng(seed).normal(size=(2, items))
    tested, expected = differences([estimate([a]), estimate([b])]), stats.ttest_rel(a, b)
    assert tested.p[0, 1] == pytest.approx(expected.pvalue)
    assert tested.difference[0, 1] + tested.margin[0, 1] == pytest.approx(expected.confidence_interval().high)


def test_where_only_seeds_vary_it_is_students_test_over_seeds():
    a, b = np.array([0.5, 0.6, 0.8]), np.array([0.45, 0.58, 0.71])
    first, second = (np.repeat(each[:, None], 99, 1) for each in (a, b))
    assert estimate(first).against_zero.margin[0, 1] == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem(a))
    assert differences([estimate(first), estimate(second)]).p[0, 1] == pytest.approx(stats.ttest_rel(a, b).pvalue)
    other_seeds = differences([estimate(first), estimate(second, first_seed=3)])
    assert other_seeds.error[0, 1] == pytest.approx(np.hypot(stats.sem(a), stats.sem(b)))


def test_the_mean_of_two_like_sets_has_half_the_variance():
    one = differences(board(np.random.default_rng(0), [0, 0], 3, own=3))
    both = Differences.mean([one, one])
    assert both.error[0, 1] == pytest.approx(one.error[0, 1] / 2**0.5) and both.seed_freedom[0, 1] == pytest.approx(4)
    assert Differences.mean([one]).p[0, 1] == pytest.approx(one.p[0, 1])


def test_identical_predictions_do_not_differ():
    tested = differences([estimate(np.random.default_rng(0).normal(size=(3, 30)))] * 2)
    assert (tested.p[0, 1], tested.margin[0, 1]) == (1, 0)


@pytest.mark.parametrize(("p", "expected"), [([0.016, 0.024, 0.049], 3), ([0.016, 0.026, 0.03], 1), ([0.017] * 3, 0)])
def test_holm_stops_at_the_first_p_above_its_share(p, expected):
    assert holm(np.array(p)).sum() == expected


def test_a_noisy_entry_that_nobody_beats_has_no_better_tier_than_those_above_it():
    behind = np.zeros((5, 5), bool)
    behind[[2, 4, 4], [0, 0, 2]] = True
    assert tiers([1, 2, 3, 4, 5], behind) == [1, 1, 2, 2, 3]
    assert tiers([1, 2, 2, 4, 5], behind) == [1, 2, 2, 2, 3]


@given(st.integers(0, 2**32), st.integers(1, 12), st.floats(0, 1))
def test_tiers_are_consecutive_with_a_difference_at_each_boundary_and_none_within(seed, entries, share):
    rng = np.random.default_rng(seed)
    ranks = stats.rankdata(np.sort(rng.integers(0, 9, entries)), "min")
    behind = np.greater.outer(ranks, ranks) & (rng.random((entries, entries)) < share)
    found = np.array(tiers(ranks, behind))
    assert found[0] == 1 and set(np.diff(found)) <= {0, 1} and not np.diff(found)[np.diff(ranks) == 0].any()
    assert not behind[np.equal.outer(found, found)].any()
    for tier in set(found) - {1}:
        assert behind[ranks == ranks[found == tier][0]][:, found == tier - 1].any()
