from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from harness import AgreementGraph, Items, Split, Votes, agreement_graph, dawid_skene, weighted_vote


def votes_of(table):
    """From items x annotators, with -1 for no vote."""
    table = np.array(table)
    item, annotator = np.nonzero(table >= 0)
    return Votes(item, annotator, table[item, annotator][:, None], tuple(map(str, range(table.shape[1]))))


def split_of(table, classes=3):
    votes = votes_of(table)
    counts = votes.tally(len(table), classes)
    return Split(Items.of([""] * len(table)), votes, counts / counts.sum(-1, keepdims=True), counts.argmax(-1))


@given(st.lists(st.lists(st.integers(-1, 2), min_size=4, max_size=4), min_size=1, max_size=25))
def test_kappa_equals_scikit_learns_and_an_undefined_one_makes_no_edge(table):
    table, expected = np.array(table), {}
    for a, b in combinations(range(4), 2):
        both = table[(table[:, [a, b]] >= 0).all(1)][:, [a, b]]
        if len(both) >= 2 and len(np.unique(both)) > 1:
            expected[a, b] = cohen_kappa_score(*both.T)
    graph = agreement_graph(votes_of(table), 2)
    assert dict(zip(zip(graph.first, graph.second, strict=True), graph.kappa, strict=True)) == pytest.approx(expected)


def test_several_heads_pool_their_disagreement():
    first, second = [[1, 0], [1, 0], [0, 0], [0, 1]], [[1, 0], [0, 0], [0, 0], [0, 1]]
    votes = Votes(np.tile(np.arange(4), 2), np.repeat([0, 1], 4), np.array(first + second), ("a", "b"))
    # Observed: 1/4 + 0. Expected: (1/2 * 3/4 + 1/2 * 1/4) + 2 * 1/4 * 3/4.
    assert agreement_graph(votes, 1).kappa == pytest.approx([1 - 0.25 / 0.875])


def test_repeated_votes_count_once_and_anonymous_ones_not_at_all():
    once = votes_of([[0, 0], [1, 1], [1, 0], [0, 0]])
    rows = [*range(8), 0, 0, 3]
    noisy = Votes(once.item[rows], np.append(once.annotator[rows[:-1]], -1), once.label[rows], once.names)
    assert agreement_graph(noisy, 1).kappa == pytest.approx(agreement_graph(once, 1).kappa)
    assert agreement_graph(noisy, 1).common.tolist() == [4]


GRAPH = AgreementGraph(4, np.array([0, 0]), np.array([1, 2]), np.array([100.0, 300.0]), np.array([0.8, 0.4]))


def test_printed_scores_are_mean_kappas_and_a_loner_gets_the_mean():
    assert GRAPH.trust(shrunk=False) == pytest.approx([0.6, 0.8, 0.4, 0.6])
    assert GRAPH.trust(shrunk=False, scaled=True) == pytest.approx([0.5, 1, 0, 0.5])


def test_shrunk_scores_start_from_the_overall_mean():
    linked = [(80 + 120 + 50) / 500, (80 + 50) / 200, (120 + 50) / 400]
    assert GRAPH.trust() == pytest.approx([*linked, np.mean(linked)])


def test_annotators_who_never_overlap_are_trusted_alike():
    split = split_of([[0, -1], [-1, 1], [2, -1]])
    trust = agreement_graph(split.votes, 1).trust(scaled=True)
    assert trust.tolist() == [1, 1]
    assert [part.ravel().tolist() for part in weighted_vote(split, trust)] == [[0, 1, 2], [True] * 3]


def test_the_weighted_vote_and_its_discard_rule():
    split = split_of([[0, 1, 1, -1], [0, 1, 2, 3], [-1, 0, 1, -1]], classes=4)
    labels, kept = weighted_vote(split, np.array([0.9, 0.4, 0.4, 1.0]))
    assert labels.ravel().tolist() == [0, 3, 0]
    assert kept.all()  # 1.0 > (0.9 + 0.4 + 0.4) / 2
    assert weighted_vote(split, np.array([0.9, 0.7, 0.4, 1.0]))[1].ravel().tolist() == [True, False, True]


def test_dawid_skene_outvotes_two_spammers_and_copes_with_an_absent_class():
    rng = np.random.default_rng(0)
    truth = rng.choice([0, 2], 300)
    table = np.stack([np.where(rng.random(300) < error, 2 - truth, truth) for error in (0.05, 0.1, 0.15, 0.5, 0.5)], 1)
    split = split_of(table)
    posterior, trust = dawid_skene(split)
    assert (posterior[:, 0].argmax(1) == truth).mean() > (split.labels[:, 0] == truth).mean() + 0.02
    assert trust == pytest.approx([0.95, 0.9, 0.85, 0.5, 0.5], abs=0.06)
    assert not posterior[..., 1].any()
