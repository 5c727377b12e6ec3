"""How a network is trained."""

from dataclasses import dataclass, replace
from math import ceil


@dataclass(frozen=True)
class Recipe:
    """How a network is trained. `dataclasses.replace` gives one with other values."""

    epochs: int
    """The passes over the items."""
    batch_size: int
    """The items in a step."""
    learning_rate: float
    """AdamW's peak rate."""
    weight_decay: float
    """AdamW's decay."""
    warmup: float
    """The share of the steps over which the learning rate rises. It then falls to zero."""
    dropout: float
    """In the head. The encoder's layers keep their own rate."""

    def shortened(self, share: float) -> Recipe:
        """The same recipe with a share of the epochs, at least one."""
        return replace(self, epochs=max(1, ceil(self.epochs * share - 1e-9)))
