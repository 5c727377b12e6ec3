"""Weighing each given label against a first, cautious model, where some labels may have been drawn at random."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from harness import Lab

from .pool import logits

DECAY = 10.0
"""The first model's weight decay: so strong that it cannot learn single labels by heart."""
SLACK = 1.0
"""Nats over the whole of dev. A timid model and random labels look much alike, so the most doubt within this counts."""


def relabel(lab: Lab, most_doubt: float) -> dict[str, np.ndarray]:
    """Each train item's `targets`, the posterior of its true label, and the `doubt` behind them."""
    train, dev = lab.data.train, lab.data.dev
    members = [lab.fit(each, train.items, train.soft, replace(lab.recipe, weight_decay=DECAY)) for each in lab.encoders]
    on_train, on_dev = (logits([each.probabilities(split.items) for each in members]).mean(0) for split in (train, dev))
    doubt, scale = allowed_doubt(on_dev, dev.soft, most_doubt)
    return {"targets": posterior(softmax(on_train * scale, -1), train.soft, doubt), "doubt": np.array(doubt)}


def allowed_doubt(on_dev: np.ndarray, given: np.ndarray, most: float) -> tuple[float, float]:
    """The largest share of random labels that explains dev about as well as any, and the logits' scale under it."""

    def loss(log_scale: float, doubt: float) -> float:
        believed = softmax(on_dev * np.exp(log_scale), -1)
        return -(given * np.log((1 - doubt) * believed + doubt / given.shape[-1] + 1e-300)).sum()

    fits = {doubt: minimize_scalar(loss, bounds=(-2, 3), args=(doubt,)) for doubt in np.linspace(0, most, 20)}
    best = min(fit.fun for fit in fits.values())
    doubt = max(doubt for doubt, fit in fits.items() if fit.fun <= best + SLACK)
    return float(doubt), float(np.exp(fits[doubt].x))


def posterior(believed: np.ndarray, given: np.ndarray, doubt: float) -> np.ndarray:
    """Items x heads x classes. Each vote is either true or a guess, and a guess leaves the model's belief as it is."""
    true, guessed = (1 - doubt) * believed + 1e-300, doubt / given.shape[-1]
    kept = given * true / (true + guessed)
    return (kept + (given - kept).sum(-1, keepdims=True) * believed).astype(np.float32)
