"""Tiny random models and tiny generated tasks, built on the spot. They let systems be checked offline in seconds."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.items import Items
from harness.data.labels import Schema, SetInfo, Split, Votes
from harness.data.task import Dataset
from harness.nn.hardware import Hardware

CUES = [["amber", "apple", "arrow"], ["birch", "brick", "brook"], ["cedar", "chalk", "cloud"]]
"""The words that give away each class."""
FILLERS = ["door", "field", "glass", "house", "light", "paper", "river", "stone", "table", "water"]
SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
KINDS = ("single", "binary", "ordinal", "multi", "pairs")
ANNOTATORS = ("ann", "bo", "cy", "di")


def write_model(folder: Path, architecture: str = "bert", seed: int = 0, layers: int = 2) -> Path:
    """Save a random language model of this architecture, with a tokenizer for the words above."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = [*SPECIAL, *(word for cue in CUES for word in cue), *FILLERS, "the"]
    backend = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    named = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token", "mask_token"), SPECIAL, strict=True))
    inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (architecture == "bert")]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="[SEP]", model_input_names=inputs, **named
    )
    sizes: dict[str, Any] = {"hidden_size": 32, "num_hidden_layers": layers, "num_attention_heads": 2}
    t5 = {"d_ff": 64, "d_kv": 16, "num_decoder_layers": 1, "decoder_start_token_id": 1}
    sizes |= {"xlnet": {"d_inner": 64, "d_model": 32, "n_head": 2}, "t5": t5}.get(
        architecture, {"intermediate_size": 64}
    )
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(words), **sizes, **ids)
    causal = architecture in ("gpt2", "llama", "gpt_neox", "xlnet")
    kind = "Seq2Seq" if config.is_encoder_decoder else "Causal" if causal else "Masked"
    with Hardware.choose("cpu").seeded(seed):
        model = getattr(transformers, f"AutoModelFor{kind}LM").from_config(config)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_profiles(folder: Path) -> dict[str, Path]:
    """Each built-in profile, changed to use tiny models and a small budget."""
    kinds = enumerate(("roberta", "bert", "bert", "gpt2"))
    *encoders, generator = (str(write_model(folder / f"tiny-{kind}-{n}", kind, n, 3)) for n, kind in kinds)
    models = f"encoders = {json.dumps(encoders)}\nmasked_model = {json.dumps(encoders[1])}\n"
    body = (
        f"trials = 2\nseeds = 1\n[english]\n{models}generator = {json.dumps(generator)}\nby_system = {{}}\n"
        f"[multilingual]\n{models}[recipe]\nepochs = {{ default = 3, low = 2, high = 4 }}\n"
        "batch_size = { default = 16, choices = [16, 32] }\n"
        "learning_rate = { default = 3e-3, low = 1e-3, high = 1e-2, log = true }\n"
    )
    paths = {name: folder / f"{name}.toml" for name in ("quick", "deep", "paper")}
    for name, path in paths.items():
        path.write_text(f'extends = "{name}"\n{body}', "utf-8")
    return paths


def dataset(kind: str, size: int = 48, error: float = 0.15, language: str = "en") -> Dataset:
    """Texts whose cue words tell their true label, each with three votes that are redrawn at the rate `error`."""
    classes = ("a", "b") if kind == "binary" else ("a", "b", "c")
    schema = Schema("multi" if kind == "multi" else "ordinal" if kind == "ordinal" else "single", classes)
    rng = np.random.default_rng(0)
    (train, truth), (dev, _), (test, _) = (
        _split(schema, count, error, kind == "pairs", rng) for count in (size, size // 2, size // 2)
    )
    info = SetInfo(kind, schema, language, "f1_macro" if kind == "multi" else "soft_ce", max_tokens=32)
    return Dataset(info, train, dev, test.items, test, train_truth=truth)


def _split(schema: Schema, size: int, error: float, pairs: bool, rng: np.random.Generator) -> tuple[Split, np.ndarray]:
    heads, classes = schema.shape
    truth = rng.integers(classes, size=(size, heads))

    def text(present: Any) -> str:
        cues = [word for label in present for word in rng.choice(CUES[label], 2)]
        return " ".join(rng.permutation([*cues, *rng.choice(FILLERS, rng.integers(2, 7))]))

    texts = [text(np.flatnonzero(labels) if schema.kind == "multi" else labels) for labels in truth]
    who = np.stack([rng.permutation(len(ANNOTATORS))[:3] for _ in texts])
    labels = np.repeat(truth, 3, axis=0)
    labels = np.where(rng.random(labels.shape) < error, rng.integers(classes, size=labels.shape), labels)
    votes = Votes(np.repeat(np.arange(size), 3), who.ravel(), labels, ANNOTATORS)
    named = [[ANNOTATORS[number] for number in row] for row in who]
    items = Items.of(texts, [text([]) for _ in texts] if pairs else None, annotators=named)
    soft = votes.tally(size, classes) / 3
    return Split(items, votes, soft, soft.argmax(-1)), truth
