"""One encoder, cut at a layer. What lies below the cut is frozen, so its output is computed once and stored."""

import copy
import io
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from torch import nn

from harness import cache
from harness.data.items import Items
from harness.errors import HarnessError
from harness.nn.checkpoint import Checkpoint
from harness.nn.compression import COMPONENTS, Projection
from harness.nn.frozen import ENCODING, Frozen, has_pairs
from harness.nn.hardware import Hardware
from harness.nn.packed import Packed, Ragged, Reader, patchwork

SPLIT_BYTES = 4e9
"""The most that a split's token states may take. It is fixed, so that no result depends on the cache's size."""
HEAD_TOKENS = 64
"""The most tokens of a text that an attention head reads: its time grows with them."""
HEAD_LAYERS = 12
"""The most layers under a head, unless the profile names its top."""
MAPPED_BYTES = 5e8
"""A larger file is mapped anew for each batch, so that the pages that were read do not add up in memory."""
FEWEST_TOKENS = 8
"""With room for fewer, layers that train get their input recomputed at each step."""

Pooling = Literal["attention", "plain"]
Opened = tuple[Reader, list[cache.Stored]]
"""A split's reader, and the cache entries that it reads."""
Piece = tuple[Opened, np.ndarray, np.ndarray]
"""Where some of a split's texts are to be read: the source, their rows in the split, and their places in the source."""


@dataclass(frozen=True)
class Fitted:
    """What an encoder takes from the train texts."""

    tokens: int
    """Neighbouring tokens are averaged until a text has at most so many."""
    projection: Projection | None


