"""Frozen linear layers in 8 bits, on the oneDNN library that torch ships with.

Integer products are exact and each token has its own scale, so a token's output does not depend on its batch.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from harness.nn.hardware import one_thread

SENTENCES = [
    "The committee met on Tuesday, and its report (all 214 pages of it) was published the next morning.",
    "@user honestly can't believe you said that lol #unreal http://example.org",
    "I loved the first half. Why did they have to ruin it with such a dreadful ending?",
    "Das Wetter war schön, mais le train est arrivé en retard. ¿Y ahora qué?",
    "وصل القطار متأخرا هذا الصباح. 今天的天气很好。",
]
"""They show which dimensions of a layer's input are large. Those are much the same for any text."""

WEIGHT_STEPS = 63
"""Weights get 7 bits, since with 8 the sums of AVX2's instructions would saturate."""


class EightBitLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, largest: Tensor) -> None:
        """`weight` is outputs x inputs, and `largest` the largest size that was seen of each input."""
        super().__init__()
        # A few huge inputs would leave the others no precision, so the weights share their size (SmoothQuant).
        sizes = (largest.clamp(min=0.1) / weight.abs().amax(0).clamp(min=1e-4)).sqrt()
        weight = (weight * sizes).contiguous()
        self.shrink = 1 / sizes
        self.steps = _largest(weight)[:, 0] / WEIGHT_STEPS
        self.packed = torch.ops.onednn.qlinear_prepack(weight.div_(self.steps[:, None]).round_().to(torch.int8), None)
        self.rounding = torch.full_like(sizes, 2**23 + 128)
        """Adding this to a float leaves the nearest whole number, plus 128, in its lowest byte."""
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if bias is None else bias.detach().clone()

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2) * self.shrink
        step = _largest(rows) / 127
        filled = len(rows) + -len(rows) % 8 or 8  # oneDNN builds a kernel for each new shape
        whole = torch.empty((filled, rows.shape[1]), dtype=torch.uint8)
        whole[: len(rows)] = torch.addcmul(self.rounding, rows, 1 / step, out=rows).view(torch.int32)
        products = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )[: len(rows)]
        return torch.addcmul(self.bias, products, step, out=products).view(*values.shape[:-1], len(self.bias))


def _largest(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12)


@torch.no_grad()
def quantise(model: nn.Module, run: Callable[[list[str]], object]) -> None:
    """Replace the linear layers that `run(texts)` calls by their 8-bit forms."""
    largest: dict[Any, Tensor] = {}

    def watch(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        seen = inputs[0].flatten(0, -2).abs().amax(0)
        largest[layer] = torch.maximum(seen, largest.get(layer, seen))

    # GPT-2's linear layer is called Conv1D, and holds its weights transposed.
    linear = [each for each in model.modules() if type(each).__name__ in ("Linear", "Conv1D")]
    hooks = [layer.register_forward_pre_hook(watch) for layer in linear]
    with one_thread():
        run(SENTENCES)
        replaced = {
            layer: EightBitLinear(layer.weight if isinstance(layer, nn.Linear) else layer.weight.T, layer.bias, sizes)
            for layer, sizes in largest.items()
        }
    for hook in hooks:
        hook.remove()
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if child in replaced:
                setattr(parent, name, replaced[child])
