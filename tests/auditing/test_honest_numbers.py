"""Suspicion, verdicts, bounds and intervals on simulated labels, whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from harness.auditing.audited_set import load_whole
from harness.auditing.checked_sample import draw
from harness.auditing.evidence import weigh
from harness.auditing.summary import summarise
from harness.auditing.verdicts import DOUBTED, GOLD_DIFFERS, NEAR, VERDICTS, WRONG, conclude, judge


def labelled(labels, **reading):
    table = pd.DataFrame({"text": [f"text {n}" for n in range(len(labels))], "label": labels})
    return load_whole(table, {"language": "en"} | reading)


def simulated(size=4000, classes=2, sharp=3):
    """A generator, a model's probabilities, and true classes drawn from them."""
    rng = np.random.default_rng(0)
    logits = sharp * rng.normal(size=(size, classes))
    return rng, softmax(logits, 1), (logits + rng.gumbel(size=logits.shape)).argmax(1)


def judged(whole, probabilities):
    return judge(whole, None, lambda _: probabilities[:, None], is_linear=True)


def checking(whole, which, truth, **more):
    return replace(whole, checked=np.where(which, truth, -1)[:, None], **more)


@pytest.fixture(scope="module")
def hidden():
    """Labels that the model predicts well, of which class 0 is 60% wrong and the others where the model has doubts."""
    rng, probabilities, given = simulated(2000, 3)
    wrong = rng.random(2000) < np.where(given == 0, 0.6, 0.7 * (1 - probabilities[np.arange(2000), given]))
    whole = labelled(given)
    evidence = weigh(whole, None, lambda _: probabilities[:, None], is_linear=True)
    return whole, evidence, conclude(whole, evidence), (given + wrong) % 3, wrong


def test_without_checks_there_is_no_rate_and_no_noise_matrix(hidden):
    whole, _, found, _, wrong = hidden
    facts = summarise(whole, found, None)
    assert (found.noise, facts["calibrated"], facts["expected_finds"]) == (None, False, [])
    assert facts["wrong"]["estimate"] is None
    assert facts["wrong"]["low"] <= wrong.sum()
    assert "%" not in facts["judgement"]


def test_the_sample_has_one_item_of_each_hundredth_in_random_order_and_changes_with_the_labels(hidden):
    found = hidden[2]
    places = found.sample[np.argsort(-found.suspicion, kind="stable")].reshape(100, 20)
    assert sorted(places.sum(1)) == sorted(places.max(1)) == list(range(1, 101))
    assert abs(np.corrcoef(places.max(1), np.arange(100))[0, 1]) < 0.3
    other = draw(found.suspicion, np.r_[(found.given[:1] + 1) % 3, found.given[1:]])
    assert ((other > 0) & (found.sample > 0)).sum() < 15  # 5 by chance


@pytest.mark.parametrize("review", ["whole sample", "its start", "top suspects too", "some wrong ones skipped"])
def test_the_interval_holds_the_truth_however_the_review_went(hidden, review):
    whole, evidence, first, truth, wrong = hidden
    covered, errors, misses = [], [], []
    for seed in range(40):
        sample = draw(first.suspicion, np.array([seed]))
        seen = (sample > 0) & (sample <= (40 if review == "its start" else 100))
        seen[np.argsort(-first.suspicion)[: 400 if review == "top suspects too" else 0]] = True
        seen &= ~(wrong & (sample % 3 == 0) & (review == "some wrong ones skipped"))
        found = conclude(reviewed := checking(whole, seen, truth, drawn=sample), evidence)
        covered.append(found.wrong.low <= wrong.sum() <= found.wrong.high < found.wrong.low + 0.4 * len(wrong))
        order = np.flatnonzero(~seen)[np.argsort(-found.suspicion[~seen])]
        errors += [abs(np.mean(found.suspicion[at] - wrong[at])) for at in np.array_split(order, 5)]
        misses.append(summarise(reviewed, found, None)["expected_finds"][1]["errors"] - wrong[order[:100]].sum())
    assert np.mean(covered) >= 0.9
    if review in ("whole sample", "top suspects too"):
        assert np.mean(errors) < 0.08
        assert abs(np.mean(misses)) < 12


@pytest.mark.parametrize("picked", ["top suspects", "only wrong ones", "one class"])
@pytest.mark.parametrize("field", ["checked", "truth"])
def test_items_that_someone_picked_give_a_bound_and_no_estimate(hidden, picked, field):
    whole, evidence, first, truth, wrong = hidden
    seen = {"top suspects": first.suspicion > 0.5, "only wrong ones": wrong, "one class": first.given[:, 0] == 1}[
        picked
    ]
    found = conclude(replace(whole, **{field: np.where(seen, truth, -1)[:, None]}), evidence)
    assert (found.wrong.estimate, found.wrong.low) == (None, wrong[seen].sum())


def test_gold_on_a_random_part_calibrates_the_noise_matrix_and_on_all_is_exact(hidden):
    whole, evidence, first, truth, wrong = hidden
    counts = pd.crosstab(truth, first.given[:, 0], normalize="index").to_numpy()
    part = conclude(replace(whole, truth=np.where(np.arange(2000) % 8, -1, truth)[:, None]), evidence)
    assert part.wrong.basis == "gold"
    assert part.wrong.low < wrong.sum() < part.wrong.high
    assert part.noise[0] == pytest.approx(counts, abs=0.08)
    full = conclude(replace(whole, truth=truth[:, None]), evidence)
    assert full.wrong.low == full.wrong.high == wrong.sum() == (full.verdict == GOLD_DIFFERS).sum()
    assert full.noise[0] == pytest.approx(counts)


