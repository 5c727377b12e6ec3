"""From several votes to one label."""

import warnings

import numpy as np

from harness.data.model import ANONYMOUS, Split


def needs_annotators(split: Split) -> str | None:
    """Why these votes cannot be weighed by annotator, if they cannot."""
    named = np.unique(split.votes.annotator[split.votes.annotator != ANONYMOUS])
    return None if len(named) > 1 else f"it needs votes from several named annotators, and train has {len(named)}."


def weighted_vote(split: Split, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Items x heads: the label with the most trust behind it, and whether that is over half of all the others'.

    Trust below zero counts as zero, an anonymous vote has the mean trust, and a tie goes to the given label.
    """
    trust = trust.clip(0) if (trust > 0).any() else np.ones(max(len(trust), 1))
    votes = split.votes
    weights = np.where(votes.annotator == ANONYMOUS, trust.mean(), trust[votes.annotator])
    support = votes.tally(len(split), split.soft.shape[-1], weights)  # equation 2
    winner = support.max(-1)
    return (support + 1e-9 * split.hard).argmax(-1), winner > (support.sum(-1) - winner) / 2 + 1e-9


def dawid_skene(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """Items x heads x classes, the posterior of the true label; and each annotator's expected share of right votes.

    Each head is fitted alone, by crowd-kit. Anonymous votes count as one annotator's.
    """
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    votes, posterior = split.votes, split.soft.astype(np.float64)
    for head, labels in enumerate(votes.label.T):
        if len(np.unique(labels)) < 2:
            continue
        frame = pd.DataFrame({"task": votes.item, "worker": votes.annotator, "label": labels.astype(np.int64)})
        with warnings.catch_warnings(action="ignore"):  # its deprecation notices from pandas
            found = DawidSkene(n_iter=100).fit_predict_proba(frame)
        posterior[found.index, head] = found.reindex(columns=range(posterior.shape[-1]), fill_value=0).to_numpy(float)
    right = np.take_along_axis(posterior[votes.item], votes.label[..., None].astype(np.int64), -1).mean((1, 2))
    totals, counts = (np.bincount(votes.annotator + 1, each, len(votes.names) + 1)[1:] for each in (right, None))
    return posterior, np.where(counts > 0, totals / counts.clip(1), right.mean())