@dataclass(frozen=True, eq=False)
class Encoder:
    """A pretrained model that systems train on. Give it to `lab.fit` or `lab.classifier`."""

    checkpoint: Checkpoint
    hardware: Hardware
    max_tokens: int
    trained_layers: int | None
    """How many layers train, counting down from the top: 0 for none, and None for all."""
    top_layer: int | None = None
    """Layers above this one are dropped. Without one, a head's is chosen by the kind of model."""
    pooling: Pooling = "attention"
    """`attention` reads frozen token states, by a head or by the summary token. `plain` takes their mean where no layer
    trains, and else sends every token through the layers that do."""
    train: Items | Fitted = field(kw_only=True)
    """The train texts or, in a saved model, what was taken from them. A saved model writes nothing to the cache."""
    test_size: int = field(default=0, kw_only=True)
    """How many test texts there are. Under --limit they can far outnumber those of train."""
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
        settings = (self.max_tokens, self.trained_layers, self.top_layer, self.pooling, self.test_size)
        return cache.key(ENCODING, self.checkpoint, self.hardware, settings, self.attends and self.train)

    @property
    def cuttable(self) -> bool:
        return self.checkpoint.architecture.bert_layers

    @property
    def attends(self) -> bool:
        """Whether what trains attends to frozen token states."""
        return self.pooling == "attention" and (self.frozen or (self.cuttable and not self.trains_whole))

    @cached_property
    def depths(self) -> tuple[int, int]:
        """The cut and the top."""
        config = self.checkpoint.config
        layers = next((config[name] for name in ("num_hidden_layers", "n_layers", "n_layer") if name in config), None)
        if layers is None or config.get("is_encoder_decoder"):
            raise HarnessError(f"{self.name} is not a text encoder such as BERT. Choose another --encoder.")
        top = min(self.top_layer or layers, layers)
        if self.top_layer is None and self.frozen:
            # A masked model's last layers turn from the text's meaning to its words.
            top = min(layers - layers // 6 * self.checkpoint.predicts_words, HEAD_LAYERS)
        if self.trained_layers is None or not (self.cuttable or self.frozen):
            return 0, top
        return max(top - self.trained_layers, 0), top

    @cached_property
    def fitted(self) -> Fitted:
        if isinstance(self.train, Fitted):
            return self.train
        if self._part.form != "projected":
            return Fitted(self._part.kept, None)
        arrays = self._opened(self.train)[1][0].arrays()
        return Fitted(self._part.kept, Projection(*(arrays[each.name] for each in fields(Projection))))

    def upper(self) -> nn.Module:
        """A fresh copy of the layers that train. Embedding tables stay frozen: a batch touches few of their rows."""
        model = _pretrained(self.checkpoint, self.hardware)
        if self.cuttable:
            layers = model.get_submodule(self.checkpoint.architecture.layers)[slice(*self.depths)]
            return copy.deepcopy(layers).to(self.hardware.device).requires_grad_()
        whole = copy.deepcopy(model).to(self.hardware.device).requires_grad_()
        whole.get_input_embeddings().requires_grad_(False)
        return whole

    def read(self, items: Items, positions: np.ndarray) -> Packed:
        """The output of the frozen part for some of the items."""
        return self._opened(items)[0].take(positions)

    def lengths(self, items: Items) -> np.ndarray:
        """How many rows are stored for each item."""
        return self._opened(items)[0].lengths

    def charge(self, items: Items) -> None:
        """Encode the items if need be, and put that work and this encoder on the bill."""
        cache.charge({}, {self.name: self.checkpoint.revision})
        for entry in self._opened(items)[1]:
            entry.charge()

    def truncated(self, items: Items) -> int:
        """How many of a split's texts are too long to be read whole."""

        def count(_: Path) -> dict[str, int]:
            return {"n": sum(n for *_, n in self._part.tokens(items, np.arange(len(items))))}

        name = cache.key(ENCODING, "truncated", self.checkpoint, self.max_tokens, items)
        return cache.stored("encodings", name, count).facts["n"]

    @property
    def _saved(self) -> bool:
        return isinstance(self.train, Fitted)

    @cached_property
    def _part(self) -> Frozen:
        (cut, top), kept = self.depths, self.max_tokens
        part = partial(Frozen, self.checkpoint, self.hardware, self.max_tokens)
        if not self.attends:
            return part((top // 2, top), "mean", kept) if self.frozen else part((cut,), "tokens", kept)
        if isinstance(self.train, Fitted):
            kept = self.train.tokens
        elif self._stores:
            kept = min(max(self._room, 1), HEAD_TOKENS if self.frozen else kept)
        if not self.frozen:
            return part(tuple(range(cut, top)), "marked", kept)
        # At the top of a sentence encoder a text's tokens are much alike, so the middle layer stands beside it.
        return part((top,) if self.checkpoint.predicts_words else (top // 2, top), "projected", kept)

    @property
    def _room(self) -> int:
        """How many tokens of each train text, and of each second text, would fit in `SPLIT_BYTES`."""
        if isinstance(self.train, Fitted):
            return max(self.max_tokens, FEWEST_TOKENS)
        cut, top = self.depths
        token = COMPONENTS if self.frozen else 2 * self.width * (top - cut if self.attends else 1)
        texts = max(len(self.train), self.test_size if self.frozen else 0)
        return int(SPLIT_BYTES / token / texts / (2 if self.attends and has_pairs(self.train) else 1))

    @property
    def _stores(self) -> bool:
        if self.attends:
            return self.frozen or self._room >= FEWEST_TOKENS
        return self.frozen or (self.depths[0] > 0 and self._room >= self.max_tokens)

    def _fits(self, items: Items) -> bool:
        """Whether this split is stored. One that is far larger than train is recomputed, where layers train."""
        if self.frozen or isinstance(self.train, Fitted):
            return self._stores
        return self._stores and len(items) * self._part.kept <= len(self.train) * self._room

    def _opened(self, items: Items) -> Opened:
        if items.origin is not None:
            (whole, entries), at = self._opened(items.origin[0]), items.origin[1]
            return whole.part(at), entries
        if items.digest not in self._readers:
            opened = self._patched(items, items.before) if items.before else self._open(items)
            while len(self._readers) > (0 if self._saved else 16):  # augmented texts differ from seed to seed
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
        reader = patchwork([(reader, rows, places) for (reader, _), rows, places in pieces])
        return reader, [entry for (_, entries), _, _ in pieces for entry in entries]

    def _edits(self, items: Items, before: Items) -> Iterator[Piece]:
        """Seeds and noise rates augment overlapping parts of a split, so they share what they have in common.

        Only in 8 bits: otherwise a text's output depends on its batch, and so on what was asked for earlier.
        """
        if before.origin is None or self._saved or not (self._part.eight_bit and self._fits(items)):
            yield self._open(items), np.arange(len(items)), np.arange(len(items))
            return
        names = [cache.key(text, items.second and items.second[row]) for row, text in enumerate(items.texts)]
        row_of, fitted = {name: row for row, name in enumerate(names)}, self.fitted

        def make(missing: list[str], folder: Path) -> None:
            self._store(items.take(np.array([row_of[name] for name in missing])), fitted.projection, folder)

        series = cache.key(self._part, fitted, before.root[0], "edits")
        for entry, places in cache.gathered("encodings", series, names, make):
            rows = [row for row, name in enumerate(names) if name in places]
            yield self._mapped(entry), np.array(rows), np.array([places[names[row]] for row in rows])

    def _open(self, items: Items) -> Opened:
        if not self._fits(items):
            return Reader(lambda positions: self._part.compute(items.take(positions)), np.zeros(len(items), int)), []
        fits = isinstance(self.train, Items) and items.digest == self.train.root[0].digest
        projection = None if fits else self.fitted.projection
        if self._saved:
            index = self._part.write(items, projection, buffer := io.BytesIO())
            return self._reader(np.frombuffer(buffer.getbuffer(), self._part.dtype), index), []
        name = cache.key(self._part, projection, items)
        return self._mapped(cache.stored("encodings", name, partial(self._store, items, projection)))

    def _mapped(self, entry: cache.Stored) -> Opened:
        path, index = entry.folder / "values", entry.arrays()
        if path.stat().st_size <= MAPPED_BYTES:
            return self._reader(np.asarray(np.memmap(path, self._part.dtype, "r")), index), [entry]
        file, dtype, device = path.open("rb"), self._part.dtype, self.hardware.device
        rows = index["lengths"].sum()

        def take(positions: np.ndarray) -> Packed:
            values = np.asarray(np.memmap(file, dtype, "r")).reshape(rows, -1)
            return Ragged(values, index["starts"], index["lengths"]).take(positions, device)

        weakref.finalize(take, file.close)
        return Reader(take, index["lengths"]), [entry]

    def _reader(self, values: np.ndarray, index: dict[str, np.ndarray]) -> Reader:
        stored = Ragged(values.reshape(index["lengths"].sum(), -1), index["starts"], index["lengths"])
        return Reader(partial(stored.take, device=self.hardware.device), stored.lengths)

    def _store(self, items: Items, projection: Projection | None, folder: Path) -> dict[str, Any]:
        with (folder / "values").open("wb") as file:
            cache.save_arrays(folder, self._part.write(items, projection, file))
        return {}


@lru_cache(maxsize=1)
def _pretrained(checkpoint: Checkpoint, hardware: Hardware) -> Any:
    """The model whose layers are copied to train. Only one is held at a time, which bounds memory."""
    return checkpoint.load("AutoModel", hardware.dtype).eval().requires_grad_(False)
