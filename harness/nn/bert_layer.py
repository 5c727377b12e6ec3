"""The parts of BERT's layer, on transformers' own modules, and its short cut for a single token of each text."""

from typing import Any

import torch
from torch import Tensor

from harness.nn.dropout import dropout


def finish_layer(layer: Any, attended: Tensor, hidden: Tensor) -> Tensor:
    """What follows attention in a BERT layer, for any rows of tokens."""

    def add(output: Any, update: Tensor, residual: Tensor) -> Tensor:
        return output.LayerNorm(dropout(output.dense(update), output.dropout.p * layer.training).add_(residual))

    hidden = add(layer.attention.output, attended, hidden)
    return add(layer.output, layer.intermediate(hidden), hidden)


def summary_through(layer: Any, summary: Tensor, tokens: Tensor, real: Tensor) -> Tensor:
    """The layer's output for `summary`, texts x width, which attends to the real `tokens`, texts x length x width.

    No token is multiplied by a weight matrix. With one query, the key weights fold into the query and the value
    weights apply after the weighted mean. The key's bias adds the same to every score, so it drops out.
    """
    attention = layer.attention.self
    heads, (texts, width) = attention.num_attention_heads, summary.shape
    query = attention.query(summary).view(texts, heads, -1).transpose(0, 1) * (width // heads) ** -0.5
    folded = (query @ attention.key.weight.view(heads, -1, width)).transpose(0, 1)
    shares = (folded @ tokens.mT).masked_fill(~real[:, None], -torch.inf).softmax(-1)
    values = attention.value.weight.view(heads, -1, width) @ (shares @ tokens).permute(1, 2, 0)
    return finish_layer(layer, values.reshape(width, texts).T + attention.value.bias, summary)
