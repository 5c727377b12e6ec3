"""A batch: which items a training step is about."""

from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from harness.data.items import Items
from harness.data.labels import Split
from harness.nn.packed import Packed, spans

_indices: WeakKeyDictionary[Split, tuple[np.ndarray, np.ndarray, np.ndarray]] = WeakKeyDictionary()


def on_device(array: np.ndarray, device: str) -> Tensor:
    """An array as a tensor, in fp32 if it holds floats."""
    values = torch.from_numpy(array)
    return values.to(device, torch.float32 if values.is_floating_point() else values.dtype)


def _by_item(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The votes' rows in the order of their items, where each item's begin among those, and how many it has."""
    if split not in _indices:
        counts = np.bincount(split.votes.item, minlength=len(split))
        _indices[split] = np.argsort(split.votes.item, kind="stable"), np.cumsum(counts) - counts, counts
    return _indices[split]


@dataclass(frozen=True)
class BatchVotes:
    """The votes on a batch's items, as tensors with one row for each vote."""

    rows: Tensor
    """The vote's position in `split.votes`."""
    item: Tensor
    """Its item's position in the batch."""
    annotator: Tensor
    """A position in `split.votes.names`, or -1 for an anonymous vote."""
    hard: Tensor
    """Votes x heads x classes: its label, one-hot."""


@dataclass(frozen=True)
class Batch:
    """The items of one training step, as a loss gets them."""

    parts: tuple[Items, ...]
    """The items being trained on. Rows count through the parts, one after the other."""
    rows: np.ndarray
    """In rising order."""
    device: str
    """Where its tensors are."""
    progress: float = 0.0
    """The share of the training that is done."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, array: np.ndarray | Tensor) -> Tensor:
        """This batch's rows of an array, or of a `lab.tensor`, that has one row for each item."""
        if isinstance(array, Tensor):
            return array[on_device(self.rows, self.device)]
        return on_device(array[self.rows], self.device)

    def put(self, state: Tensor, values: Tensor) -> None:
        """Write this batch's rows of a `lab.tensor` that has one row for each item. No gradient is kept."""
        state[on_device(self.rows, self.device)] = values.detach().to(state.dtype)

    def votes(self, split: Split) -> BatchVotes:
        """The votes on this batch's items, which are those of `split`."""
        order, starts, counts = _by_item(split)
        rows, counts = order[spans(starts[self.rows], counts[self.rows])], counts[self.rows]
        numbers = np.stack([rows, np.arange(len(self)).repeat(counts), split.votes.annotator[rows]], dtype=np.int64)
        positions, item, annotator = on_device(numbers, self.device)
        hard = np.eye(split.soft.shape[-1])[split.votes.label[rows]]
        return BatchVotes(positions, item, annotator, on_device(hard, self.device))

    def read(self, encoder: Source) -> Packed:
        """What an encoder's frozen part makes of these items."""
        read, start = [], 0
        for part in self.parts:
            low, high = self.rows.searchsorted((start, start + len(part)))
            if low < high:
                read.append(encoder.read(part, self.rows[low:high] - start))
            start += len(part)
        return Packed.join(read)


class Source(Protocol):
    """What a classifier reads items through: an encoder, or features of a system's own."""

    def read(self, items: Items, positions: np.ndarray) -> Packed: ...

    def lengths(self, items: Items) -> np.ndarray: ...

    def charge(self, items: Items) -> None: ...
