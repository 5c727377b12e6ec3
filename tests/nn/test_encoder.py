from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from harness import Items
from harness.nn import encoder as module
from harness.nn.checkpoint import Checkpoint
from harness.nn.encoder import Encoder
from harness.nn.hardware import Hardware
from harness.plugin.tiny_tasks import write_model

ITEMS = Items.of(["amber door glass", "birch " * 9, "cedar"])
ALL = np.arange(3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("encoder") / "bert", layers=4)


@pytest.fixture
def encoder(folder):
    return Encoder(Checkpoint.find(str(folder)), Hardware("cpu", "fp32"), 32, 0, 4)


@pytest.fixture
def encodings(monkeypatch):
    """The number of texts in each split that gets encoded."""
    calls, store = [], Encoder._store
    monkeypatch.setattr(Encoder, "_store", lambda self, items, at: calls.append(len(items)) or store(self, items, at))
    return calls


def stock_states(encoder, text):
    inputs = encoder.checkpoint.tokenizer(text, return_tensors="pt")
    return encoder.checkpoint.load("AutoModel").eval()(**inputs, output_hidden_states=True).hidden_states


def test_frozen_features_are_the_mean_of_the_middle_and_the_top_layer(encoder):
    states = [stock_states(encoder, text) for text in ITEMS.texts]
    expected = torch.stack([torch.cat([each[2][0].mean(0), each[4][0].mean(0)]) for each in states])
    torch.testing.assert_close(encoder.read(ITEMS, ALL).values.float(), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("gigabytes", ["20", "0"])
def test_the_layers_above_the_cut_finish_the_stock_model_stored_or_not(encoder, encodings, monkeypatch, gigabytes):
    monkeypatch.setenv("HARNESS_CACHE_GB", gigabytes)
    cut = replace(encoder, trained_layers=2, top_layer=3)
    (found,) = cut.upper().eval()(cut.read(ITEMS, ALL), summarise=True)
    expected = torch.stack([stock_states(encoder, text)[3][0, 0] for text in ITEMS.texts])
    torch.testing.assert_close(found, expected, atol=3e-3, rtol=0)
    assert encodings == ([] if gigabytes == "0" else [3])


def test_each_part_of_the_key_gives_a_miss(encoder, encodings, monkeypatch, tmp_path):
    encoder.read(ITEMS, ALL)
    replace(encoder).read(Items.of(ITEMS.texts, ids="xyz").take(np.array([2])), np.array([0]))
    assert len(encodings) == 1
    changed = [
        (replace(encoder, checkpoint=Checkpoint.find(str(write_model(tmp_path / "bert", seed=1, layers=4)))), ITEMS),
        (replace(encoder, trained_layers=1), ITEMS),
        (replace(encoder, trained_layers=2), ITEMS),
        (replace(encoder, top_layer=3), ITEMS),
        (replace(encoder, hardware=Hardware("cpu", "bf16")), ITEMS),
        (replace(encoder, max_tokens=8), ITEMS),
        (encoder, Items.of(["amber door", "glass" + "birch " * 9, "cedar"])),
        (encoder, Items.of(ITEMS.texts, ["door"] * 3)),
    ]
    for number, (other, items) in enumerate(changed, 2):
        other.read(items, ALL)
        assert len(encodings) == number
    assert replace(encoder, hardware=Hardware("cuda", "fp32")).digest != encoder.digest
    monkeypatch.setattr(module, "ENCODING", "other code")
    assert replace(encoder).digest != encoder.digest


@pytest.mark.parametrize("trained", [0, 1])
def test_of_lightly_edited_texts_only_the_edited_are_encoded(encoder, encodings, trained):
    encoder, texts, order = replace(encoder, trained_layers=trained), ["water", *ITEMS.texts[1:]], np.array([2, 0, 1])
    found = encoder.read(ITEMS.with_texts(texts), order)
    assert encodings == [3, 1]
    expected = replace(encoder).read(Items.of(texts), order)
    torch.testing.assert_close(found.values, expected.values, atol=2e-3, rtol=0)
    assert found.lengths.tolist() == expected.lengths.tolist()


@pytest.mark.parametrize("trained", [0, 1])
@pytest.mark.parametrize(("precision", "encoded"), [("fp32", [2, 1]), ("bf16", [2, 3, 2])])
def test_overlapping_edits_of_a_split_share_encodings_in_fp32(encoder, encodings, trained, precision, encoded):
    encoder = replace(encoder, trained_layers=trained, hardware=Hardware("cpu", precision))
    asked = [["water", "glass door"], ["cedar birch", "glass door", "water"], ["cedar birch", "cedar birch"]]
    edits = [ITEMS.take(slice(len(texts))).with_texts(texts) for texts in asked]
    found = [replace(encoder).read(items, np.arange(len(items))[::-1]) for items in edits]
    assert encodings == encoded
    for texts, read in zip(asked, found, strict=True):
        expected = encoder.read(Items.of(texts[::-1]), np.arange(len(texts)))
        torch.testing.assert_close(read.values, expected.values, atol=2e-3 if precision == "fp32" else 0.1, rtol=0)
        assert read.lengths.tolist() == expected.lengths.tolist()


def test_a_shared_edit_is_not_taken_for_the_same_text_with_another_second(encoder):
    pairs = Items.of(["amber", "birch"], ["door", "glass"])
    first, second = (encoder.read(pairs.take(ALL[[row]]).with_texts(["water"]), ALL[:1]).values for row in (0, 1))
    assert not torch.allclose(first, second, atol=1e-2)


@pytest.mark.parametrize("name", ["values", "arrays.npz", "record.json"])
def test_a_truncated_file_is_noticed_and_recomputed(encoder, encodings, own_cache, name):
    before = encoder.read(ITEMS, ALL).values
    (path,) = own_cache.rglob(name)
    path.write_bytes(path.read_bytes()[:20])
    assert torch.equal(replace(encoder).read(ITEMS, ALL).values, before)
    assert encodings == [3, 3]


def test_a_second_system_encodes_no_text_again(profiles, encodings):
    tiny.fitted("soft-labels", profiles["deep"])
    first = len(encodings)
    tiny.fitted("cl", profiles["deep"], folds=2, epochs=1)
    assert first == len(encodings) == 2
