"""The frozen part of an encoder: computing its output for texts, in the form in which that is stored."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import torch

from harness import cache
from harness.data.items import Items
from harness.nn.checkpoint import Checkpoint
from harness.nn.compression import Projection, merge_neighbours
from harness.nn.eight_bit import quantise
from harness.nn.hardware import Hardware, one_thread
from harness.nn.layers import Layers, PaddedModel, tower
from harness.nn.packed import Packed, Ragged, by_length
from harness.nn.tokens import SECOND, tokenise
from harness.progress import bar

_SOURCES = ("architectures", "bert_layer", "compression", "eight_bit", "frozen", "layers", "packed", "tokens")
ENCODING = cache.code_hash(*(Path(__file__).with_stem(name) for name in _SOURCES))
"""Part of every key: the code that computes what is stored."""

TOKENS_A_BATCH = {"cpu": 768, "mps": 8192, "cuda": 16384}
TEXTS_A_CHUNK = 20_000
SAMPLE = 512
"""How many train texts a projection is fitted on."""


@dataclass(frozen=True)
class Frozen:
    checkpoint: Checkpoint
    hardware: Hardware
    max_tokens: int
    depths: tuple[int, ...]
    """The layers whose states are kept. None above them is run."""
    form: Literal["tokens", "marked", "projected", "mean"]
    """Each token's state; its states, and a 1 in a pair's second text; those projected; or each text's mean."""
    kept: int
    """Marked and projected tokens are averaged with their neighbours until a text has at most so many."""

    @property
    def digest(self) -> str:
        return cache.key(ENCODING, self.checkpoint, self.hardware, self.max_tokens, self.depths, self.form, self.kept)

    @property
    def eight_bit(self) -> bool:
        return self.hardware.precision == "int8" and self.checkpoint.architecture.bert_layers

    @property
    def dtype(self) -> type:
        return np.int8 if self.form == "projected" else np.float16

    def tokens(self, items: Items, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Ragged, int]]:
        """For each chunk of the rows: those rows, their tokens, and how many were truncated."""
        for start in range(0, len(rows), TEXTS_A_CHUNK):
            chunk = items.take(some := rows[start : start + TEXTS_A_CHUNK])
            yield some, *tokenise(self.checkpoint, chunk.texts, chunk.second, self.max_tokens)

    def compute(self, items: Items) -> Packed:
        """One batch that is not stored. An encoder that cannot be cut has no frozen part, so it gets the tokens."""
        tokens, _ = tokenise(self.checkpoint, items.texts, items.second, self.max_tokens)
        batch = tokens.whole(self.hardware.device)
        return self._encode(self._tower(), batch, items) if self.checkpoint.architecture.bert_layers else batch

    def write(self, items: Items, projection: Projection | None, file: BinaryIO) -> dict[str, np.ndarray]:
        """Encode a whole split, and return its index. A projection that is missing is fitted, and returned too."""
        rest, sample, fitted = np.arange(len(items)), [], {}
        order, lengths = [], []
        with bar(f"Encoding with {self.checkpoint.label}", len(items)) as advance, one_thread() as threads:
            if self.form == "projected" and projection is None:
                chosen = np.sort(np.random.default_rng(0).permutation(len(items))[:SAMPLE])
                rest, sample = np.delete(rest, chosen), list(self._encoded(items, chosen, threads))
                projection = Projection.fit(torch.cat([states.values[:, :-1] for _, states in sample]))
                fitted = asdict(projection)
            for rows, states in chain(sample, self._encoded(items, rest, threads)):
                values = states.values.float()
                if projection is None:
                    values = values.clamp(-6e4, 6e4).half()
                else:
                    values = torch.cat([projection(values[:, :-1]), values[:, -1:]], 1).char()
                file.write(values.cpu().numpy().tobytes())
                order.append(rows)
                lengths.append(states.lengths)
                advance(len(rows))
        written, restore = np.concatenate(lengths), np.argsort(np.concatenate(order))
        return {"starts": (np.cumsum(written) - written)[restore], "lengths": written[restore], **fitted}

    def _tower(self) -> Layers | PaddedModel:
        # Dropping layers would send the top one through any normalisation that ends the model. The mean goes without.
        whole = self.form == "mean" and not self.checkpoint.architecture.bert_layers
        return _tower(self.checkpoint, self.hardware, None if whole else self.depths[-1], self.eight_bit)

    def _encoded(self, items: Items, rows: np.ndarray, threads: int) -> Iterator[tuple[np.ndarray, Packed]]:
        """Rows and their states. The batches depend on the texts alone, since a text's output can on its batch."""
        lower, device = self._tower(), self.hardware.device

        def encode(tokens: Ragged, positions: np.ndarray) -> Packed:
            return self._encode(lower, tokens.take(positions, device), items)

        for some, tokens, _ in self.tokens(items, rows):
            batches = list(by_length(tokens.lengths, TOKENS_A_BATCH[torch.device(device).type]))
            found = self.hardware.each(partial(encode, tokens), batches, threads)
            yield from zip((some[positions] for positions in batches), found, strict=True)

    @torch.no_grad()
    def _encode(self, lower: Layers | PaddedModel, batch: Packed, items: Items) -> Packed:
        states, second = lower(batch, self.depths), batch.values[:, SECOND].bool()
        if self.form == "tokens":
            return Packed(states[0], batch.lengths)
        if self.form != "mean":
            return merge_neighbours(Packed(torch.cat([*states, second[:, None]], 1), batch.lengths), self.kept)
        middle, last = (Packed(each, batch.lengths) for each in states)
        means = [middle.mean(~second), last.mean(~second), *([last.mean(second)] if has_pairs(items) else [])]
        return Packed(torch.cat(means, 1), np.ones_like(batch.lengths))


def has_pairs(items: Items) -> bool:
    return "second" in items.table.column_names


@lru_cache(maxsize=3)
def _tower(checkpoint: Checkpoint, hardware: Hardware, top: int | None, eight_bit: bool) -> Layers | PaddedModel:
    model = checkpoint.load("AutoModel", hardware.dtype).eval().requires_grad_(False)
    lower = tower(model, top).to(hardware.device)
    if eight_bit:
        quantise(lower, lambda texts: lower(tokenise(checkpoint, texts, None, 64)[0].whole("cpu")))
    return lower
