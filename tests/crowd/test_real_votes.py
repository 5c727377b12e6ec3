"""TMV's own experiments, on real crowds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness import Items, Split, Votes, agreement_graph, weighted_vote


def votes_from(items, annotators, labels):
    annotator, names = pd.factorize(annotators)
    return Votes(pd.factorize(items)[0], annotator, np.array(labels), tuple(map(str, names)))


@pytest.fixture
def emotions(samples):
    ratings = pd.read_csv(samples / "crowd/goemotions-all-raters.csv").query("not example_very_unclear")
    return votes_from(ratings["id"], ratings["rater_id"], ratings.iloc[:, 4:])


@pytest.mark.parametrize("share", [0.10, 0.15, 0.25])
def test_an_added_random_annotator_gets_the_lowest_trust(emotions, share):
    for seed in range(5):
        rng, size = np.random.default_rng(seed), emotions.item.max() + 1
        items = rng.permutation(size)[: int(share * size)]
        votes = Votes(
            np.append(emotions.item, items),
            np.append(emotions.annotator, np.full(len(items), len(emotions.names))),
            np.vstack([emotions.label, np.eye(28, dtype=int)[rng.integers(28, size=len(items))]]),
            (*emotions.names, "random"),
        )
        assert votes.names[agreement_graph(votes).trust().argmin()] == "random"


def test_a_good_annotators_trust_falls_as_their_votes_are_corrupted(emotions):
    good, rng = agreement_graph(emotions).trust().argmax(), np.random.default_rng(0)
    theirs = rng.permutation(np.flatnonzero(emotions.annotator == good))
    random, trust = np.eye(28, dtype=int)[rng.integers(28, size=len(theirs))], []
    for share in (0, 0.2, 0.4, 0.6, 0.9):
        labels, count = emotions.label.copy(), int(share * len(theirs))
        labels[theirs[:count]] = random[:count]
        trust.append(agreement_graph(replace(emotions, label=labels)).trust()[good])
    assert (np.diff(trust) < 0).all()
    assert trust[-1] < trust[0] / 2


def test_the_weighted_vote_reaches_92_percent_on_rte(samples):
    rte = pd.read_csv(samples / "crowd/rte.standardized.tsv", sep="\t")
    votes = votes_from(rte["orig_id"], rte["!amt_worker_ids"], rte[["response"]])
    counts = votes.tally(800, 2)
    split = Split(Items.of([""] * 800), votes, counts / 10, counts.argmax(-1))
    labels, _ = weighted_vote(split, agreement_graph(votes).trust())
    assert (labels[:, 0] == rte.drop_duplicates("orig_id")["gold"]).mean() >= 0.92
