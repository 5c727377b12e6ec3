"""A batch: which items a training step is about."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from harness.data.items import Items
from harness.nn.packed import Packed


@dataclass(frozen=True)
class Batch:
    parts: tuple[Items, ...]
    """The items being trained on. Rows count through the parts, one after the other."""
    rows: np.ndarray
    """In rising order."""
    device: str
    progress: float = 0.0
    """The share of the training that is done."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, array: np.ndarray) -> Tensor:
        """This batch's rows of an array that has one row for each item."""
        values = torch.from_numpy(array[self.rows])
        return values.to(self.device, torch.float32 if values.is_floating_point() else values.dtype)

    def read(self, encoder: "Source") -> Packed:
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
