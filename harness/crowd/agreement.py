"""How much annotators agree. Memory grows with the votes, never with items x annotators."""

import numpy as np
from scipy.sparse import csr_array

from harness.data.labels import Schema, Votes


def coincidences(votes: Votes, classes: int) -> np.ndarray:
    """Heads x classes x classes: ordered pairs of votes on one item, each item's pairs weighted to sum to its votes."""
    per_item = np.bincount(votes.item)
    paired = per_item[votes.item] > 1
    item, weight = votes.item[paired], 1 / (per_item[votes.item[paired]] - 1)
    matrices = []
    for label in votes.label[paired].T:
        counts, weighted = (
            csr_array((w, (item, label)), (len(per_item), classes)) for w in (np.ones(len(item)), weight)
        )
        matrices.append((counts.T @ weighted).toarray() - np.diag(np.bincount(label, weight, classes)))
    return np.stack(matrices)


def agreement(votes: Votes, schema: Schema) -> float | None:
    """The chance that another vote on the same item equals a given one. None if no item has two votes."""
    pairs = coincidences(votes, schema.shape[1])
    return float(np.trace(pairs, axis1=1, axis2=2).sum() / pairs.sum()) if pairs.any() else None


def krippendorff_alpha(votes: Votes, schema: Schema) -> float | None:
    """1 - observed / expected disagreement, each summed over heads, with the ordinal distance on a scale.

    None where it is undefined: no item has two votes, or all those votes are the same.
    """
    pairs = coincidences(votes, schema.shape[1])
    totals = pairs.sum(-1)
    if schema.kind == "ordinal":
        ranks = totals[0].cumsum() - totals[0] / 2
        distance = np.subtract.outer(ranks, ranks) ** 2
    else:
        distance = 1 - np.eye(schema.shape[1])
    expected = np.einsum("hc,hk,ck->", totals, totals, distance)
    return float(1 - (totals[0].sum() - 1) * (pairs * distance).sum() / expected) if expected else None
