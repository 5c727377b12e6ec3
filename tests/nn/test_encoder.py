import os
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from harness import Items, cache
from harness.nn import encoder as module
from harness.nn import frozen
from harness.nn.checkpoint import Checkpoint
from harness.nn.compression import COMPONENTS, STEPS, merge_neighbours
from harness.nn.eight_bit import quantise
from harness.nn.encoder import Encoder
from harness.nn.hardware import Hardware
from harness.nn.layers import Layers
from harness.nn.packed import Packed
from harness.plugin import tiny_tasks
from harness.plugin.tiny_tasks import write_model

ITEMS = Items.of(["amber door glass", "birch " * 9, "cedar"])
ALL = np.arange(3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("encoder") / "bert", layers=4)


@pytest.fixture
def encoder(folder):
    return Encoder(Checkpoint.find(str(folder)), Hardware("cpu", "fp32"), 32, 0, 4, train=ITEMS)


@pytest.fixture
def encodings(monkeypatch):
    """The number of texts in each split that gets encoded."""
    calls, store = [], Encoder._store
    monkeypatch.setattr(
        Encoder, "_store", lambda self, items, *rest: calls.append(len(items)) or store(self, items, *rest)
    )
    return calls


def stock_states(encoder, text):
    inputs = encoder.checkpoint.tokenizer(text, return_tensors="pt")
    return encoder.checkpoint.load("AutoModel").eval()(**inputs, output_hidden_states=True).hidden_states


def test_plain_features_are_the_mean_of_the_middle_and_the_top_layer(encoder):
    encoder = replace(encoder, pooling="plain")
    states = [stock_states(encoder, text) for text in ITEMS.texts]
    expected = torch.stack([torch.cat([each[2][0].mean(0), each[4][0].mean(0)]) for each in states])
    torch.testing.assert_close(encoder.read(ITEMS, ALL).values.float(), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("room", [4e9, 0])
def test_the_layers_above_the_cut_finish_the_stock_model_stored_or_not(encoder, encodings, monkeypatch, room):
    monkeypatch.setattr(module, "SPLIT_BYTES", room)
    cut = replace(encoder, trained_layers=2, top_layer=3, pooling="plain")
    (found,) = Layers(cut.upper()).eval()(cut.read(ITEMS, ALL), summarise=True)
    expected = torch.stack([stock_states(encoder, text)[3][0, 0] for text in ITEMS.texts])
    torch.testing.assert_close(found, expected, atol=3e-3, rtol=0)
    assert encodings == ([3] if room else [])


@pytest.mark.parametrize("room", [4e9, 0])
def test_the_summary_token_gets_the_input_of_each_trained_layer_stored_or_not(encoder, monkeypatch, room):
    monkeypatch.setattr(module, "SPLIT_BYTES", room)
    monkeypatch.setenv("HARNESS_CACHE_GB", "0")
    cut = replace(encoder, trained_layers=2, top_layer=3)
    expected = torch.cat([torch.cat(stock_states(encoder, text)[1:3], -1)[0] for text in ITEMS.texts])
    torch.testing.assert_close(cut.read(ITEMS, ALL).values[:, :-1].float(), expected, atol=3e-3, rtol=0)
    assert len(cut._part._tower().layers) == 2


def test_a_head_gets_the_principal_components_of_the_train_tokens(encoder):
    train = tiny_tasks.dataset("single").train.items
    states = torch.cat([stock_states(encoder, text)[4][0] for text in train.texts]).detach().numpy()
    expected = PCA(8, whiten=True).fit_transform(StandardScaler().fit_transform(states))
    found = replace(encoder, train=train).read(train, np.arange(len(train))).values[:, :8].numpy() / STEPS
    assert abs(found) == pytest.approx(abs(expected), abs=0.6 / STEPS)


def test_a_large_file_reads_the_same_even_after_the_cache_drops_it(encoder, monkeypatch):
    expected = encoder.read(ITEMS, ALL[::-1]).values
    monkeypatch.setattr(module, "MAPPED_BYTES", 0)
    large = replace(encoder)
    large.charge(ITEMS)
    if os.name == "posix":  # elsewhere an open file cannot be removed
        cache.clear()
    assert torch.equal(large.read(ITEMS, ALL[::-1]).values, expected)


@pytest.mark.parametrize(("saved_as", "depths"), [("BertForMaskedLM", (5,)), ("BertModel", (3, 6))])
def test_a_head_reads_below_a_masked_models_top_and_two_layers_of_any_other(tmp_path, saved_as, depths):
    config = write_model(tmp_path, layers=6) / "config.json"
    config.write_text(config.read_text().replace("BertForMaskedLM", saved_as))
    part = Encoder(Checkpoint.find(str(tmp_path)), Hardware("cpu", "fp32"), 32, 0, train=ITEMS)._part
    assert (part.depths, len(part._tower().layers)) == (depths, depths[-1])


def test_neighbours_are_averaged_within_each_text_of_a_pair():
    values = torch.tensor([[1.0, 0], [2, 0], [3, 0], [5, 0], [10, 1], [20, 1], [60, 1], [7, 0]])
    merged = merge_neighbours(Packed(values, np.array([7, 1])), 2)
    assert merged.values.tolist() == [[1.5, 0], [4, 0], [15, 1], [60, 1], [7, 0]]
    assert merged.lengths.tolist() == [4, 1]


def test_a_large_train_split_keeps_fewer_tokens_whatever_the_cache(encoder, monkeypatch):
    monkeypatch.setattr(module, "SPLIT_BYTES", 3 * 4 * COMPONENTS)
    for gigabytes in ("0", "20"):
        monkeypatch.setenv("HARNESS_CACHE_GB", gigabytes)
        assert replace(encoder).lengths(ITEMS).tolist() == [4, 4, 3]
    assert replace(encoder, test_size=6).lengths(ITEMS).tolist() == [2, 2, 2]


def test_a_split_far_larger_than_train_is_not_stored_for_layers_that_train(encoder, encodings, monkeypatch):
    monkeypatch.setattr(module, "SPLIT_BYTES", 3 * 32 * 64)  # three texts of 32 tokens, at 64 bytes each
    cut = replace(encoder, trained_layers=1)
    stored, recomputed = (cut.read(items, ALL).values for items in (ITEMS, Items.of(ITEMS.texts * 2)))
    assert encodings == [3]
    torch.testing.assert_close(stored.float(), recomputed, atol=3e-3, rtol=0)


@pytest.mark.parametrize("precision", ["fp32", tiny.INT8])
def test_encodings_do_not_depend_on_the_number_of_threads(encoder, monkeypatch, precision):
    monkeypatch.setitem(frozen.TOKENS_A_BATCH, "cpu", 40)
    train, found, before = tiny_tasks.dataset("pairs").train.items, [], torch.get_num_threads()
    for threads in (3, before):
        cache.clear()
        torch.set_num_threads(threads)
        found.append(replace(encoder, hardware=Hardware("cpu", precision), train=train).read(train, np.arange(48)))
        assert torch.get_num_threads() == threads
    assert torch.equal(found[0].values, found[1].values)


@tiny.EIGHT_BITS
def test_eight_bit_states_are_close_to_the_exact_and_the_same_in_any_batch(encoder):
    exact, items = replace(encoder, trained_layers=1), tiny_tasks.dataset("single").train.items
    rough = replace(exact, hardware=Hardware("cpu", "int8"))
    together, expected = (each.read(items, np.arange(48)).values for each in (rough, exact))
    assert 0 < (together - expected).abs().max() < 0.05
    assert torch.equal(together, torch.cat([rough.read(Items.of([text]), ALL[:1]).values for text in items.texts]))


@tiny.EIGHT_BITS
def test_one_huge_input_leaves_the_others_their_precision():
    torch.manual_seed(0)
    model, inputs = torch.nn.Sequential(torch.nn.Linear(64, 16)), torch.randn(50, 64)
    inputs[:, 0] *= 300
    model[0].weight.data[:, 0] /= 300
    expected = model(inputs)
    quantise(model, lambda _: model(inputs[:10] * 2))
    assert 0 < (model(inputs) - expected).norm() / expected.norm() < 0.03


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
        (replace(encoder, pooling="plain"), ITEMS),
        (encoder, Items.of(["amber door", "glass" + "birch " * 9, "cedar"])),
        (encoder, Items.of(ITEMS.texts, ["door"] * 3)),
    ]
    for number, (other, items) in enumerate(changed, 2):
        other.read(items, ALL)
        assert len(encodings) == number
    assert replace(encoder, hardware=Hardware("cuda", "fp32")).digest != encoder.digest
    replace(encoder, train=changed[-2][1]).read(ITEMS, ALL)  # another projection, so both splits are encoded
    monkeypatch.setattr(frozen, "ENCODING", "other code")
    replace(encoder).read(ITEMS, ALL)
    assert len(encodings) == number + 3


