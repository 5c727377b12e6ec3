from dataclasses import replace

import pytest
import tiny
import torch

from harness import Items
from harness.nn import augment
from harness.nn.checkpoint import Checkpoint
from harness.nn.hardware import Hardware
from harness.nn.masked_lm import MaskedModel
from harness.nn.tokens import ID, tokenise
from harness.plugin import tiny_tasks


@pytest.fixture
def lab(profiles):
    return tiny.experiment("slant", profiles["paper"]).lab(0)


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlnet", "distilbert", "mpnet"])
def test_word_logits_at_chosen_places_equal_the_stock_models(tmp_path, kind):
    checkpoint = Checkpoint.find(str(tiny_tasks.write_model(tmp_path / kind, kind)))
    model = MaskedModel(checkpoint, Hardware("cpu", "fp32"))
    tokens = tokenise(checkpoint, ["amber [MASK] door [MASK]"], None, 32)[0].take([0], "cpu")
    ids = tokens.values[:, ID].long()
    where = ids == checkpoint.tokenizer.mask_token_id
    torch.testing.assert_close(model(tokens, where), model.pretrained(input_ids=ids[None]).logits[0, where])


def test_masked_training_makes_the_tasks_words_likelier_and_only_where_all_layers_train(lab):
    def surprise(encoder):
        tokens = tokenise(encoder.checkpoint, ["amber [MASK] door"], None, 32)[0].take([0], "cpu")
        logits = MaskedModel(encoder.checkpoint, encoder.hardware)(tokens, tokens.values[:, ID] == 4)
        return -logits.softmax(-1)[0, len(tiny_tasks.SPECIAL) :].sum().log().item()

    encoder = lab.encoders[0]
    assert surprise(lab.adapted(encoder, 4)) < surprise(encoder) - 0.02
    cut = replace(encoder, trained_layers=1)
    assert lab.adapted(cut, 4) is cut


def test_substitution_changes_neutral_words_and_keeps_sentiment_and_negation(lab):
    text = "never a terrible house , not very lovely"
    (changed,) = lab.substituted(Items.of([text])).texts
    assert [a for a, b in zip(text.split(), changed.split(), strict=True) if a != b] == ["house"]


@pytest.mark.parametrize("precision", ["fp32", tiny.INT8])
def test_a_continuation_keeps_the_text_and_does_not_depend_on_its_batch(profiles, monkeypatch, precision):
    monkeypatch.setenv("HARNESS_PRECISION", precision)
    lab = tiny.experiment("slant", profiles["quick"]).lab(0)
    texts = ["amber door", "birch glass house light river", ""]
    together = lab.continued(Items.of(texts)).texts
    assert all(new.startswith(old) and len(new) > len(old) for old, new in zip(texts, together, strict=True))
    assert [lab.continued(Items.of([text])).texts[0] for text in texts] == together


@pytest.mark.parametrize(
    ("precision", "rewritten"), [pytest.param("int8", "abc", marks=tiny.EIGHT_BITS), ("fp32", "abbc")]
)
def test_requests_share_augmented_texts_only_in_eight_bits(profiles, monkeypatch, precision, rewritten):
    monkeypatch.setenv("HARNESS_PRECISION", precision)
    lab, asked = tiny.experiment("slant", profiles["quick"]).lab(0), []

    def shout(texts, *_):
        asked.extend(texts)
        return [text.upper() for text in texts]

    monkeypatch.setattr(augment, "_continuations", shout)
    items = Items.of(["a", "b", "c", "b"])
    assert lab.continued(items.take(slice(0, 2))).texts == ["A", "B"]
    assert lab.continued(items.take(slice(1, 4))).texts == ["B", "C", "B"]
    assert asked == [*rewritten]


def test_a_language_without_a_generator_gets_a_second_substitution(profiles):
    lab = tiny.experiment("slant", profiles["quick"], tiny_tasks.dataset("single", language="ar")).lab(0)
    items = lab.data.train.items
    assert not lab.can_continue
    assert lab.continued(items).texts == lab.substituted(items, 1).texts != lab.substituted(items).texts
