"""Dropout that is quick on a CPU."""

import torch
from torch import Tensor, nn


def dropout(values: Tensor, rate: float) -> Tensor:
    """Dropout. A CPU draws one byte for each element, several times faster than torch's own, so rates are in 256ths."""
    dropped = min(round(rate * 256), 255)
    if not dropped or not values.is_cpu:
        return nn.functional.dropout(values, rate) if dropped else values
    words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: values.numel()].view(values.shape).ge_(dropped)
    return values * kept.to(values.dtype).mul_(256 / (256 - dropped))
