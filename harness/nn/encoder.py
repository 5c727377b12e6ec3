"""One encoder, cut at a layer. What lies below the cut is frozen, so its output is computed once and stored."""

from __future__ import annotations

import copy
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

from harness import cache
from harness.data.items import Items
from harness.errors import HarnessError
from harness.nn.checkpoint import Checkpoint
from harness.nn.hardware import Hardware
from harness.nn.layers import Layers, PaddedModel, tower
from harness.nn.packed import Packed, Ragged, Reader, by_length, patchwork
from harness.nn.tokens import SECOND, tokenise
from harness.progress import bar

ENCODING = cache.code_hash(
    *(Path(__file__).with_stem(name) for name in ("architectures", "encoder", "layers", "packed", "tokens"))
)
"""Part of every key: the code that computes what is stored."""

TOKENS_A_BATCH = {"cpu": 1024, "mps": 8192, "cuda": 16384}
TEXTS_A_CHUNK = 20_000

Opened = tuple[Reader, list[cache.Stored]]
"""A split's reader, and the cache entries that it reads."""
Piece = tuple[Opened, np.ndarray, np.ndarray]
"""Where some of a split's texts are to be read: the source, their rows in the split, and their places in the source."""


@dataclass(frozen=True, eq=False)
class Encoder:
    checkpoint: Checkpoint
    hardware: Hardware
    max_tokens: int
    trained_layers: int | None
    """How many layers train, counting down from the top: 0 for pooled, frozen features and None for all."""
    top_layer: int | None = None
    """Layers above this one are dropped."""
    cached: bool = True
    """False for texts that are read once: their encodings stay in memory until the next are read."""
    _readers: dict[str, Opened] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.checkpoint.label

    @property
    def frozen(self) -> bool:
        """Whether only a head trains."""
        return self.trained_layers == 0

    @property
    def trains_whole(self) -> bool:
        return self.trained_layers is None

    @property
    def width(self) -> int:
        config = self.checkpoint.config
        return next(config[name] for name in ("hidden_size", "dim", "d_model", "n_embd") if name in config)

    @cached_property
    def digest(self) -> str:
        return cache.key(ENCODING, self.checkpoint, self.hardware, self.max_tokens, self.trained_layers, self.top_layer)

    @property
    def cuttable(self) -> bool:
        return self.checkpoint.architecture.layers is not None

    @cached_property
    def depths(self) -> tuple[int, int]:
        """The cut and the top."""
        config = self.checkpoint.config
        layers = next((config[name] for name in ("num_hidden_layers", "n_layers", "n_layer") if name in config), None)
        if layers is None or config.get("is_encoder_decoder"):
            raise HarnessError(f"{self.name} is not a text encoder such as BERT. Choose another --encoder.")
        top = min(self.top_layer or layers, layers)
        if self.trained_layers is None or not (self.cuttable or self.frozen):
            return 0, top
        return max(top - self.trained_layers, 0), top

    def upper(self) -> Layers | PaddedModel:
        """A fresh copy of the layers that train. Embedding tables stay frozen: a batch touches few of their rows."""
        model = _backbone(self.checkpoint, self.hardware)
        if path := self.checkpoint.architecture.layers:
            return Layers(copy.deepcopy(model.get_submodule(path)[slice(*self.depths)])).requires_grad_()
        whole = PaddedModel(copy.deepcopy(model)).requires_grad_()
        whole.model.get_input_embeddings().requires_grad_(False)
        return whole

    def read(self, items: Items, positions: np.ndarray) -> Packed:
        """The output of the frozen part for some of the items."""
        return self._opened(items)[0](positions)

    def charge(self, items: Items) -> None:
        """Encode the items if need be, and put that work and this encoder on the bill."""
        cache.charge({}, {self.name: self.checkpoint.revision})
        for entry in self._opened(items)[1]:
            entry.charge()

    def _opened(self, items: Items) -> Opened:
        if items.origin is not None:
            (read, entries), at = self._opened(items.origin[0]), items.origin[1]
            return lambda positions: read(at[positions]), entries
        if items.digest not in self._readers:
            opened = self._patched(items, items.before) if items.before else self._open(items)
            while len(self._readers) > 16 * self.cached:  # augmented texts differ from seed to seed
                del self._readers[next(iter(self._readers))]
            self._readers[items.digest] = opened
        return self._readers[items.digest]

    def _patched(self, items: Items, before: Items) -> Opened:
        """Where few texts were edited, only those are encoded."""
        edited = items.edited | (items.edited.mean() >= 0.5)
        pieces: list[Piece] = []
        if len(rows := np.flatnonzero(~edited)):
            pieces.append((self._opened(before), rows, rows))
        if len(rows := np.flatnonzero(edited)):
            pieces += [
                (opened, rows[at], places) for opened, at, places in self._edits(items.take(rows).alone(), before)
            ]
        read = patchwork([(read, rows, places) for (read, _), rows, places in pieces])
        return read, [entry for (_, entries), _, _ in pieces for entry in entries]

    def _edits(self, items: Items, before: Items) -> Iterator[Piece]:
        """Seeds and noise rates augment overlapping parts of a split, so they share what they have in common.

        Not in bf16, where a text's output would then depend visibly on what was asked for earlier.
        """
        if before.origin is None or self.hardware.precision != "fp32" or not (self.cached and self._stores(items)):
            yield self._open(items), np.arange(len(items)), np.arange(len(items))
            return
        names = [cache.key(text, items.second and items.second[row]) for row, text in enumerate(items.texts)]
        row_of = {name: row for row, name in enumerate(names)}

        def make(missing: list[str], folder: Path) -> None:
            self._store(items.take(np.array([row_of[name] for name in missing])), folder)

        for entry, places in cache.gathered("encodings", cache.key(self, before.root[0], "edits"), names, make):
            rows = [row for row, name in enumerate(names) if name in places]
            yield self._mapped(entry), np.array(rows), np.array([places[names[row]] for row in rows])

    def truncated(self, items: Items) -> int:
        """How many of a split's texts are too long to be read whole."""
        name = cache.key(ENCODING, "truncated", self.checkpoint, self.max_tokens, items)
        return cache.stored("encodings", name, lambda _: {"n": sum(n for _, n in self._tokens(items))}).facts["n"]

    def _tokens(self, items: Items) -> Iterator[tuple[Ragged, int]]:
        for start in range(0, len(items), TEXTS_A_CHUNK):
            chunk = items.take(slice(start, start + TEXTS_A_CHUNK))
            yield tokenise(self.checkpoint, chunk.texts, chunk.second, self.max_tokens)

    def _open(self, items: Items) -> Opened:
        if not self._stores(items):
            lower = self._lower() if self.cuttable else None
            return lambda positions: self._recompute(lower, items.take(positions)), []
        if self.cached:
            return self._mapped(cache.stored("encodings", cache.key(self, items), lambda at: self._store(items, at)))
        index = self._write(items, buffer := io.BytesIO())
        return self._reader(np.frombuffer(buffer.getbuffer(), np.float16), index), []

    def _mapped(self, entry: cache.Stored) -> Opened:
        return self._reader(np.asarray(np.memmap(entry.folder / "values", np.float16, "r")), entry.arrays()), [entry]

    def _reader(self, values: np.ndarray, index: dict[str, np.ndarray]) -> Reader:
        stored = Ragged(values.reshape(index["lengths"].sum(), -1), index["starts"], index["lengths"])
        return lambda positions: stored.take(positions, self.hardware.device)

    def _stores(self, items: Items) -> bool:
        """Pooled features are stored. So is any frozen output for each token, if it fits a quarter of the cache."""
        size = len(items) * self.max_tokens * self.width * 2
        return self.frozen or (self.depths[0] > 0 and size <= cache.budget() / 4)

    def _lower(self) -> Layers | PaddedModel:
        return tower(_backbone(self.checkpoint, self.hardware), self.depths[0])

    def _recompute(self, lower: Layers | PaddedModel | None, items: Items) -> Packed:
        tokens, _ = tokenise(self.checkpoint, items.texts, items.second, self.max_tokens)
        batch = tokens.take(np.arange(len(items)), self.hardware.device)
        return batch if lower is None else self._encode(lower, batch, pairs=False)

    @torch.no_grad()
    def _encode(self, lower: Layers | PaddedModel, batch: Packed, pairs: bool) -> Packed:
        if not self.frozen:
            return Packed(lower(batch)[0], batch.lengths)
        top = self.depths[1]
        middle, last = (Packed(states, batch.lengths) for states in lower(batch, (top // 2, top)))
        second = batch.values[:, SECOND].bool()
        pooled = [middle.mean(~second), last.mean(~second)]
        if pairs:
            pooled.append(last.mean(second))
        return Packed(torch.cat(pooled, 1), np.ones_like(batch.lengths))

    def _store(self, items: Items, folder: Path) -> dict[str, Any]:
        with (folder / "values").open("wb") as file:
            cache.save_arrays(folder, self._write(items, file))
        return {}

    def _write(self, items: Items, file: BinaryIO) -> dict[str, np.ndarray]:
        """Encode a whole split in one fixed order, since a text's output can depend on its batch. Returns the index."""
        lower, device = self._lower(), self.hardware.device
        order, lengths, done = [], [], 0
        pairs = "second" in items.table.column_names
        with bar(f"Encoding with {self.name}", len(items)) as advance:
            for tokens, _ in self._tokens(items):
                for positions in by_length(tokens.lengths, TOKENS_A_BATCH[torch.device(device).type]):
                    encoded = self._encode(lower, tokens.take(positions, device), pairs)
                    file.write(encoded.values.float().clamp(-6e4, 6e4).half().cpu().numpy().tobytes())
                    order.append(done + positions)
                    lengths.append(encoded.lengths)
                    advance(len(tokens.lengths) * tokens.lengths[positions].sum() / len(tokens.values))
                done += len(tokens.lengths)
        written, restore = np.concatenate(lengths), np.argsort(np.concatenate(order))
        return {"starts": (np.cumsum(written) - written)[restore], "lengths": written[restore]}


@lru_cache(maxsize=1)
def _backbone(checkpoint: Checkpoint, hardware: Hardware) -> Any:
    """The pretrained model. Only one is held at a time, which bounds memory."""
    return checkpoint.load("AutoModel", hardware.dtype).to(hardware.device).eval().requires_grad_(False)
