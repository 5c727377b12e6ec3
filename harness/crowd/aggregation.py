"""From several votes to one label."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.data.labels import ANONYMOUS, Split
from harness.errors import HarnessError

MOST_CELLS = 100_000_000


def needs_annotators(split: Split) -> str | None:
    """Why these votes cannot be weighed by annotator, if they cannot."""
    named = np.unique(split.votes.annotator[split.votes.annotator != ANONYMOUS])
    return None if len(named) > 1 else f"it needs votes from several named annotators, and train has {len(named)}."


def weighted_tally(split: Split, trust: np.ndarray) -> np.ndarray:
    """Items x heads x classes: the trust behind each label. Below zero it counts as zero; anonymous, as the mean."""
    trust = trust.clip(0) if (trust > 0).any() else np.ones(max(len(trust), 1))
    votes = split.votes
    weights = np.where(votes.annotator == ANONYMOUS, trust.mean(), trust[votes.annotator])
    return votes.tally(len(split), split.soft.shape[-1], weights)


def weighted_vote(split: Split, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Items x heads: the label with the most trust behind it, and whether that is over half of all the others'.

    A tie goes to the given label.
    """
    support = weighted_tally(split, trust)  # equation 2
    winner = support.max(-1)
    return (support + 1e-9 * split.hard).argmax(-1), winner > (support.sum(-1) - winner) / 2 + 1e-9


def _head_by_head(split: Split, fit: Callable[[Any, int], Any]) -> np.ndarray:
    """Items x heads x classes. `fit` takes a head's votes, in crowd-kit's layout, and its number; it gives a frame."""
    import pandas as pd

    votes, posterior = split.votes, split.soft.astype(np.float64)
    for head, labels in enumerate(votes.label.T):
        if len(np.unique(labels)) < 2:
            continue
        frame = pd.DataFrame({"task": votes.item, "worker": votes.annotator, "label": labels.astype(np.int64)})
        with warnings.catch_warnings(action="ignore"):  # deprecation notices from pandas
            found = fit(frame, head)
        posterior[found.index, head] = found.reindex(columns=range(posterior.shape[-1]), fill_value=0).to_numpy(float)
    return posterior


def mace(split: Split) -> np.ndarray:
    """Items x heads x classes: the posterior of MACE (Hovy et al. 2013), by crowd-kit."""
    from crowdkit.aggregation import MACE

    def fit(frame: Any, head: int) -> Any:
        # crowd-kit numbers workers and labels as they appear, then reads their counts in sorted order.
        (workers, _), (labels, classes) = frame["worker"].factorize(), frame["label"].factorize()
        # Its restarts all draw from one seed, so one is as good as ten.
        found = MACE(n_restarts=1).fit_predict_proba(frame.assign(worker=workers, label=labels))
        return found.rename(columns=dict(enumerate(classes)))

    return _head_by_head(split, fit)


def crowdlab(split: Split, probabilities: np.ndarray) -> np.ndarray:
    """Items x heads x classes, one-hot: the consensus of CROWDLAB (Goh et al. 2022), by cleanlab."""
    import pandas as pd
    from cleanlab.multiannotator import get_label_quality_multiannotator

    if len(split) * len(split.votes.names) > MOST_CELLS:
        raise HarnessError("CROWDLAB needs a table of items by annotators, and this one is too large. Choose tmv.")

    def fit(frame: Any, head: int) -> Any:
        present, labels = np.unique(frame["label"], return_inverse=True)
        wide = frame.assign(label=labels).pivot_table("label", "task", "worker", "last")
        shares = probabilities[:, head, present].astype(float) + 1e-12
        quiet = dict.fromkeys(("verbose", "return_detailed_quality", "return_annotator_stats"), False)
        found = get_label_quality_multiannotator(wide.to_numpy(float), shares / shares.sum(1, keepdims=True), **quiet)
        return pd.get_dummies(present[found["label_quality"]["consensus_label"].to_numpy(int)])

    return _head_by_head(split, fit)


def dawid_skene(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """Items x heads x classes, the posterior of the true label; and each annotator's expected share of right votes.

    Each head is fitted alone, by crowd-kit. Anonymous votes count as one annotator's.
    """
    from crowdkit.aggregation import DawidSkene

    votes = split.votes
    posterior = _head_by_head(split, lambda frame, _: DawidSkene(n_iter=100).fit_predict_proba(frame))
    right = np.take_along_axis(posterior[votes.item], votes.label[..., None].astype(np.int64), -1).mean((1, 2))
    totals, counts = (np.bincount(votes.annotator + 1, each, len(votes.names) + 1)[1:] for each in (right, None))
    return posterior, np.where(counts > 0, totals / counts.clip(1), right.mean())
