"""Stacks of transformer layers that take packed batches. They run transformers' own modules and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.errors import HarnessError
from harness.nn.architectures import architecture_of
from harness.nn.bert_layer import finish_layer, summary_through
from harness.nn.hardware import plain_attention
from harness.nn.packed import Layout, Packed, few_shapes, rounded_up, spans
from harness.nn.tokens import ID, TYPE


class Layers(nn.Module):
    """Consecutive BERT layers, with or without the embeddings below them."""

    def __init__(self, layers: Sequence[Any], embeddings: Any = None) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(layers)
        self.embeddings = embeddings

    def forward(self, batch: Packed, depths: Sequence[int] = (-1,), summarise: bool = False) -> list[Tensor]:
        """The states after each of `depths` layers: tokens x width. To `summarise`, the last of each first token."""
        tokens, dtype = len(batch.values), next(self.parameters()).dtype
        rows = rounded_up(tokens) if few_shapes(batch.values) else tokens
        if batch.values.is_cpu and dtype == torch.bfloat16:  # oneDNN builds a kernel for each new shape
            rows += -rows % 64
        values = batch.values if rows == tokens else nn.functional.pad(batch.values, (0, 0, 0, rows - tokens))
        hidden = values.to(dtype) if self.embeddings is None else self._embed(values, batch)
        exact = hidden.is_cpu and dtype == torch.float32 and not torch.is_grad_enabled()
        layout = Layout(batch, len(hidden), exact)
        depths = [depth % (len(self.layers) + 1) for depth in depths]
        states = {0: hidden[:tokens]}
        for depth, layer in enumerate(self.layers, 1):
            if summarise and depth == len(self.layers):
                padded, real = Packed(hidden, batch.lengths).padded()
                return [summary_through(layer, padded[:, 0], padded, real)]
            attention = layer.attention.self
            query, key, value = attention.query(hidden), attention.key(hidden), attention.value(hidden)
            hidden = finish_layer(layer, layout.attend(query, key, value, attention.num_attention_heads), hidden)
            if depth in depths:
                states[depth] = hidden[:tokens]
        return [states[depth] for depth in depths]

    def _embed(self, tokens: Tensor, batch: Packed) -> Tensor:
        first = getattr(self.embeddings, "padding_idx", -1) + 1  # RoBERTa counts positions from after its padding id
        steps = spans(np.full_like(batch.lengths, first), batch.lengths)
        positions = batch.index(np.pad(steps, (0, len(tokens) - len(steps))))
        ids, types = tokens[None, :, ID].long(), tokens[None, :, TYPE].long()
        return self.embeddings(input_ids=ids, token_type_ids=types, position_ids=positions[None])[0]


class PaddedModel(nn.Module):
    """Any other encoder, behind the interface of `Layers`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        if model.main_input_name != "input_ids":
            raise HarnessError(f"A {model.config.model_type} model does not read text. Choose another --encoder.")
        self.model = model
        self.summary = architecture_of(model.config.to_dict()).summary

    def forward(self, batch: Packed, depths: Sequence[int] = (-1,), summarise: bool = False) -> list[Tensor]:
        config, width = self.model.config, int(batch.lengths.max())
        if few_shapes(batch.values):
            width = max(width, min(rounded_up(width), getattr(config, "max_position_embeddings", width)))
        real = batch.index(np.arange(width) < batch.lengths[:, None])
        padded = batch.values.new_zeros((*real.shape, 3), dtype=torch.long)
        padded[..., ID] = getattr(config, "pad_token_id", None) or 0
        padded[real] = batch.values.long()
        types = {"token_type_ids": padded[..., TYPE]} if padded[..., TYPE].any() else {}
        with plain_attention(padded.device):
            output = self.model(
                input_ids=padded[..., ID], attention_mask=real.long(), output_hidden_states=True, **types
            )
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        if any(state.shape[:2] != real.shape for state in states):
            raise HarnessError(f"A {config.model_type} model has no state for each token. Choose another --encoder.")
        tokens = [Packed(states[depth][real], batch.lengths) for depth in depths]
        return [self._summary(each) if summarise else each.values for each in tokens]

    def _summary(self, states: Packed) -> Tensor:
        if self.summary == "mean":
            return states.mean()
        return states.values[states.index(states.starts + (states.lengths - 1 if self.summary == "last" else 0))]


def tower(model: Any, top: int | None = None) -> Layers | PaddedModel:
    """A model from its embeddings up to a layer. The model loses the layers above, if it is known where they are."""
    architecture = architecture_of(model.config.to_dict())
    if architecture.layers and top is not None:
        del model.get_submodule(architecture.layers)[top:]
    if architecture.bert_layers:
        return Layers(model.get_submodule(architecture.layers), model.embeddings).train(model.training)
    return PaddedModel(model).train(model.training)
