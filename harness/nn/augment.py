"""Text augmentation by language models. Neither kind sees a label, and each text's result is stored once."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache as once
from pathlib import Path

import numpy as np
import torch

from harness import cache
from harness.data.items import Items
from harness.errors import HarnessError
from harness.nn.checkpoint import Checkpoint
from harness.nn.encoder import ENCODING
from harness.nn.hardware import Hardware, plain_attention
from harness.nn.masked_lm import MASKED, MaskedModel, predicts_words
from harness.nn.packed import by_length, few_shapes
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
    if not predicts_words(checkpoint):
        raise HarnessError(f"{checkpoint.name} cannot predict masked words. Name another masked_model in the profile.")
    return _rewritten(items, _substitutions, checkpoint, hardware, max_tokens, variant)


def continue_(items: Items, checkpoint: Checkpoint, hardware: Hardware) -> Items:
    """Append a few words by a generative model."""
    return _rewritten(items, _continuations, checkpoint, hardware)


def _rewritten(
    items: Items, rewrite: Callable[..., list[str]], checkpoint: Checkpoint, hardware: Hardware, *options: int
) -> Items:
    hardware = replace(hardware, precision="fp32")  # in bf16 the chosen word would depend on the batch
    series = cache.key(rewrite.__name__, checkpoint, hardware, options, items.root[0], CODE)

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


@torch.no_grad()
def _substitutions(
    texts: list[str], checkpoint: Checkpoint, hardware: Hardware, max_tokens: int, variant: int
) -> list[str]:
    model, tokenizer = MaskedModel(checkpoint, hardware), checkpoint.tokenizer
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
    results = list(texts)
    with bar("Substituting words", len(tokens.values)) as advance:
        for positions in by_length(tokens.lengths, 1024):
            batch = tokens.take(positions, hardware.device)
            where = batch.values[:, ID] == tokenizer.mask_token_id
            likely = model(batch, where).topk(CANDIDATES).indices
            counts = np.add.reduceat(where.cpu().numpy().astype(int), batch.starts).tolist()
            for position, slots in zip(positions, likely.split(counts), strict=True):
                words = chosen[position]
                others = [nearest(word[0], slot) for word, slot in zip(words, slots.tolist(), strict=False)]
                results[position] = _filled(texts[position], words, others)
            advance(len(batch.values))
    return results


@torch.no_grad()
def _continuations(texts: list[str], checkpoint: Checkpoint, hardware: Hardware) -> list[str]:
    """Greedy, so that a text's continuation depends on the text alone."""
    model = checkpoint.load("AutoModelForCausalLM", hardware.dtype).to(hardware.device).eval()
    tokenizer = checkpoint.tokenizer
    end = tokenizer.eos_token_id
    encoded = tokenizer([text[-PROMPT_TOKENS * 20 :] for text in texts], add_special_tokens=False)["input_ids"]
    prompts = [ids[-PROMPT_TOKENS:] or [end] for ids in encoded]
    lengths = np.array([len(prompt) for prompt in prompts])
    stops = [
        *tokenizer.encode("\n", add_special_tokens=False),
        *tokenizer.encode("\n\n", add_special_tokens=False),
        end,
    ]
    results = list(texts)
    with bar("Continuing texts", len(texts)) as advance, plain_attention(model.device):
        by_size = np.argsort(lengths, kind="stable")
        for positions in np.array_split(by_size, -(-len(texts) // 64)):
            width = PROMPT_TOKENS if few_shapes(next(model.parameters())) else lengths[positions].max()
            ids = torch.tensor(
                [[end] * (width - lengths[at]) + prompts[at] for at in positions], device=hardware.device
            )
            real = torch.from_numpy(np.arange(width) >= width - lengths[positions, None]).to(hardware.device).long()
            generated = model.generate(
                ids,
                attention_mask=real,
                max_new_tokens=NEW_TOKENS,
                do_sample=False,
                repetition_penalty=1.3,
                suppress_tokens=stops,
                pad_token_id=end,
            )
            for at, tail in zip(positions, tokenizer.batch_decode(generated[:, width:]), strict=True):
                results[at] += tail.replace("\ufffd", "")
            advance(len(positions))
    return results
