import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance
from sklearn import metrics as sk

from harness.data.content import plainly_labelled, tallied, votes_of
from harness.data.items import Items
from harness.data.labels import Prediction, Schema, SetInfo
from harness.errors import HarnessError
from harness.scoring.metrics import (
    applicable,
    best_thresholds,
    check_metric,
    lower_is_better,
    measure,
    per_item,
    score,
)

cases = st.tuples(st.integers(0, 10**6), st.integers(2, 30), st.integers(2, 6))


def draw(kind, seed, items, classes):
    """Small and skewed, so that classes go missing from the gold, the predictions or both."""
    rng, schema = np.random.default_rng(seed), Schema(kind, tuple("abcdef"[:classes]))
    heads, width = schema.shape
    labels = rng.choice(width, (items, heads), p=rng.dirichlet(np.ones(width)))
    probabilities = rng.dirichlet(rng.uniform(0.5, 3, width), (items, heads))
    return Prediction(probabilities), plainly_labelled(Items.of([""] * items), labels, schema), schema


def crowd(schema, *votes_by_item):
    rows = [(item, name, label) for item, votes in enumerate(votes_by_item) for name, label in votes.items()]
    items = Items.of([""] * len(votes_by_item), annotators=[list(votes) for votes in votes_by_item])
    return tallied(items, votes_of(*zip(*rows, strict=True), schema), schema)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["single", "multi"]), cases)
def test_f1_and_accuracy_equal_scikit_learn(kind, case):
    prediction, gold, schema = draw(kind, *case)
    true, said = (labels if kind == "multi" else labels[:, 0] for labels in (gold.labels, prediction.hard_labels))
    expected = {f"f1_{how}": sk.f1_score(true, said, average=how) for how in ("micro", "macro", "weighted")}
    expected["accuracy"] = sk.accuracy_score(true, said)
    if kind == "multi":
        pairs = list(zip(true.T, said.T, strict=True))
        expected["f1_macro_two_class"] = np.mean([sk.f1_score(*pair, average="macro") for pair in pairs])
        expected["balanced_accuracy"] = np.mean([sk.balanced_accuracy_score(*pair) for pair in pairs])
    assert {name: measure(name, prediction, gold, schema) for name in expected} == pytest.approx(expected)


@given(cases)
def test_distances_equal_scikit_learn_and_scipy(case):
    prediction, gold, schema = draw("ordinal", *case)
    said, true, scale = prediction.probabilities[:, 0], gold.labels[:, 0], np.arange(len(schema.classes))
    expected = {
        "soft_ce": sk.log_loss(true, said + 1e-9 / 2, labels=scale) if said.min() > 1e-4 else None,
        "brier": sum(sk.brier_score_loss(true == each, said[:, each], pos_label=True) for each in scale),
        "wasserstein": np.mean([wasserstein_distance(scale, [t], row) for t, row in zip(true, said, strict=True)]),
    }
    for name, value in expected.items():
        assert value is None or measure(name, prediction, gold, schema) == pytest.approx(value, abs=1e-4)


@given(st.sampled_from(["single", "ordinal", "multi"]), cases)
def test_per_item_values_average_to_the_metric(kind, case):
    prediction, gold, schema = draw(kind, *case)
    for name in applicable(gold, schema):
        assert per_item(name, prediction, gold, schema).mean() == pytest.approx(measure(name, prediction, gold, schema))


def test_f1_pseudo_values_differ_as_leaving_each_item_out_does():
    prediction, gold, schema = draw("single", 3, 20, 4)
    true, said = gold.labels[:, 0], prediction.hard_labels[:, 0]
    without = np.array([sk.f1_score(np.delete(true, n), np.delete(said, n), average="macro") for n in range(20)])
    values = per_item("f1_macro", prediction, gold, schema)
    assert values - values.mean() == pytest.approx(19 * (without.mean() - without))


def test_a_certain_mistake_costs_what_the_official_formula_says():
    schema = Schema("single", ("no", "yes"))
    gold = crowd(schema, {"a": 0, "b": 1, "c": 1, "d": 1})
    certain = Prediction(np.array([[[1, 0]]], np.float32))
    assert measure("soft_ce", certain, gold, schema) == pytest.approx(-0.75 * np.log(1e-12 + 1e-9))
    assert measure("manhattan", certain, gold, schema) == 0.75 + 0.75


def test_ece_lets_errors_cancel_only_within_a_bin():
    schema = Schema("single", ("no", "yes"))
    gold = plainly_labelled(Items.of([""] * 4), np.array([1, 0, 1, 1]), schema)
    yes = np.array([0.9, 0.9, 0.7, 0.7])
    prediction = Prediction(np.stack([1 - yes, yes], -1)[:, None])
    assert measure("ece", prediction, gold, schema) == pytest.approx((abs(0.9 - 0.5) + abs(0.7 - 1)) / 2)


def test_stated_hard_labels_count_instead_of_the_most_probable():
    prediction, gold, schema = draw("single", 0, 30, 3)
    scores = score(Prediction(prediction.probabilities, gold.labels), gold, SetInfo("x", schema, "en", "f1_macro"))
    assert next(iter(scores.items())) == ("f1_macro", 1)
    assert scores["soft_ce"] == measure("soft_ce", prediction, gold, schema)


def test_annotator_error_averages_within_items_and_divides_by_the_number_of_steps():
    schema = Schema("ordinal", tuple("123456"))
    gold = crowd(schema, {"b": 0, "a": 5}, {"c": 2})
    prediction = Prediction(gold.soft, annotator_labels=np.array([[1], [2], [2]]))
    assert measure("annotator_error", prediction, gold, schema) == pytest.approx(((1 + 3) / 2 / 6 + 0) / 2)


@pytest.mark.parametrize(("kind", "error"), [("ordinal", 0), ("single", 1)])
def test_without_annotator_labels_all_get_the_median_or_the_mode(kind, error):
    schema = Schema(kind, tuple("123"))
    prediction = Prediction(np.array([[[0.4, 0.25, 0.35]]]))
    assert measure("annotator_error", prediction, crowd(schema, {"a": 1, "b": 1}), schema) == error


@given(cases)
def test_no_threshold_beats_the_chosen_one(case):
    prediction, gold, _ = draw("multi", *case)
    rounded = prediction.probabilities.round(1)
    for yes, true, chosen in zip(rounded[..., 1].T, gold.labels.T, best_thresholds(rounded, gold), strict=True):
        f1 = [2 * (true & (yes >= t)).sum() / max(1, true.sum() + (yes >= t).sum()) for t in (chosen, *yes[yes > 0])]
        assert f1[0] == max(f1)


def test_a_metric_without_a_meaning_is_refused():
    _, gold, schema = draw("single", 0, 5, 3)
    assert check_metric("F1-Macro", gold, schema) == "f1_macro"
    for name, reason in [("wasserstein", "ordinal"), ("annotator_error", "named annotator"), ("f1_marco", "f1_macro")]:
        with pytest.raises(HarnessError, match=reason):
            check_metric(name, gold, schema)


def test_a_perfect_prediction_is_better_in_each_metric_s_own_direction():
    for kind in ("ordinal", "multi"):
        prediction, gold, schema = draw(kind, 1, 30, 4)
        for name in applicable(gold, schema):
            perfect, random = (measure(name, own, gold, schema) for own in (Prediction(gold.soft), prediction))
            assert (perfect < random) == lower_is_better(name)