@pytest.mark.parametrize("trained", [0, 1])
def test_of_lightly_edited_texts_only_the_edited_are_encoded(encoder, encodings, trained):
    encoder, texts, order = replace(encoder, trained_layers=trained), ["water", *ITEMS.texts[1:]], np.array([2, 0, 1])
    found = encoder.read(ITEMS.with_texts(texts), order)
    assert encodings == [3, 1]
    expected = replace(encoder).read(Items.of(texts), order)
    torch.testing.assert_close(found.values, expected.values, atol=2e-3, rtol=0)
    assert found.lengths.tolist() == expected.lengths.tolist()


@pytest.mark.parametrize("trained", [0, 1])
@pytest.mark.parametrize(
    ("precision", "encoded"), [pytest.param("int8", [2, 1], marks=tiny.EIGHT_BITS), ("fp32", [2, 3, 2])]
)
def test_overlapping_edits_of_a_split_share_encodings_in_eight_bits(encoder, encodings, trained, precision, encoded):
    encoder = replace(encoder, trained_layers=trained, hardware=Hardware("cpu", precision))
    encoder.charge(ITEMS)
    encodings.clear()
    asked = [["water", "glass door"], ["cedar birch", "glass door", "water"], ["cedar birch", "cedar birch"]]
    edits = [ITEMS.take(slice(len(texts))).with_texts(texts) for texts in asked]
    found = [replace(encoder).read(items, np.arange(len(items))[::-1]) for items in edits]
    assert encodings == encoded
    for texts, read in zip(asked, found, strict=True):
        expected = encoder.read(Items.of(texts[::-1]), np.arange(len(texts)))
        torch.testing.assert_close(read.values, expected.values, atol=2e-3 * (precision == "fp32"), rtol=0)
        assert read.lengths.tolist() == expected.lengths.tolist()


@tiny.EIGHT_BITS
def test_a_shared_edit_is_not_taken_for_the_same_text_with_another_second(encoder):
    encoder = replace(encoder, trained_layers=1, hardware=Hardware("cpu", "int8"))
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
