"""Stacks of transformer layers that take packed batches. They run transformers' own modules and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.nn.packed import Layout, Packed, spans
from harness.nn.tokens import ID, TYPE

CUTTABLE = {"bert", "roberta", "xlm-roberta", "camembert"}
"""The architectures that share BERT's layer. Any other runs whole, on padded batches."""


def dropout(values: Tensor, rate: float) -> Tensor:
    """Dropout. A CPU draws one byte for each element, several times faster than torch's own, so rates are in 256ths."""
    dropped = min(round(rate * 256), 255)
    if not dropped or not values.is_cpu:
        return nn.functional.dropout(values, rate) if dropped else values
    words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: values.numel()].view(values.shape).ge_(dropped)
    return values * kept.to(values.dtype).mul_(256 / (256 - dropped))


class Layers(nn.Module):
    """Consecutive BERT layers, with or without the embeddings below them."""

    def __init__(self, layers: Sequence[Any], embeddings: Any = None) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(layers)
        self.embeddings = embeddings

    def forward(self, batch: Packed, depths: Sequence[int] = (-1,), first_only: bool = False) -> list[Tensor]:
        """The states after each of `depths` layers: tokens x width, or texts x width for the first tokens only."""
        hidden = batch.values.to(next(self.parameters()).dtype) if self.embeddings is None else self._embed(batch)
        tokens = len(hidden)
        if hidden.is_cpu and hidden.dtype == torch.bfloat16:  # oneDNN builds a kernel for each new shape
            hidden = nn.functional.pad(hidden, (0, 0, 0, -tokens % 64))
        layout = Layout(batch, len(hidden))
        depths = [depth % (len(self.layers) + 1) for depth in depths]
        states = {0: hidden}
        for depth, layer in enumerate(self.layers, 1):
            hidden = self._apply_layer(layer, hidden, layout, first_only and depth == len(self.layers))
            if depth in depths:
                states[depth] = hidden
        return [states[depth][:tokens] for depth in depths]

    def _embed(self, batch: Packed) -> Tensor:
        first = getattr(self.embeddings, "padding_idx", -1) + 1  # RoBERTa counts positions from after its padding id
        positions = batch.index(spans(np.full_like(batch.lengths, first), batch.lengths))
        ids, types = batch.values[None, :, ID].long(), batch.values[None, :, TYPE].long()
        return self.embeddings(input_ids=ids, token_type_ids=types, position_ids=positions[None])[0]

    def _apply_layer(self, layer: Any, hidden: Tensor, layout: Layout, first_only: bool) -> Tensor:
        attention = layer.attention.self
        kept = hidden.index_select(0, layout.firsts) if first_only else hidden
        query, key, value = attention.query(kept), attention.key(hidden), attention.value(hidden)
        mixed = layout.attend(query, key, value, attention.num_attention_heads, first_only)
        kept = self._add(layer.attention.output, mixed, kept)
        return self._add(layer.output, layer.intermediate(kept), kept)

    def _add(self, output: Any, update: Tensor, residual: Tensor) -> Tensor:
        return output.LayerNorm(dropout(output.dense(update), output.dropout.p * self.training).add_(residual))


class PaddedModel(nn.Module):
    """Any other encoder, behind the interface of `Layers`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Packed, depths: Sequence[int] = (-1,), first_only: bool = False) -> list[Tensor]:
        real = batch.index(np.arange(batch.lengths.max()) < batch.lengths[:, None])
        padded = batch.values.new_zeros((*real.shape, 3), dtype=torch.long)
        padded[..., ID] = self.model.config.pad_token_id or 0
        padded[real] = batch.values.long()
        types = {"token_type_ids": padded[..., TYPE]} if padded[..., TYPE].any() else {}
        output = self.model(input_ids=padded[..., ID], attention_mask=real.long(), output_hidden_states=True, **types)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        if not first_only:
            return [states[depth][real] for depth in depths]
        summary = batch.starts + (batch.lengths - 1) * (self.model.config.model_type == "xlnet")  # its <cls> is last
        return [states[depth][real][batch.index(summary)] for depth in depths]


def tower(model: Any, top: int | None = None) -> Layers | PaddedModel:
    """A model from its embeddings up to a layer."""
    if model.config.model_type in CUTTABLE:
        return Layers(model.encoder.layer[:top], model.embeddings).train(model.training)
    return PaddedModel(model).train(model.training)
