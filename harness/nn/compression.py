"""Making token states small enough to keep: fewer tokens for each text, and fewer dimensions for each token."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness.nn.packed import Packed, spans

COMPONENTS = 256
STEPS = 12
"""A projected value is one byte, in steps of a twelfth of its component's deviation."""


def merge_neighbours(states: Packed, most: int) -> Packed:
    """Average neighbouring tokens until no text has more than so many. The last column marks a pair's second text."""
    if states.lengths.max() <= most:
        return states
    changes = np.flatnonzero(np.diff(states.values[:, -1].float().cpu().numpy())) + 1
    starts = np.union1d(states.starts, changes)
    runs = np.diff(starts, append=len(states.values))
    kept = np.minimum(runs, most)
    places = spans(np.zeros_like(runs), runs) * kept.repeat(runs) // runs.repeat(runs)
    groups = places + (np.cumsum(kept) - kept).repeat(runs)
    sums = states.values.new_zeros((kept.sum(), states.values.shape[1]), dtype=torch.float32)
    sums.index_put_((states.index(groups),), states.values.float(), accumulate=True)
    means = sums / states.index(np.bincount(groups))[:, None]
    return Packed(means, np.diff(groups[states.starts], append=len(means)))


@dataclass(frozen=True)
class Projection:
    """Standardises token states and takes their principal components. It sees no label."""

    mean: np.ndarray
    scale: np.ndarray
    basis: np.ndarray
    """Width x components."""
    deviations: np.ndarray
    """Of each component."""

    @classmethod
    def fit(cls, states: Tensor) -> Projection:
        """From a sample, tokens x width."""
        states = states.float().cpu()
        deviation, mean = torch.std_mean(states, 0, correction=0)
        scale = torch.where(deviation > 1e-4, 1 / deviation, 0)
        standard = (states - mean).mul_(scale).clamp_(-10, 10)
        variances, basis = torch.linalg.eigh((standard.T @ standard).double() / len(standard))
        deviations = variances.flip(0)[:COMPONENTS].clamp(min=0.01).sqrt()
        return cls(*(each.float().numpy() for each in (mean, scale, basis.flip(1)[:, :COMPONENTS], deviations)))

    def __call__(self, states: Tensor) -> Tensor:
        """Tokens x components, in `STEPS`."""
        # Sums in fp32 would depend on the batch by enough to change how a value is rounded.
        exact = torch.float64 if states.is_cpu else torch.float32
        parts = (self.mean, self.scale, self.basis * (STEPS / self.deviations))
        mean, scale, basis = (torch.from_numpy(each).to(states.device) for each in parts)
        standard = (states - mean).mul_(scale).clamp_(-10, 10)
        return (standard.to(exact) @ basis.to(exact)).round_().clamp_(-127, 127).float()
