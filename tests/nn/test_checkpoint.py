import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from harness import HarnessError
from harness.nn.checkpoint import Checkpoint
from harness.nn.tokens import ID, SECOND, tokenise
from harness.plugin.tiny_tasks import FILLERS, write_model


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("checkpoint") / "bert")


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "mine")


def with_tokenizer(folder, kind, files):
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": kind}))
    for name, text in files.items():
        (folder / name).write_text(text)
    return Checkpoint.find(str(folder))


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(HarnessError, match="no safetensors"):
        Checkpoint.find(str(folder))


def test_damaged_weights_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(HarnessError, match="Could not load the model mine"):
        Checkpoint.find(str(folder)).load("AutoModel")


@pytest.mark.parametrize("misshapen", [False, True])
def test_missing_weights_are_refused_but_an_unused_pooler_may_be_missing(folder, misshapen):
    weights, name = load_file(folder / "model.safetensors"), "bert.encoder.layer.1.output.dense.weight"
    assert not any("pooler" in each for each in weights)
    Checkpoint.find(str(folder)).load("AutoModel")
    lost = weights.pop(name)
    save_file(weights | ({name: lost[:1]} if misshapen else {}), folder / "model.safetensors")
    with pytest.raises(HarnessError, match=r"lacks 1 of the weights.*layer\.1\.output\.dense\.weight"):
        Checkpoint.find(str(folder)).load("AutoModel")


@pytest.mark.parametrize("files", [{}, {"merges.txt": ""}])
def test_a_model_without_a_vocabulary_is_refused(folder, files):
    with pytest.raises(HarnessError, match="no vocabulary"):
        with_tokenizer(folder, "BertTokenizer", files).load_tokenizer()


def test_a_sentencepiece_tokenizer_names_the_packages_that_it_needs(folder, monkeypatch):
    monkeypatch.setattr("harness.nn.checkpoint.find_spec", lambda _: None)
    with pytest.raises(HarnessError, match="pip install sentencepiece protobuf"):
        with_tokenizer(folder, "XLMRobertaTokenizer", {"sentencepiece.bpe.model": ""}).load_tokenizer()


def test_a_tokenizer_with_no_fast_form_gives_its_own_tokens(folder):
    letters = sorted({letter + mark for word in FILLERS for letter in word for mark in ("", "@@")})
    files = {"vocab.txt": "".join(f"{letter} 1\n" for letter in letters), "bpe.codes": ""}
    checkpoint = with_tokenizer(folder, "PhobertTokenizer", files)
    assert not hasattr(checkpoint.tokenizer, "backend_tokenizer")
    tokens, truncated = tokenise(checkpoint, ["door", "door"], ["glass", "water " * 9], 16)
    assert (truncated, tokens.lengths.tolist()) == (1, [13, 16])
    assert tokens.values[:13, ID].tolist() == checkpoint.tokenizer("door", "glass")["input_ids"]
    assert tokens.values[:13, SECOND].tolist() == [0] * 7 + [1] * 5 + [0]


def test_an_empty_text_has_a_token_where_the_tokenizer_adds_none(folder):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"post_processor": None}))
    assert tokenise(Checkpoint.find(str(folder)), ["", "door glass"], None, 16)[0].lengths.tolist() == [1, 2]


def test_a_model_that_cannot_be_downloaded_gets_one_message():
    with pytest.raises(HarnessError, match=r"Could not download the model nobody/nothing.*--encoder a folder"):
        Checkpoint.find("nobody/nothing")
