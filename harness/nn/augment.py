"""Text augmentation by language models. Neither kind sees a label, and each text's result is stored once."""

import json
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache as once
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness import cache
from harness.data.items import Items
from harness.errors import HarnessError
from harness.nn.checkpoint import Checkpoint
from harness.nn.eight_bit import quantise
from harness.nn.frozen import ENCODING
from harness.nn.hardware import Hardware, has_eight_bits, one_thread, plain_attention
from harness.nn.masked_lm import MASKED, MaskedModel
from harness.nn.packed import by_length
from harness.nn.tokens import ID, tokenise
from harness.progress import bar

WORD = re.compile(r"(?<![\w#@<'’])[^\W\d_]{4,}(?![\w'’])")
"""A word that may be replaced or proposed. Negations are shorter in most languages."""
CANDIDATES = 20
PROMPT_TOKENS, NEW_TOKENS = 24, 8
CODE = ENCODING + cache.code_hash(Path(__file__), Path(__file__).with_stem("masked_lm"))
"""Part of every key: the code that computes what is stored."""


def substitute(items: Items, checkpoint: Checkpoint, hardware: Hardware, max_tokens: int, variant: int = 0) -> Items:
    """Replace some words by those that a masked model finds likely there and that are nearest in meaning."""
    if not checkpoint.predicts_words:
        raise HarnessError(f"{checkpoint.name} cannot predict masked words. Name another masked_model in the profile.")
    return _rewritten(
        items, _substitutions, checkpoint, _precise(hardware, checkpoint.architecture.bert_layers), max_tokens, variant
    )


def continue_(items: Items, checkpoint: Checkpoint, hardware: Hardware) -> Items:
    """Append a few words by a generative model."""
    hardware = _precise(hardware, checkpoint.architecture.generates_in_eight_bits)
    return _rewritten(items, _continuations, checkpoint, hardware)


def _precise(hardware: Hardware, quantisable: bool) -> Hardware:
    """8 bits where they can be had, or else fp32: bf16 is too rough to rank words by."""
    eight_bits = quantisable and hardware.device == "cpu" and hardware.precision != "fp32" and has_eight_bits()
    return replace(hardware, precision="int8" if eight_bits else "fp32")


def _rewritten(
    items: Items, rewrite: Callable[..., list[str]], checkpoint: Checkpoint, hardware: Hardware, *options: int
) -> Items:
    # Requests share their texts only in 8 bits. Otherwise a word could depend on its batch, and so on earlier requests.
    sharing = items.root[0] if hardware.precision == "int8" else items
    series = cache.key(rewrite.__name__, checkpoint, hardware, options, sharing, CODE)

    def make(texts: list[str], folder: Path) -> None:
        (folder / "texts.json").write_text(json.dumps(rewrite(texts, checkpoint, hardware, *options)))

    found: dict[str, str] = {}
    for entry, places in cache.gathered("augmentations", series, items.texts, make):
        rewritten = json.loads((entry.folder / "texts.json").read_bytes())
        found |= {text: rewritten[place] for text, place in places.items()}
    return items.with_texts([found[text] for text in items.texts])


@once
def _sentiment_words() -> frozenset[str]:
    from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE, SentimentIntensityAnalyzer

    return frozenset([*SentimentIntensityAnalyzer().lexicon, *BOOSTER_DICT, *NEGATE])


def _replaceable(text: str, max_tokens: int, variant: int) -> list[re.Match[str]]:
    words = [word for word in WORD.finditer(text[: max_tokens * 3]) if word[0].lower() not in _sentiment_words()]
    rng = np.random.default_rng([zlib.crc32(text.encode()), variant])
    count = max(1, round(MASKED * len(text[: max_tokens * 3].split())))
    return [words[number] for number in sorted(rng.permutation(len(words))[:count])]


def _filled(text: str, words: list[re.Match[str]], others: list[str]) -> str:
    for word, other in reversed(list(zip(words, others, strict=False))):
        text = text[: word.start()] + other + text[word.end() :]
    return text


@lru_cache(maxsize=1)
def _masked_model(checkpoint: Checkpoint, hardware: Hardware) -> MaskedModel:
    model = MaskedModel(checkpoint, hardware).requires_grad_(False)

    def run(texts: list[str]) -> None:
        batch = tokenise(checkpoint, texts, None, 64)[0].whole("cpu")
        model(batch, torch.arange(0, len(batch.values), 4))

    if hardware.precision == "int8":
        quantise(model, run)
    return model


