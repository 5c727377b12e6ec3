import copy

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoConfig, AutoModel

from harness.nn.architectures import ARCHITECTURES
from harness.nn.bodies import SummaryLayers
from harness.nn.checkpoint import Checkpoint
from harness.nn.dropout import dropout
from harness.nn.layers import Layers, PaddedModel, tower
from harness.nn.packed import Packed, by_length
from harness.nn.tokens import ID, SECOND, tokenise
from harness.plugin.tiny_tasks import write_model

TEXTS = ["amber door", "birch " * 40, "", "cedar glass house light " * 5, "water"]
SECONDS = ["stone", "river table", "door", "", "paper " * 9]


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towers")
    kinds = ("bert", "roberta", "xlm-roberta", "xlnet", "distilbert", "gpt2", "llama", "gpt_neox")
    return {kind: Checkpoint.find(str(write_model(folder / kind, kind))) for kind in kinds}


def packed(checkpoint, second=SECONDS):
    return tokenise(checkpoint, TEXTS, second, 64)[0].take(np.arange(len(TEXTS)), "cpu")


@pytest.mark.parametrize("summarise", [False, True])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_packed_layers_give_the_stock_models_outputs_and_gradients(checkpoints, kind, summarise):
    stock = checkpoints[kind].load("AutoModel").double().eval()
    for weight in stock.parameters():  # a fresh model's attention is nearly uniform, which would hide a wrong mask
        weight.data.add_(torch.randn(weight.shape, generator=torch.Generator().manual_seed(weight.numel())) * 0.2)
    ours = copy.deepcopy(stock)
    checkpoints[kind].tokenizer.backend_tokenizer.no_truncation()
    each = [checkpoints[kind].tokenizer([a], [b], return_tensors="pt") for a, b in zip(TEXTS, SECONDS, strict=True)]
    expected = torch.cat([stock(**one).last_hidden_state[0, : 1 if summarise else None] for one in each])
    (found,) = tower(ours)(packed(checkpoints[kind]), summarise=summarise)
    assert isinstance(tower(ours), Layers)
    torch.testing.assert_close(found, expected)
    for output in (expected, found):
        output.sin().sum().backward()
    for (name, theirs), mine in zip(stock.named_parameters(), ours.parameters(), strict=True):
        if not name.startswith("pooler"):
            # Folding leaves out the last key's bias, whose true gradient is zero.
            torch.testing.assert_close(0 * mine if mine.grad is None else mine.grad, theirs.grad, msg=name)


def test_the_folded_summary_token_equals_one_that_attends_to_every_tokens_key_and_value(checkpoints):
    layers = checkpoints["bert"].load("AutoModel").double().eval().encoder.layer
    torch.manual_seed(0)
    for weight in layers.parameters():
        weight.data.add_(torch.randn(weight.shape) * 0.2)
    texts, expected = [torch.randn(length, 65).double() for length in (3, 7)], []
    for text in texts:
        text[:, -1] = torch.arange(len(text)) >= 5  # the longer has a second text
        summary = text[:5, :32].mean(0, keepdim=True)
        for layer, tokens in zip(layers, text[:, :-1].chunk(2, 1), strict=True):
            own = layer.attention.self
            parts = (own.query(summary), own.key(tokens), own.value(tokens))
            mixed = scaled_dot_product_attention(*(part.view(-1, 2, 16).transpose(0, 1) for part in parts))
            summary = layer.feed_forward_chunk(layer.attention.output(mixed.view(1, 32), summary))
        expected.append(summary)
    found = SummaryLayers(layers)(Packed(torch.cat(texts), np.array([3, 7])))
    torch.testing.assert_close(found, torch.cat(expected).float())


