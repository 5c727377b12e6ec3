import tracemalloc

import numpy as np
import pytest

from harness.crowd.agreement import agreement, krippendorff_alpha
from harness.data.content import votes_of
from harness.data.labels import Schema, Votes

# The worked example of Krippendorff's "Computing Krippendorff's Alpha-Reliability": four observers, twelve units.
OBSERVERS = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}


@pytest.mark.parametrize(("kind", "alpha"), [("single", 0.743), ("ordinal", 0.815)])
def test_alpha_equals_the_published_example(kind, alpha):
    schema = Schema(kind, tuple("12345"))
    rows = [(unit, name, int(v) - 1) for name, own in OBSERVERS.items() for unit, v in enumerate(own) if v != "."]
    assert krippendorff_alpha(votes_of(*zip(*rows, strict=True), schema), schema) == pytest.approx(alpha, abs=5e-4)


def test_agreement_is_the_chance_that_another_vote_matches():
    schema = Schema("single", ("no", "yes"))
    votes = votes_of([0, 0, 0, 1, 1, 2], [None] * 6, [0, 0, 1, 1, 1, 0], schema)
    assert agreement(votes, schema) == pytest.approx((1 / 2 + 1 / 2 + 0 + 1 + 1) / 5)


def test_undefined_agreement_is_none():
    schema = Schema("single", ("no", "yes"))
    assert agreement(votes_of([0, 1], [None] * 2, [0, 1], schema), schema) is None
    assert krippendorff_alpha(votes_of([0, 0], [None] * 2, [1, 1], schema), schema) is None


def test_memory_follows_the_votes_and_not_items_times_annotators():
    rng, count = np.random.default_rng(0), 200_000
    votes = Votes(np.arange(count) // 2, rng.integers(50_000, size=count), rng.integers(5, size=(count, 1)))
    tracemalloc.start()
    alpha = krippendorff_alpha(votes, Schema("single", tuple("abcde")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(alpha) < 0.01
    assert peak < 200 * count