def _substitutions(
    texts: list[str], checkpoint: Checkpoint, hardware: Hardware, max_tokens: int, variant: int
) -> list[str]:
    model, tokenizer = _masked_model(checkpoint, hardware), checkpoint.tokenizer
    table, mask = model.pretrained.get_input_embeddings().weight, tokenizer.mask_token
    # The marks by which byte-level and SentencePiece vocabularies begin a word. WordPiece marks the other pieces.
    start = re.match("[Ġ▁]?", tokenizer.tokenize(" the")[0])[0]  # type: ignore[index]

    def nearest(word: str, candidates: list[int]) -> str:
        meaning = table[tokenizer.encode(f" {word}", add_special_tokens=False)].mean(0)
        for rank in torch.cosine_similarity(table[candidates], meaning[None]).argsort(descending=True).tolist():
            token = tokenizer.convert_ids_to_tokens(candidates[rank])
            other = tokenizer.decode(candidates[rank]).strip()
            new = other.lower() != word.lower() and other.lower() not in _sentiment_words()
            if new and token and token.startswith(start) and WORD.fullmatch(other):
                return other
        return word

    chosen = [[] if mask in text else _replaceable(text, max_tokens, variant) for text in texts]
    masked = [_filled(text, words, [mask] * len(words)) for text, words in zip(texts, chosen, strict=True)]
    tokens, _ = tokenise(checkpoint, masked, None, max_tokens)

    @torch.no_grad()
    def likely(positions: np.ndarray) -> tuple[torch.Tensor, ...]:
        """For each text, masks x candidates."""
        batch = tokens.take(positions, hardware.device)
        where = batch.values[:, ID] == mask_id
        counts = np.add.reduceat(where.cpu().numpy().astype(int), batch.starts).tolist()
        return model(batch, where).topk(CANDIDATES).indices.split(counts)

    results, batches, mask_id = list(texts), list(by_length(tokens.lengths, 768)), tokenizer.mask_token_id
    with bar("Substituting words", len(tokens.values)) as advance, one_thread() as threads:
        for positions, found in zip(batches, hardware.each(likely, batches, threads), strict=True):
            for position, slots in zip(positions, found, strict=True):
                words = chosen[position]
                others = [nearest(word[0], slot) for word, slot in zip(words, slots.tolist(), strict=False)]
                results[position] = _filled(texts[position], words, others)
            advance(tokens.lengths[positions].sum())
    return results


@lru_cache(maxsize=1)
def _generator(checkpoint: Checkpoint, hardware: Hardware) -> Any:
    model = checkpoint.load("AutoModelForCausalLM", hardware.dtype).to(hardware.device).eval()
    if hardware.precision == "int8":
        quantise(
            model,
            lambda texts: model(
                tokenise(checkpoint, [" ".join(texts)], None, 96)[0].whole("cpu").values[None, :, ID].long()
            ),
        )
    return model


def _continuations(texts: list[str], checkpoint: Checkpoint, hardware: Hardware) -> list[str]:
    """Greedy, so that a text's continuation depends on the text alone."""
    model, tokenizer = _generator(checkpoint, hardware), checkpoint.tokenizer
    end = tokenizer.eos_token_id
    encoded = tokenizer([text[-PROMPT_TOKENS * 20 :] for text in texts], add_special_tokens=False)["input_ids"]
    prompts = [ids[-PROMPT_TOKENS:] or [end] for ids in encoded]
    lengths = np.array([len(prompt) for prompt in prompts])
    # Padding changes a text's sums a little, so its amount depends on the text alone. There is always some, since
    # transformers takes another path for a batch without any.
    widths = lengths + -lengths % 8 + 1
    stops = [
        *tokenizer.encode("\n", add_special_tokens=False),
        *tokenizer.encode("\n\n", add_special_tokens=False),
        end,
    ]

    def generate(positions: np.ndarray) -> torch.Tensor:
        width = widths[positions[0]]
        ids = torch.tensor([[end] * (width - lengths[at]) + prompts[at] for at in positions], device=hardware.device)
        real = torch.from_numpy(np.arange(width) >= width - lengths[positions, None]).to(hardware.device).long()
        options = {"do_sample": False, "repetition_penalty": 1.3, "suppress_tokens": stops, "pad_token_id": end}
        return model.generate(ids, attention_mask=real, max_new_tokens=NEW_TOKENS, **options)[:, width:]

    groups = [np.flatnonzero(widths == width) for width in np.unique(widths)]
    batches = [some for group in groups for some in np.array_split(group, -(-len(group) // 64))]
    results = list(texts)
    with bar("Continuing texts", len(texts)) as advance, one_thread() as threads, plain_attention(model.device):
        for positions, found in zip(batches, hardware.each(generate, batches, threads), strict=True):
            for at, tail in zip(positions, tokenizer.batch_decode(found), strict=True):
                results[at] += tail.replace("\ufffd", "")
            advance(len(positions))
    return results
