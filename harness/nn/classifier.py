"""Classifiers: the trained layers of an encoder, if any, under a small head."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from harness.data.items import Items
from harness.nn.batch import Batch, Source
from harness.nn.bodies import Attend, EachQuery, Standardise, Summarise, SummaryLayers
from harness.nn.dropout import dropout
from harness.nn.encoder import Encoder
from harness.nn.hardware import Hardware, one_thread
from harness.nn.layers import Layers, PaddedModel
from harness.nn.packed import Packed

HIDDEN, ATTENTION_HIDDEN = 128, 256
"""The width of the hidden layer over fixed features, and over attention. Over trained layers it is their own."""
REMEMBERED = 8
"""How many of its latest predictions a classifier keeps, if they are small."""


class Predictor(Protocol):
    """Anything that a neural system's `train` may return."""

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

    def __init__(
        self, hidden: nn.Linear | EachQuery, activation: nn.Module, shape: tuple[int, int], rate: float
    ) -> None:
        super().__init__()
        self.hidden = hidden
        self.activation = activation
        self.output = nn.Linear(hidden.out_features, shape[0] * shape[1])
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
    """Whether only one vector for each text goes through what trains. Such steps are too short to share out."""

    def charge(self, items: Items) -> None:
        """Have the items encoded, and that work billed."""

    def lengths(self, items: Items) -> np.ndarray:
        """How long each item is, where batches of like length save time."""
        return np.zeros(len(items), int)

    def threads(self) -> AbstractContextManager[Any]:
        return one_thread() if self.small else nullcontext()

    def apply_to(self, items: Items, compute: Callable[[Batch], Tensor], *, with_dropout: bool = False) -> np.ndarray:
        """A function of batches over all the items, without gradients."""
        self.charge(items)
        was_training, size = self.training, 128 if self.small else 32
        self.train(with_dropout)
        with torch.no_grad(), self.threads():
            order = np.argsort(self.lengths(items), kind="stable")
            rows = [np.sort(some) for some in np.split(order, range(size, len(items), size))]
            results = [compute(Batch((items,), some, self.hardware.device)).cpu() for some in rows]
        self.train(was_training)
        return torch.cat(results).numpy()[np.argsort(np.concatenate(rows))]

    def probabilities(self, items: Items, *, with_dropout: bool = False) -> np.ndarray:
        """Items x heads x classes."""
        return self.apply_to(items, lambda batch: self(batch).softmax(-1), with_dropout=with_dropout)


class Classifier(Network):
    """An encoder under a small head. Called on a batch, it gives logits: `model.head(model.features(batch))`."""

    def __init__(self, source: Source, body: nn.Module, head: Head, hardware: Hardware) -> None:
        super().__init__()
        self.source, self.body, self.head, self.hardware = source, body, head, hardware
        self.small = not isinstance(body, Summarise)
        self._remembered: dict[tuple[Items, bytes], np.ndarray] = {}

    def charge(self, items: Items) -> None:
        self.source.charge(items)

    def lengths(self, items: Items) -> np.ndarray:
        return self.source.lengths(items)

    def probabilities(self, items: Items, *, with_dropout: bool = False) -> np.ndarray:
        """Items x heads x classes. Dev is asked for again at the best epoch's weights, and is then not recomputed."""
        if with_dropout or type(self) is not Classifier or len(items) * np.prod(self.head.shape) > 1e6:
            return super().probabilities(items, with_dropout=with_dropout)
        self.charge(items)
        if (asked := (items, _checksums(self))) not in self._remembered:
            self._remembered = dict(list(self._remembered.items())[1 - REMEMBERED :])
            self._remembered[asked] = super().probabilities(items)
        return self._remembered[asked].copy()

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

    def lengths(self, items: Items) -> np.ndarray:
        return self.members[0].lengths(items)

    def forward(self, batch: Batch) -> Tensor:
        return torch.stack([member(batch) for member in self.members]).sum(0)


class Extension(Network):
    """A network around one classifier. A subclass adds modules, and gives logits in the task's shape in `forward`."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier, self.hardware, self.small = classifier, classifier.hardware, classifier.small

    def charge(self, items: Items) -> None:
        self.classifier.charge(items)

    def lengths(self, items: Items) -> np.ndarray:
        return self.classifier.lengths(items)


def _checksums(model: nn.Module) -> bytes:
    """The sum of the bits in each row of each weight."""
    rows = [torch.atleast_1d(each).unsqueeze(-1).flatten(1).contiguous() for each in model.state_dict().values()]
    return torch.cat([each.view(torch.int16).sum(1, dtype=torch.int16) for each in rows]).cpu().numpy().tobytes()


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

    def lengths(self, items: Items) -> np.ndarray:
        return np.ones(len(items), int)

    def read(self, items: Items, positions: np.ndarray) -> Packed:
        self.charge(items)
        whole, at = items.origin or (items, None)
        values = self._computed[whole][positions if at is None else at[positions]]
        return Packed(torch.from_numpy(values).to(self.hardware.device), np.ones(len(positions), np.int64))


@dataclass(frozen=True)
class Pooled:
    """From items to items x width: the mean of each text's tokens, in a frozen encoder's middle and top layers."""

    encoder: Encoder

    def __call__(self, items: Items) -> np.ndarray:
        self.encoder.charge(items)
        return self.encoder.read(items, np.arange(len(items))).values.float().cpu().numpy()


def build(source: Encoder | Features, sample: Items | Tensor, shape: tuple[int, int], rate: float) -> Classifier:
    """An untrained classifier. Fixed features are standardised on `sample`: items, or rows of features."""
    body: nn.Module
    if isinstance(source, Features) or (source.frozen and not source.attends):
        if isinstance(sample, Items):
            sample = source.read(sample, np.arange(0, len(sample), len(sample) // 4096 + 1)).values
        body = Standardise(sample)
        head = Head(nn.Linear(len(body.mean), HIDDEN), nn.GELU(), shape, rate)
    elif projection := source.fitted.projection:
        body = Attend(projection.deviations)
        head = Head(EachQuery(len(projection.deviations), ATTENTION_HIDDEN), nn.GELU(), shape, rate)
    else:
        layers: Any = source.upper()
        if source.attends:
            body = SummaryLayers(layers)
        else:
            body = Summarise(Layers(layers) if source.cuttable else PaddedModel(layers))
        head = Head(nn.Linear(source.width, source.width), nn.Tanh(), shape, rate)
    return Classifier(source, body, head, source.hardware)
