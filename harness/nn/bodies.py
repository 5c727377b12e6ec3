"""A classifier's body: from what an encoder's frozen part gives for each token to one row of features for each text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.nn.bert_layer import summary_through
from harness.nn.compression import STEPS
from harness.nn.packed import Packed

QUERIES = 8
SECOND_QUERIES = 2
"""Of a pair, so many of the queries read the second text, and the others the first."""


class Standardise(nn.Module):
    """Over fixed features: each is scaled by its mean and deviation on the train items."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        deviation, mean = torch.std_mean(sample.float(), 0, correction=0)
        self.register_buffer("mean", mean)
        self.register_buffer("scale", torch.where(deviation > 1e-4, 1 / deviation, 0))

    def forward(self, batch: Packed) -> Tensor:
        return (batch.values.float() - self.mean).mul_(self.scale).clamp_(-10, 10)


class Attend(nn.Module):
    """Over projected token states: each of a few learnt queries takes a softmax-weighted mean of a text's tokens."""

    unit: Tensor

    def __init__(self, deviations: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("unit", torch.from_numpy(deviations / STEPS))
        self.queries = nn.Parameter(torch.randn(QUERIES, len(deviations)) * 0.02)

    def forward(self, batch: Packed) -> Tensor:
        """Texts x (queries x components)."""
        padded, real = batch.padded()
        tokens, second = padded[..., :-1].float(), (padded[..., -1] != 0) & real
        first = real & ~second
        second = torch.where(second.any(1, keepdim=True), second, first)
        first = torch.where(first.any(1, keepdim=True), first, second)
        hidden = torch.stack([~first] * (QUERIES - SECOND_QUERIES) + [~second] * SECOND_QUERIES, 1)
        scores = (tokens @ (self.queries * self.unit).T).mT
        return (scores.masked_fill(hidden, -torch.inf).softmax(-1) @ tokens * self.unit).flatten(1)


class EachQuery(nn.Module):
    """The hidden layer over `Attend`: each query's mean has a linear map of its own."""

    def __init__(self, components: int, width: int) -> None:
        super().__init__()
        bound = components**-0.5
        self.weight = nn.Parameter(torch.empty(QUERIES, components, width // QUERIES).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(width))
        self.in_features, self.out_features = QUERIES * components, width

    def forward(self, features: Tensor) -> Tensor:
        means = features.unflatten(1, (QUERIES, -1)).transpose(0, 1)
        return torch.bmm(means, self.weight).transpose(0, 1).flatten(1) + self.bias


class SummaryLayers(nn.Module):
    """Pretrained layers that train for the summary token alone. It starts as the mean of the text's tokens."""

    def __init__(self, layers: Sequence[Any]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, batch: Packed) -> Tensor:
        """Texts x width, from each layer's frozen input side by side and a column that marks a pair's second text."""
        padded, real = batch.padded()
        dtype = next(self.parameters()).dtype
        inputs = [each.to(dtype) for each in padded[..., :-1].chunk(len(self.layers), -1)]
        first = (real & (padded[..., -1] == 0)).to(dtype)
        summary = ((first / first.sum(1, keepdim=True).clamp(min=1))[:, None] @ inputs[0])[:, 0]
        for layer, tokens in zip(self.layers, inputs, strict=True):
            summary = summary_through(layer, summary, tokens, real)
        return summary.float()


class Summarise(nn.Module):
    """Over layers that train for every token: a text is its summary token's last state."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, batch: Packed) -> Tensor:
        return self.layers(batch, summarise=True)[0].float()
