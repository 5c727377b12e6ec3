import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.content import plainly_labelled, tallied, votes_of
from harness.data.items import Items
from harness.data.labels import Schema
from harness.data.noise import SPAMMER, add_noise, parse_noise
from harness.errors import HarnessError

ITEMS = Items.of([f"text {n}" for n in range(20_000)])
seeds, rates = st.integers(0, 10**6), st.floats(0.05, 1).map(lambda rate: round(rate, 2))


def schema_of(classes, kind="single"):
    return Schema(kind, tuple("abcdef"[:classes]))


def crowd(schema, items=2000):
    """Five unanimous votes on each item."""
    labels = np.random.default_rng(0).integers(schema.shape[1], size=(items, schema.shape[0]))
    votes = votes_of(np.arange(items).repeat(5), list("vwxyz") * items, labels.repeat(5, 0), schema)
    return tallied(ITEMS.take(slice(items)), votes, schema)


@given(st.sampled_from(["symmetric", "flip", "asymmetric"]), rates, st.integers(2, 5), seeds)
def test_transitions_are_as_defined(kind, rate, classes, seed):
    schema, same = schema_of(classes), np.eye(classes)
    clean = plainly_labelled(ITEMS, np.arange(len(ITEMS)) % classes, schema)
    noisy = add_noise(clean, f"{kind}:{rate}", schema, np.random.default_rng(seed))
    moves = {"symmetric": 1 / classes, "flip": (1 - same) / (classes - 1), "asymmetric": np.roll(same, 1, 1)}
    expected = (1 - rate) * same + rate * moves[kind]
    seen = clean.soft[:, 0].T @ noisy.soft[:, 0] / clean.soft.sum(0).T
    assert seen == pytest.approx(expected, abs=0.035)  # over four standard errors
    assert not seen[expected == 0].any()
    assert np.array_equal(noisy.votes.label, noisy.labels)
    assert np.array_equal(noisy.hard, noisy.soft)


def test_a_crowd_s_votes_move_with_the_label():
    schema = schema_of(3)
    split = tallied(ITEMS.take(slice(1)), votes_of([0] * 4, list("wxyz"), [0, 0, 1, 2], schema), schema)
    noisy = add_noise(split, "asymmetric:1", schema, np.random.default_rng(0))
    assert noisy.votes.label[:, 0].tolist() == [1, 1, 0, 2]
    assert noisy.soft.tolist() == [[[0.25, 0.5, 0.25]]]


def test_instance_noise_moves_the_hardest_items_to_the_class_they_resemble():
    schema, words = schema_of(3), ["apple", "brick", "cloud"]
    labels, hard = np.arange(300) % 3, np.arange(300) < 30
    texts = [f"{words[(own + hard[n]) % 3]} {n}" for n, own in enumerate(labels)]
    noisy = add_noise(plainly_labelled(Items.of(texts), labels, schema), "instance:0.1", schema, None)
    assert np.array_equal(noisy.labels[:, 0], (labels + hard) % 3)


@given(st.sampled_from(["single", "multi"]), rates, rates, seeds)
def test_votes_noise_redraws_a_share_of_the_votes_on_a_share_of_the_items(kind, items, share, seed):
    schema = schema_of(4, kind)
    clean = crowd(schema)
    noisy = add_noise(clean, f"votes:{items},{share}", schema, np.random.default_rng(seed))
    changed = noisy.votes.label != clean.votes.label
    assert changed.mean() == pytest.approx(items * share * (1 - 1 / schema.shape[1]), abs=0.02)
    assert len(set(clean.votes.item[changed.any(1)])) <= round(items * len(clean))
    assert noisy.soft == pytest.approx(noisy.votes.tally(len(clean), schema.shape[1]) / 5)


@given(st.sampled_from(["single", "multi"]), rates, seeds)
def test_a_spammer_gives_a_share_of_the_items_one_uniform_label(kind, share, seed):
    schema = schema_of(4, kind)
    clean = crowd(schema)
    votes = add_noise(clean, f"spammer:{share}", schema, np.random.default_rng(seed)).votes
    spam = votes.annotator == votes.names.index(SPAMMER)
    assert spam.sum() == len(set(votes.item[spam])) == round(share * len(clean))
    assert np.array_equal(votes.label[~spam], clean.votes.label)
    chosen = votes.label[spam] if kind == "multi" else np.eye(4)[votes.label[spam, 0]]
    assert (chosen.sum(1) == 1).all()
    assert chosen.mean(0) == pytest.approx(0.25, abs=2 / np.sqrt(spam.sum()))


def test_a_setting_has_one_spelling():
    assert parse_noise("Symmetric:.40") == "symmetric:0.4"
    assert parse_noise("votes: 0.5, 1.0") == "votes:0.5,1"
    assert parse_noise("flip:0") is parse_noise("none") is parse_noise(None) is None


@pytest.mark.parametrize(
    "setting", ["flip", "flip:40", "flip:nan", "flip:-0.1", "votes:0.5", "flip:0.1,0.2", "flop:0.1"]
)
def test_a_bad_setting_gets_a_message(setting):
    with pytest.raises(HarnessError, match=r"flip|votes:P,F"):
        parse_noise(setting)
