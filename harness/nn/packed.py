"""Batches without padding: the tokens of all texts stand in one row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from harness.nn.hardware import plain_attention


def few_shapes(values: Tensor) -> bool:
    """Whether sizes should be rounded up: MPS compiles a graph for each shape that it meets, and keeps them all."""
    return values.is_mps


def rounded_up(size: int) -> int:
    """The next power of two."""
    return 1 << (int(size) - 1).bit_length()


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that begin at `starts`, joined."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def by_length(lengths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """Positions in batches of texts of like length, each with about so many tokens."""
    order = np.argsort(lengths, kind="stable")
    filled = (np.cumsum(lengths[order]) - 1) // tokens
    yield from filter(len, np.split(order, np.flatnonzero(np.diff(filled)) + 1))


@dataclass(frozen=True)
class Packed:
    """One row of values for each token. Pooled features count as texts of one token."""

    values: Tensor
    lengths: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Packed]) -> Packed:
        if len(parts) == 1:
            return parts[0]
        return cls(torch.cat([part.values for part in parts]), np.concatenate([part.lengths for part in parts]))

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def take(self, positions: np.ndarray) -> Packed:
        lengths = self.lengths[positions]
        return Packed(self.values[self.index(spans(self.starts[positions], lengths))], lengths)

    def mean(self, chosen: Tensor | bool = True) -> Tensor:
        """Texts x width, in fp32: the mean over each text's chosen tokens."""
        texts = np.arange(len(self.lengths))
        members = ((self.index(texts)[:, None] == self.index(texts.repeat(self.lengths))) & chosen).float()
        return members @ self.values.float() / members.sum(1, keepdim=True).clamp(min=1)

    def padded(self) -> tuple[Tensor, Tensor]:
        """The values as texts x length x width, and which of those places hold a token."""
        few = few_shapes(self.values)
        steps = np.arange(rounded_up(self.lengths.max()) if few else self.lengths.max())
        real = steps < self.lengths[:, None]
        rows = self.index(((self.starts[:, None] + steps) * real).ravel())
        # MPS makes a graph for index_select, and a CPU is slow without it.
        values = self.values[rows] if few else self.values.index_select(0, rows)
        return values.view(*real.shape, -1), self.index(real)

    def index(self, numbers: np.ndarray) -> Tensor:
        """An array as a tensor beside the values."""
        return torch.from_numpy(numbers).to(self.values.device)


@dataclass(frozen=True)
class Ragged:
    """The packed values of a whole split, in memory or mapped from disk."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def take(self, positions: np.ndarray, device: str) -> Packed:
        lengths = self.lengths[positions]
        values = self.values.take(spans(self.starts[positions], lengths), 0)
        return Packed(torch.from_numpy(values).to(device), lengths)

    def whole(self, device: str) -> Packed:
        return self.take(np.arange(len(self.lengths)), device)


@dataclass(frozen=True)
class Reader:
    """The values of a split's texts."""

    take: Callable[[np.ndarray], Packed]
    """From positions in the split to the values of those texts."""
    whole_lengths: np.ndarray
    at: np.ndarray | slice = field(default_factory=lambda: slice(None))

    @property
    def lengths(self) -> np.ndarray:
        return self.whole_lengths[self.at]

    def part(self, at: np.ndarray) -> Reader:
        """A reader of some of a whole split's texts. It is made at each step, so it copies nothing."""
        return Reader(lambda positions: self.take(at[positions]), self.whole_lengths, at)


def patchwork(pieces: Sequence[tuple[Reader, np.ndarray, np.ndarray]]) -> Reader:
    """One reader from several, each given with the positions that it supplies and their places in it."""
    source, place, lengths = np.empty((3, sum(len(rows) for _, rows, _ in pieces)), np.int64)
    for number, (reader, rows, places) in enumerate(pieces):
        source[rows], place[rows], lengths[rows] = number, places, reader.lengths[places]

    def take(positions: np.ndarray) -> Packed:
        sources = source[positions]
        parts = [pieces[number][0].take(place[positions[sources == number]]) for number in np.unique(sources)]
        return parts[0] if len(parts) == 1 else Packed.join(parts).take(np.argsort(np.argsort(sources, kind="stable")))

    return Reader(take, lengths)


class Layout:
    """How attention sees a packed batch: as a few blocks of texts of like length, so that little is padded."""

    def __init__(self, batch: Packed, rows: int, exact: bool) -> None:
        """`rows` counts the tokens and any filler after them. `exact` pads no text, which would change its sums."""
        few = few_shapes(batch.values)
        sizes = batch.lengths if exact else np.ceil(2 * np.log2(np.maximum(batch.lengths, 16)))
        if few:
            sizes = np.zeros_like(sizes)
        self.masks: list[Tensor] = []
        """For each block, texts x 1 x 1 x length: 0 at tokens, and minus infinity at padding."""
        slots, real = [], []
        for size in np.unique(sizes):
            block = np.flatnonzero(sizes == size)
            steps = np.arange(batch.lengths[block].max())
            if few:  # the last text is repeated
                steps = np.arange(rounded_up(len(steps)))
                block = np.pad(block, (0, rounded_up(len(block)) - len(block)), "edge")
            inside = steps < batch.lengths[block, None]
            self.masks.append(batch.index(np.where(inside, 0, -np.inf).astype("f4"))[:, None, None])
            slots.append(((batch.starts[block, None] + steps) * inside).ravel())
            real.append(inside.ravel())
        token_of_slot, filled = np.concatenate(slots), np.flatnonzero(np.concatenate(real))
        slot_of_token = np.zeros(rows, np.int64)
        slot_of_token[token_of_slot[filled]] = filled
        self.in_order = np.array_equal(token_of_slot, np.arange(rows)) and len(filled) == rows
        self.token_of_slot, self.slot_of_token = batch.index(token_of_slot), batch.index(slot_of_token)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        """Self-attention within each text."""
        shapes = [(len(mask), mask.shape[-1]) for mask in self.masks]

        def blocks(rows: Tensor) -> list[Tensor]:
            slots = rows if self.in_order else rows.index_select(0, self.token_of_slot)
            parts = slots.split([texts * length for texts, length in shapes])
            return [part.view(*shape, heads, -1).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]

        mixed = [_attention(*block) for block in zip(*map(blocks, (query, key, value)), self.masks, strict=True)]
        joined = torch.cat([block.transpose(1, 2).reshape(-1, query.shape[-1]) for block in mixed])
        return joined if self.in_order else joined.index_select(0, self.slot_of_token)


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    mask = mask.to(query.dtype)
    if query.requires_grad:  # the fused kernel's backward pass is slow on a CPU, and varies from run to run on CUDA
        return torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5).softmax(-1) @ value
    with plain_attention(query.device):
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