@pytest.mark.parametrize("kind", [kind for kind, each in ARCHITECTURES.items() if each.layers])
def test_layers_above_the_top_are_dropped(kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 9, "pad_token_id": 1}
    xlnet = {"d_model": sizes["hidden_size"], "n_head": sizes["num_attention_heads"]}
    sizes |= xlnet if kind == "xlnet" else {"num_key_value_heads": 2, "intermediate_size": 32}
    model = AutoModel.from_config(AutoConfig.for_model(kind, **sizes)).eval()
    batch = Packed(torch.tensor([[3, 0, 0], [4, 0, 0], [5, 0, 0]]), np.array([2, 1]))
    (first,), size = tower(model)(batch, [1]), model.num_parameters()
    torch.testing.assert_close(tower(model, 2)(batch, [1, 2])[0], first)
    assert model.num_parameters() < size


@pytest.mark.parametrize(
    ("kind", "summary"),
    [("xlnet", [-1]), ("distilbert", [0]), ("gpt2", [-1]), ("llama", [-1]), ("gpt_neox", slice(None))],
)
def test_another_architecture_runs_whole_and_padding_changes_nothing(checkpoints, kind, summary):
    model, batch = checkpoints[kind].load("AutoModel").eval(), packed(checkpoints[kind], None)
    alone = [
        model(input_ids=ids[None].long()).last_hidden_state[0] for ids in batch.values[:, ID].split([*batch.lengths])
    ]
    assert isinstance(tower(model), PaddedModel)
    torch.testing.assert_close(tower(model)(batch)[0], torch.cat(alone))
    torch.testing.assert_close(
        tower(model)(batch, summarise=True)[0], torch.stack([one[summary].mean(0) for one in alone])
    )
    assert len(tower(model)(batch, summarise=True)[0].unique(dim=0)) == len(TEXTS)


@pytest.mark.parametrize("summarise", [False, True])
@pytest.mark.parametrize("kind", ["roberta", "distilbert"])
def test_sizes_rounded_up_for_mps_change_no_text(checkpoints, monkeypatch, kind, summarise):
    model, batch, shapes = tower(checkpoints[kind].load("AutoModel").eval()), packed(checkpoints[kind]), set()
    (exact,) = model(batch, summarise=summarise)
    for module in ("layers", "packed"):
        monkeypatch.setattr(f"harness.nn.{module}.few_shapes", lambda _: True)
    linear = next(each for each in model.modules() if isinstance(each, torch.nn.Linear))
    linear.register_forward_hook(lambda _, given, __: shapes.add(given[0].shape[-2]))
    torch.testing.assert_close(model(batch, summarise=summarise)[0], exact)
    assert shapes == {128 if kind == "roberta" else 64}


def test_bf16_filler_tokens_change_no_text(checkpoints):
    model, batch = checkpoints["bert"].load("AutoModel").eval(), packed(checkpoints["bert"])
    (exact,) = tower(model)(batch)
    (rounded,) = tower(model.bfloat16())(batch)
    assert len(batch.values) % 64
    torch.testing.assert_close(rounded.float(), exact, atol=0.08, rtol=0)


def test_a_long_context_is_cut_before_the_judged_text(checkpoints):
    tokens, truncated = tokenise(
        checkpoints["bert"], ["amber " * 10, "amber " * 99, "door"], ["water " * 99] * 2 + [""], 23
    )
    seconds = np.add.reduceat(tokens.values[:, SECOND], tokens.starts)
    assert (truncated, tokens.lengths.tolist()) == (2, [23, 23, 4])
    assert seconds.tolist() == [10, 5, 0]  # of 20 places: what the text leaves, and never less than a quarter


def test_batches_by_length_hold_every_text_once():
    lengths = np.random.default_rng(0).integers(1, 300, 200)
    batches = list(by_length(lengths, 256))
    assert sorted(np.concatenate(batches)) == list(range(200))
    assert max(lengths[batch].sum() for batch in batches) < 256 + 300


def test_dropout_drops_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    values = dropout(torch.ones(501, 399), 0.25)
    assert (values == 0).float().mean() == pytest.approx(0.25, abs=0.005)
    assert values.mean() == pytest.approx(1, abs=0.01)
