"""Networks that tell annotators apart."""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch
from torch import Tensor, nn

from harness.data.items import Items
from harness.data.labels import Split, Votes
from harness.nn.batch import Batch
from harness.nn.classifier import Classifier, Extension

MOST_OUTPUTS = 100_000
"""Of annotators x heads x classes. Each is computed for every item, and may have a row of weights."""
HEADS_RATE = 0.03
"""The learning rate of what an annotator's head adds to the shared one, whatever the recipe's."""


class AnnotatorNetwork(Extension):
    """A shared classifier with some weights for each annotator, `offsets`. A subclass says in `each` what they do.

    - `names`: the annotators, as `votes.names`. One more row of offsets, the last, serves anyone else.
    - `shape`: that of one annotator's offsets, which begin at 0. Weight decay leaves them alone: see `distance`.
    - `pace`: their learning rate, as a multiple of the recipe's.
    - `averaged`: whether an item's soft label is the mean over its annotators, or the shared classifier's.
    """

    def __init__(
        self,
        classifier: Classifier,
        names: Sequence[str],
        shape: Sequence[int],
        pace: float = 1.0,
        averaged: bool = True,
    ) -> None:
        super().__init__(classifier)
        self.names, self.shape, self.pace, self.averaged = names, shape, pace, averaged
        self.flat = nn.Parameter(torch.zeros((len(names) + 1) * prod(shape), device=self.hardware.device))

    @staticmethod
    def too_many(train: Split) -> str | None:
        """Why these annotators are too many to have weights of their own, if they are."""
        most, found = MOST_OUTPUTS // prod(train.soft.shape[1:]), len(train.votes.names)
        return f"it takes at most {most:,} annotators for these classes, not {found:,}." if found > most else None

    @property
    def offsets(self) -> Tensor:
        """Annotators x `shape`."""
        return self.flat.view(-1, *self.shape) * self.pace

    def each(self, batch: Batch) -> Tensor:
        """Items x annotators x heads x classes: each annotator's logits."""
        raise NotImplementedError

    def distance(self, votes: Votes) -> Tensor:
        """Half the squared offsets, for each label that `votes` hold. As a penalty, it holds rare annotators most."""
        return self.flat @ self.flat * (self.pace**2 / 2 / votes.label.size)

    def probabilities(self, items: Items, *, with_dropout: bool = False) -> np.ndarray:
        """Items x heads x classes. An item that names no annotator gets the mean over them all."""
        if not self.averaged:
            return self.classifier.probabilities(items, with_dropout=with_dropout)
        who, listed = self._listed(items)

        def mean(batch: Batch) -> Tensor:
            each = self.each(batch)
            total = (_chosen(each, batch.take(who)) * batch.take(listed)[..., None, None]).sum(1)
            nobody = ~batch.take(listed).any(1)
            total[nobody] = each[nobody, :-1].softmax(-1).sum(1)
            return total / total.sum(-1, keepdim=True)

        return self.apply_to(items, mean, with_dropout=with_dropout)

    def annotator_probabilities(self, items: Items) -> np.ndarray:
        """Pairs x heads x classes, in the order of `items.annotators`, flattened."""
        who, listed = self._listed(items)
        return self.apply_to(items, lambda batch: _chosen(self.each(batch), batch.take(who)))[listed]

    def _listed(self, items: Items) -> tuple[np.ndarray, np.ndarray]:
        """Items x the most annotators of an item: their rows of `offsets`, and which places hold someone."""
        named, row = items.annotators or [[]] * len(items), {name: row for row, name in enumerate(self.names)}
        counts = np.array([len(names) for names in named])
        listed = np.arange(counts.max()) < counts[:, None]
        who = np.full(listed.shape, -1)
        who[listed] = [row.get(name, -1) for names in named for name in names]
        return who, listed


class Heads(AnnotatorNetwork):
    """A head for each annotator: the shared head plus their offsets. Saved models hold it by this name."""

    @classmethod
    def over(cls, classifier: Classifier, train: Split, learning_rate: float) -> Heads:
        """For the annotators of `train`. `learning_rate` is the recipe's."""
        shape = (*classifier.head.shape, classifier.head.output.in_features + 1)
        return cls(classifier, train.votes.names, shape, HEADS_RATE / learning_rate)

    def each(self, batch: Batch) -> Tensor:
        """Items x annotators x heads x classes: each annotator's logits."""
        features, shared = self.classifier.features(batch), self.classifier.head
        hidden = shared.embed(features)
        inputs = nn.functional.pad(hidden / hidden.shape[1] ** 0.5, (0, 1), value=1)  # the last is for their bias
        return shared(features)[:, None] + torch.einsum("iw,ahcw->iahc", inputs, self.offsets)


def _chosen(each: Tensor, who: Tensor) -> Tensor:
    return each[torch.arange(len(who), device=who.device)[:, None], who].softmax(-1)
