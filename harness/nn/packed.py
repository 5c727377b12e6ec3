"""Batches without padding: the tokens of all texts stand in one row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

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
        return Packed(torch.from_numpy(self.values[spans(self.starts[positions], lengths)]).to(device), lengths)


Reader = Callable[[np.ndarray], Packed]
"""From positions in a split to the values of those texts."""


def patchwork(pieces: Sequence[tuple[Reader, np.ndarray, np.ndarray]]) -> Reader:
    """One reader from several, each given with the positions that it supplies and their places in it."""
    source, place = np.empty((2, sum(len(rows) for _, rows, _ in pieces)), np.int64)
    for number, (_, rows, places) in enumerate(pieces):
        source[rows], place[rows] = number, places

    def read(positions: np.ndarray) -> Packed:
        sources = source[positions]
        parts = [pieces[number][0](place[positions[sources == number]]) for number in np.unique(sources)]
        return parts[0] if len(parts) == 1 else Packed.join(parts).take(np.argsort(np.argsort(sources, kind="stable")))

    return read


class Layout:
    """How attention sees a packed batch: as a few blocks of texts of like length, so that little is padded."""

    def __init__(self, batch: Packed, rows: int) -> None:
        """`rows` is the number of tokens, with any filler after the last text."""
        few = few_shapes(batch.values)
        sizes = np.zeros_like(batch.lengths) if few else np.ceil(2 * np.log2(np.maximum(batch.lengths, 16)))
        self.masks: list[Tensor] = []
        """For each block, texts x 1 x 1 x length: 0 at tokens, and minus infinity at padding."""
        texts, slots, real = [], [], []
        for size in np.unique(sizes):
            block = np.flatnonzero(sizes == size)
            steps = np.arange(batch.lengths[block].max())
            if few:  # the last text is repeated
                steps = np.arange(rounded_up(len(steps)))
                block = np.pad(block, (0, rounded_up(len(block)) - len(block)), "edge")
            inside = steps < batch.lengths[block, None]
            self.masks.append(batch.index(np.where(inside, 0, -np.inf).astype("f4"))[:, None, None])
            texts.append(block)
            slots.append(((batch.starts[block, None] + steps) * inside).ravel())
            real.append(inside.ravel())
        token_of_slot, filled = np.concatenate(slots), np.flatnonzero(np.concatenate(real))
        slot_of_token = np.zeros(rows, np.int64)
        slot_of_token[token_of_slot[filled]] = filled
        self.token_of_slot, self.slot_of_token = batch.index(token_of_slot), batch.index(slot_of_token)
        self.text_order = batch.index(np.concatenate(texts))
        self.place_of_text = batch.index(np.unique(np.concatenate(texts), return_index=True)[1])
        self.firsts = batch.index(batch.starts)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, first_only: bool) -> Tensor:
        """Self-attention within each text. With `first_only` there is one query for each text."""
        shapes = [(len(mask), mask.shape[-1]) for mask in self.masks]

        def blocks(rows: Tensor, shapes: list[tuple[int, int]]) -> list[Tensor]:
            parts = rows.split([texts * length for texts, length in shapes])
            return [part.view(*shape, heads, -1).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]

        keys, values = (blocks(rows.index_select(0, self.token_of_slot), shapes) for rows in (key, value))
        if first_only:
            queries = blocks(query.index_select(0, self.text_order), [(texts, 1) for texts, _ in shapes])
        else:
            queries = blocks(query.index_select(0, self.token_of_slot), shapes)
        mixed = [_attention(*block) for block in zip(queries, keys, values, self.masks, strict=True)]
        joined = torch.cat([block.transpose(1, 2).reshape(-1, query.shape[-1]) for block in mixed])
        return joined.index_select(0, self.place_of_text if first_only else self.slot_of_token)


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    mask = mask.to(query.dtype)
    if query.requires_grad:  # the fused kernel's backward pass is slow on a CPU, and varies from run to run on CUDA
        return torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5).softmax(-1) @ value
    with plain_attention(query.device):
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, mask)
