from dataclasses import replace

import numpy as np
import pytest
import tiny

from harness import Declined, HarnessError, Items, run
from harness.plugin import tiny_tasks
from harness.systems import prompted
from harness.systems.prompted.likelihood import log_likelihoods
from harness.systems.prompted.prompts import Prompts


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return str(tiny_tasks.write_model(tmp_path_factory.mktemp("t5"), "t5"))


calls = []


def cue_reader(pretrained, prompts, answers):
    """A model that knows the cue words of the last text, and favours the first answer whatever it reads."""
    calls.append(len(prompts))
    last = [prompt.rpartition("Text: ")[2] for prompt in prompts]
    return {
        "answers": np.array([[sum(map(text.count, cue)) for cue in tiny_tasks.CUES] for text in last])
        + np.eye(3)[0] * 5
    }


def test_an_answers_likelihood_is_that_of_the_models_own_loss(profiles, t5):
    pretrained = tiny.experiment("prior", profiles["quick"]).lab(0).pretrained(t5)
    prompts, answers = ["amber door the river stone", "birch", "amber door the river stone"], ["cedar", "apple brook"]
    found = log_likelihoods(pretrained, prompts, answers)["answers"]
    model, tokenizer = pretrained.model("AutoModelForSeq2SeqLM"), pretrained.tokenizer()
    for (row, column), value in np.ndenumerate(found):
        given, labels = (tokenizer(text, return_tensors="pt").input_ids for text in (prompts[row], answers[column]))
        assert value == pytest.approx(-model(given, labels=labels).loss.item() * labels.numel(), rel=1e-4)


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_dev_undoes_the_models_bias_though_the_labels_are_noisy(profiles, t5, monkeypatch, kind):
    monkeypatch.setattr(prompted, "log_likelihoods", cue_reader)
    dataset = tiny_tasks.dataset(kind, 200, error=0.3)
    system, _ = tiny.fitted("prompted", profiles["quick"], dataset, language_model=t5, examples=0)
    hits = system.predict(dataset.train.items).hard_labels == dataset.train_truth
    assert hits.mean() > (0.99 if kind == "single" else 0.75)


def test_trials_and_seeds_share_the_models_answers(profiles, t5, monkeypatch):
    monkeypatch.setattr(prompted, "log_likelihoods", cue_reader)
    calls.clear()
    experiment = tiny.experiment("prompted", profiles["quick"], parameters={"language_model": t5}, trials=8)
    tried = {trial["parameters"]["examples"] for seed in (0, 1) for trial in experiment.repeat(seed, ["dev"]).trials}
    assert len(calls) == len(tried)


def test_an_annotator_is_shown_their_own_votes_and_a_stranger_the_given_labels(profiles, t5):
    data = tiny.experiment("prior", profiles["quick"]).lab(0).data
    votes = replace(data.train.votes, label=data.train.votes.annotator[:, None] % 2 + 1)
    data = replace(data, train=replace(data.train, votes=votes, labels=data.train.labels * 0))
    items = Items.of(["one", "two"], ["", "before"], annotators=[["ann", "bo", "stranger"], []])
    texts, item = Prompts(data, "Which?", 2, by_annotator=True).of(items)
    assert item.tolist() == [0, 0, 0, 1]
    assert [text.count(f"Answer: {name}") for text, name in zip(texts, "bcaa", strict=True)] == [2, 2, 2, 2]
    assert texts[3].endswith("\n\nContext: before\nText: two\nWhich?\nOPTIONS:\n- a\n- b\n- c\nAnswer:")
    system, _ = tiny.fitted("prompted", profiles["quick"], language_model=t5, annotators=True)
    own = system.model.annotator_probabilities(items)
    assert system.model.probabilities(items)[0] == pytest.approx(own.mean(0))
    assert (len(own), system.uses) == (3, ("annotators", "own model"))


@pytest.mark.parametrize("name", ["sst2", "sst5", "yelp5-small", "noisy-ag-news", "varierrnli"])
def test_flan_stays_off_the_sets_that_it_was_trained_on(profiles, t5, name):
    dataset = tiny_tasks.dataset("single")
    dataset = replace(dataset, info=replace(dataset.info, name=name))
    with pytest.raises(Declined, match="FLAN-T5 was trained on"):
        tiny.experiment("prompted", profiles["quick"], dataset).check()
    tiny.experiment("prompted", profiles["quick"], dataset, parameters={"language_model": t5}).check()


def test_a_model_that_is_no_encoder_decoder_is_refused(profiles):
    with pytest.raises(HarnessError, match="not an encoder-decoder"):
        tiny.fitted("prompted", profiles["quick"], language_model=next(profiles["quick"].parent.glob("tiny-gpt2-*")))


def test_saving_is_refused_before_any_work(profiles, tmp_path):
    with pytest.raises(HarnessError, match="cannot store prompted"):
        run("prompted", "demo", profile=profiles["quick"], split="dev", save_model=tmp_path / "model")
