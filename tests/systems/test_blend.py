from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from scipy.special import softmax

from harness import Constant, Declined, Items
from harness.plugin import tiny_tasks
from harness.systems.blend import inference
from harness.systems.blend.ngrams import NGrams, fit_ngrams
from harness.systems.blend.pool import AnnotatorPool, pooling_weights
from harness.systems.blend.relabel import allowed_doubt, posterior


def test_pooling_finds_the_weights_that_made_the_gold():
    members = np.random.default_rng(0).normal(size=(3, 20_000, 2, 3))
    gold = softmax(1.5 * members[0] + 0.5 * members[1], -1)
    assert pooling_weights(members, gold) == pytest.approx([0.75, 0.25, 0], abs=0.01)
    assert pooling_weights(members[:, :2], gold[:2]) == pytest.approx([1 / 3] * 3, abs=0.1)
    few, own = members[:, :5], softmax(members[2, :5], -1)
    assert pooling_weights(few, own, alike=2) == pytest.approx([0, 0, 1], abs=0.01)
    assert pooling_weights(few, own)[2] < 0.7


def test_each_annotators_prediction_is_pooled_with_the_items(profiles):
    dataset = tiny_tasks.dataset("binary")
    heads, items = tiny.fitted("multi-annotator", profiles["quick"], dataset)[0].model, dataset.dev.items
    own = heads.annotator_probabilities(items)[..., 1]
    pooled = AnnotatorPool([heads, Constant([[0.2, 0.8]])], [0.5, 0.5]).annotator_probabilities(items)
    assert pooled[..., 1] / pooled[..., 0] == pytest.approx(np.sqrt(own / (1 - own) * 4), rel=1e-4)


def test_the_inference_model_reads_the_second_text_as_the_premise(profiles, tmp_path):
    from transformers import AutoModelForSequenceClassification

    folder = tiny_tasks.write_model(tmp_path / "nli")
    model = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=3, initializer_range=1.0).eval()
    model.save_pretrained(folder)
    dataset, parameters = tiny_tasks.dataset("pairs"), {"inference_model": str(folder), "epochs": 1}
    run = tiny.experiment("blend", profiles["quick"], dataset, parameters=parameters)
    lab, items = run.lab(0), dataset.dev.items
    pretrained = lab.pretrained(str(folder))
    singly = [
        pretrained.tokenizer()(*pair, return_tensors="pt") for pair in zip(items.second, items.texts, strict=True)
    ]
    expected = torch.cat([model(**tokens).logits for tokens in singly]).detach().numpy()
    assert inference.features(lab, pretrained, items) == pytest.approx(expected, abs=1e-4)
    assert run.fit(run.plan.defaults, 0, ["dev"]).facts["findings"]["inference_weight"] > 0
    assert run.plan.uses == ("own model",)
    with pytest.raises(Declined, match="pairs of texts"):
        tiny.experiment("blend", profiles["quick"], tiny_tasks.dataset("single"), parameters=parameters).check()


def test_ngrams_know_a_misspelt_cue(profiles):
    model = NGrams(**fit_ngrams(tiny.experiment("blend", profiles["quick"], tiny_tasks.dataset("single", 200)).lab(0)))
    assert model.probabilities(Items.of(["AMBERRR", "birches", "chalky"])).argmax(-1).ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", tiny_tasks.KINDS)
def test_annotators_get_labels_only_when_asked_for(profiles, kind):
    dataset = tiny_tasks.dataset(kind)
    for asked in (False, True):
        run = tiny.experiment("blend", profiles["quick"], dataset, parameters={"annotators": asked, "epochs": 1})
        labels = run.fit(run.plan.defaults, 0, ["dev", "test"]).predictions["test"].annotator_labels
        assert (labels is not None, run.plan.uses) == (asked, ("annotators",) * asked)


def test_a_labels_posterior_follows_bayes_rule():
    # Given class 1 under a doubt of .6: (.7 x .2, .2 x (.4 + .2), .1 x .2) = (.14, .12, .02), over their sum.
    believed, given = np.array([[[0.7, 0.2, 0.1]]]), np.array([[[0.0, 1, 0]]])
    assert posterior(believed, given, 0.6).ravel() == pytest.approx([14 / 28, 12 / 28, 2 / 28])
    assert posterior(believed, given, 0).tolist() == given.tolist()


@pytest.mark.parametrize("share", [0, 0.4, 0.8])
def test_the_doubt_is_the_share_of_random_labels(share):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 1, 3))
    true = (5 * scores + rng.gumbel(size=scores.shape)).argmax(-1)
    given = np.eye(3)[np.where(rng.random(true.shape) < share, rng.integers(3, size=true.shape), true)]
    assert allowed_doubt(scores, given, 0.95)[0] == pytest.approx(share, abs=0.03)
    assert allowed_doubt(scores, given, 0.2)[0] <= 0.2


@pytest.mark.parametrize(("metric", "doubts"), [("accuracy", True), ("soft_ce", False), ("f1_macro", False)])
def test_labels_are_doubted_only_under_accuracy(profiles, metric, doubts):
    dataset = tiny_tasks.dataset("single")
    dataset = replace(dataset, info=replace(dataset.info, metric=metric))
    fits = [tiny.fitted("blend", profiles["quick"], dataset, doubt=doubt)[0] for doubt in (0.0, 0.6)]
    assert np.array_equal(*(fit.predict(dataset.dev.items).probabilities for fit in fits)) != doubts
    assert ("doubt" in fits[1].findings.counts) == doubts
