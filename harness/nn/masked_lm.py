"""Masked language models: predicting hidden words, and further training on a task's own text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from harness import cache
from harness.data.items import Items
from harness.nn.batch import Batch
from harness.nn.checkpoint import Checkpoint
from harness.nn.classifier import Network
from harness.nn.encoder import Encoder
from harness.nn.hardware import Hardware
from harness.nn.layers import tower
from harness.nn.packed import Packed
from harness.nn.recipe import Recipe
from harness.nn.tokens import ID, tokenise
from harness.nn.training import train

MASKED = 0.15


class MaskedModel(Network):
    """Word logits are computed only where they are asked for: at every token they would cost more than the layers."""

    small = False

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        super().__init__()
        architecture = checkpoint.architecture
        self.pretrained = checkpoint.load(architecture.word_model, hardware.dtype).to(hardware.device)
        self.tower = tower(self.pretrained.base_model)
        self.words = nn.Sequential(*(getattr(self.pretrained, name) for name in architecture.word_head))
        self.hardware = hardware
        self.eval()

    def forward(self, tokens: Packed, where: Tensor) -> Tensor:
        return self.words(self.tower(tokens)[0][where]).float()


def adapt(encoder: Encoder, items: Items, recipe: Recipe, salt: Any) -> Encoder:
    """The encoder after masked-language training on these texts. It sees no label, so all seeds share it."""
    checkpoint, hardware = encoder.checkpoint, encoder.hardware

    def make(folder: Path) -> dict[str, Any]:
        model, tokenizer = MaskedModel(checkpoint, hardware), checkpoint.tokenizer
        model.pretrained.get_input_embeddings().requires_grad_(False)
        special, rng = tokenizer.all_special_ids, np.random.default_rng(0)

        def loss(batch: Batch) -> Tensor:
            some = items.take(batch.rows)
            tokens, _ = tokenise(checkpoint, some.texts, some.second, encoder.max_tokens)
            ids = tokens.values[:, ID]
            chosen = (rng.random(len(ids)) < MASKED) & ~np.isin(ids, special)
            words, fate = ids[chosen].astype(np.int64), rng.random(len(ids))
            ids[chosen & (fate < 0.8)] = tokenizer.mask_token_id
            swapped = chosen & (fate > 0.9)
            ids[swapped] = rng.integers(len(tokenizer), size=swapped.sum())
            packed = tokens.take(np.arange(len(some)), hardware.device)
            logits = model(packed, packed.index(chosen))
            return nn.functional.cross_entropy(logits, packed.index(words), reduction="sum") / max(len(words), 1)

        train(model, [items], loss, recipe, seed=0)
        model.pretrained.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return {}

    name = cache.key("adapted", encoder, items, recipe, salt)
    entry = cache.stored("models", name, make)
    return replace(encoder, checkpoint=replace(checkpoint, local=entry.folder, adaptation=name))
