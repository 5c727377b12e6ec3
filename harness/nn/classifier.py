"""Classifiers: the trained layers of an encoder, if any, under a small head."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from harness.data.items import Items
from harness.nn.batch import Batch, Source
from harness.nn.encoder import Encoder
from harness.nn.hardware import Hardware, one_thread
from harness.nn.layers import dropout
from harness.nn.packed import Packed

HIDDEN = 128
"""The width of the hidden layer over frozen features. Over trained layers it is the encoder's own."""


class Predictor(Protocol):
    def probabilities(self, items: Items) -> np.ndarray:
        """Items x heads x classes."""


@dataclass(frozen=True)
class Constant:
    """The same probabilities, heads x classes, for every item."""

    shares: list[list[float]]

    def probabilities(self, items: Items) -> np.ndarray:
        return np.tile(self.shares, (len(items), 1, 1))


@dataclass(frozen=True)
class Ensemble:
    """The mean of several models' probabilities."""

    members: Sequence[Predictor]

    def probabilities(self, items: Items) -> np.ndarray:
        return np.mean([member.probabilities(items) for member in self.members], axis=0)


class Head(nn.Module):
    """From features to logits, items x heads x classes, through one hidden layer."""

    def __init__(self, width: int, hidden: int, activation: nn.Module, shape: tuple[int, int], rate: float) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, hidden)
        self.activation = activation
        self.output = nn.Linear(hidden, shape[0] * shape[1])
        self.shape, self.rate = shape, rate

    def embed(self, features: Tensor, *, with_dropout: bool = True) -> Tensor:
        """The hidden layer's output."""
        return self.activation(self.hidden(dropout(features, self.rate * self.training * with_dropout)))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(dropout(self.embed(features), self.rate * self.training)).view(-1, *self.shape)


class Network(nn.Module):
    """What the training loop trains. Called on a batch, it gives logits."""

    hardware: Hardware
    small: bool
    """Whether only heads train."""

    def charge(self, items: Items) -> None:
        """Have the items encoded, and that work billed."""

    def threads(self) -> AbstractContextManager[None]:
        return one_thread() if self.small else nullcontext()

    def apply_to(self, items: Items, compute: Callable[[Batch], Tensor], *, with_dropout: bool = False) -> np.ndarray:
        """A function of batches over all the items, without gradients."""
        self.charge(items)
        was_training, size = self.training, 1024 if self.small else 32
        self.train(with_dropout)
        with torch.no_grad(), self.threads():
            rows = np.split(np.arange(len(items)), range(size, len(items), size))
            results = [compute(Batch((items,), some, self.hardware.device)).cpu() for some in rows]
        self.train(was_training)
        return torch.cat(results).numpy()

    def probabilities(self, items: Items, *, with_dropout: bool = False) -> np.ndarray:
        """Items x heads x classes."""
        return self.apply_to(items, lambda batch: self(batch).softmax(-1), with_dropout=with_dropout)


class Classifier(Network):
    def __init__(self, source: Source, body: nn.Module, head: Head, hardware: Hardware) -> None:
        super().__init__()
        self.source, self.body, self.head, self.hardware = source, body, head, hardware
        self.small = isinstance(body, Standardise)

    def charge(self, items: Items) -> None:
        self.source.charge(items)

    def features(self, batch: Batch) -> Tensor:
        """Items x width: what the head takes. MixUp mixes these."""
        return self.body(batch.read(self.source))

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.features(batch))

    def embeddings(self, items: Items) -> np.ndarray:
        """Items x width: each text as the trained hidden layer sees it."""
        return self.apply_to(items, lambda batch: self.head.embed(self.features(batch)))


class Committee(Network):
    """Classifiers that train together and predict from the sum of their logits."""

    def __init__(self, members: Sequence[Classifier]) -> None:
        super().__init__()
        self.members = list(members)
        self._registered = nn.ModuleList(members)
        self.hardware, self.small = members[0].hardware, all(member.small for member in members)

    def charge(self, items: Items) -> None:
        for member in self.members:
            member.charge(items)

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([member(batch) for member in self.members]).sum(0)


class Standardise(nn.Module):
    """The body over frozen features: each is scaled by its mean and deviation on the train items."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        deviation, mean = torch.std_mean(sample.float(), 0, correction=0)
        self.register_buffer("mean", mean)
        self.register_buffer("scale", torch.where(deviation > 1e-4, 1 / deviation, 0))

    def forward(self, batch: Packed) -> Tensor:
        return (batch.values.float() - self.mean).mul_(self.scale).clamp_(-10, 10)


class Summarise(nn.Module):
    """The body of trained layers: a text is its summary token's last state."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, batch: Packed) -> Tensor:
        return self.layers(batch, summarise=True)[0].float()


class Features:
    """A system's own features, a function from items to items x width, in place of an encoder."""

    frozen = True

    def __init__(self, compute: Callable[[Items], np.ndarray], hardware: Hardware) -> None:
        self.compute, self.hardware = compute, hardware
        # By the very split, since the function may read its ids or annotators as well as its texts.
        self._computed: WeakKeyDictionary[Items, np.ndarray] = WeakKeyDictionary()

    def charge(self, items: Items) -> None:
        whole = items.origin[0] if items.origin else items
        if whole not in self._computed:
            self._computed[whole] = self.compute(whole).astype(np.float32)

    def read(self, items: Items, positions: np.ndarray) -> Packed:
        self.charge(items)
        whole, at = items.origin or (items, None)
        values = self._computed[whole][positions if at is None else at[positions]]
        return Packed(torch.from_numpy(values).to(self.hardware.device), np.ones(len(positions), np.int64))


def build(source: Encoder | Features, items: Items, shape: tuple[int, int], rate: float) -> Classifier:
    """An untrained classifier. Frozen features are standardised on `items`."""
    body: nn.Module
    if isinstance(source, Features) or source.frozen:
        body = Standardise(source.read(items, np.arange(0, len(items), len(items) // 4096 + 1)).values)
        head = Head(len(body.mean), HIDDEN, nn.GELU(), shape, rate)
    else:
        body, width = Summarise(source.upper()), source.width
        head = Head(width, width, nn.Tanh(), shape, rate)
    return Classifier(source, body, head, source.hardware)