@pytest.mark.parametrize("kind", ["single", "ordinal", "multi"])
@pytest.mark.parametrize("votes", [1, 3])
@pytest.mark.parametrize("checks", [False, True])
def test_verdict_suspicion_and_suggestion_agree_and_the_counts_add_up(kind, votes, checks):
    rng, probabilities, truth = simulated(500, 5)
    cast = {f"v{n}": np.where(rng.random(500) < 0.4, rng.integers(5, size=500), truth) for n in range(votes)}
    table = pd.DataFrame(cast).assign(text=[f"text {n}" for n in range(500)])
    whole = load_whole(table, {"kind": kind, "language": "en", "columns": {"votes": list(cast)}})
    model = np.stack([1 - probabilities, probabilities], -1) if kind == "multi" else probabilities[:, None]
    found = judge(whole, None, lambda _: model)
    if checks:
        truth = np.eye(5, dtype=int)[truth] if kind == "multi" else truth[:, None]
        whole = replace(whole, checked=np.where(found.sample[:, None] > 0, truth, -1))
        found = judge(whole, None, lambda _: model)
        assert found.wrong.checked == 100  # the sample came out the same, though nothing carried it
        assert found.noise.sum(-1) == pytest.approx(1)
    called = np.isin(found.verdict, [WRONG, NEAR])
    assert called.any()
    assert (called == (found.suspicion > 0.5)).all()
    assert ((found.suggested != found.labels).any(1) == called | (found.verdict == DOUBTED)).all()
    facts = summarise(whole, found, None)
    assert sum(facts[key] for key in VERDICTS.values()) == 500
    assert facts["corrected"] + facts["confirmed"] == 100 * checks


def test_on_a_scale_only_a_distant_label_is_probably_wrong():
    stars = np.arange(1000) % 5
    probabilities = softmax(-1.5 * abs(stars[:, None] - np.arange(5)) ** 2, 1)
    given = np.r_[(stars[:20] + 2) % 5, abs(stars[20:220] - 1), stars[220:]]
    found = judged(whole := labelled(given, kind="ordinal"), probabilities)
    assert np.flatnonzero(found.verdict == WRONG).tolist() == list(range(20))
    assert (judged(labelled(given, kind="single"), probabilities).verdict == WRONG).sum() > 100
    found = judged(replace(whole, truth=stars[:, None]), probabilities)
    assert (found.wrong.estimate, found.far_wrong.estimate) == (220, 20)


def test_one_sided_noise_is_suspected_on_its_side():
    rng, probabilities, truth = simulated()
    given = truth * (rng.random(4000) > 0.3)
    top = np.argsort(-judged(labelled(given), probabilities @ [[1, 0], [0.3, 0.7]]).suspicion)[:400]
    assert (given != truth)[top].mean() > 0.7  # against 0.15 of all labels


@pytest.mark.parametrize(("rate", "sharp", "least"), [(0, 0.5, 0), (0, 3, 0), (0.25, 3, 100)])
def test_the_bound_counts_random_slips_and_not_the_models_mistakes(rate, sharp, least):
    rng, probabilities, truth = simulated(sharp=sharp)
    flipped = rng.random(4000) < rate
    assert least <= judged(labelled(truth ^ flipped), probabilities).wrong.low <= flipped.sum()


def test_a_model_that_knows_nothing_calls_no_label_wrong():
    rng = np.random.default_rng(0)
    found = judged(labelled((rng.random(2000) < 0.1) * 1), rng.dirichlet([18, 2], 2000))
    assert not (found.verdict == WRONG).any()
    assert found.unlearnt.all()


def test_a_class_that_the_model_cannot_learn_still_gets_verdicts_and_suggestions():
    rng, probabilities, truth = simulated(1000)
    given = np.where(rng.random(1000) < 0.1, 2, truth)
    found = judged(labelled(given), np.c_[0.9 * probabilities, np.full(1000, 0.1)])
    assert found.unlearnt[0].tolist() == [False, False, True]
    assert (found.verdict[given == 2] == WRONG).all()
    assert (found.suggested[:, 0] == truth)[given == 2].mean() > 0.8


def crowd(hard):
    rng = np.random.default_rng(0)
    truth, pull = rng.integers(4, size=2000), rng.random(2000) * (rng.random(2000) < hard)
    decoy = (truth + rng.integers(1, 4, 2000)) % 4
    careful = np.where(rng.random((5, 2000)) < pull, decoy, truth)
    cast = pd.DataFrame(np.where(rng.random((5, 2000)) < 0.2, rng.integers(4, size=(5, 2000)), careful).T)
    return cast.add_prefix("v"), truth


def by_votes(cast):
    return judge(load_whole(cast, {"columns": {"votes": list(cast)}}), None, None)


def test_people_who_err_together_leave_doubt_on_unanimous_items():
    cast, truth = crowd(0.4)
    found, unanimous = by_votes(cast), cast.nunique(axis=1) == 1
    wrong = found.labels[:, 0] != truth
    assert found.suspicion[unanimous].mean() == pytest.approx(wrong[unanimous].mean(), rel=0.4)
    assert found.suspicion.sum() == pytest.approx(wrong.sum(), rel=0.25)


@pytest.mark.parametrize("hard", [0, 0.4])
def test_a_crowds_bound_holds_and_votes_asked_by_need_mend_more_labels_than_others(hard):
    cast, truth = crowd(hard)
    found = by_votes(cast[["v0", "v1"]])
    assert 0 < found.wrong.low <= (found.labels[:, 0] != truth).sum()

    def right_after(rows):
        return (by_votes(cast[["v0", "v1"]].assign(v2=cast["v2"].iloc[rows])).labels[:, 0] == truth).sum()

    before = (found.labels[:, 0] == truth).sum()
    assert right_after(np.argsort(-found.vote_need)[:400]) - before > 1.5 * (right_after(np.arange(400)) - before) > 0
