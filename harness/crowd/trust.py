"""The annotator agreement graph of Trustworthy Majority Voting, and the trust scores that come from it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from harness.data.labels import ANONYMOUS, Votes

SHRINKAGE = 100
"""Each score starts from the overall mean, with the weight of so many common items."""


@dataclass(frozen=True, eq=False)
class AgreementGraph:
    """One row for each edge: a pair of annotators, the items that they share, and Cohen's kappa on those."""

    annotators: int
    """How many annotators there are."""
    first: np.ndarray
    """For each edge, one of its annotators."""
    second: np.ndarray
    """For each edge, the other."""
    common: np.ndarray
    """For each edge, the items that both voted on."""
    kappa: np.ndarray
    """For each edge, their agreement, corrected for chance."""

    def __len__(self) -> int:
        return len(self.kappa)

    def at_least(self, common: float) -> AgreementGraph:
        """The edges with so many common items or more."""
        kept = self.common >= common
        return AgreementGraph(self.annotators, self.first[kept], self.second[kept], self.common[kept], self.kappa[kept])

    def matrices(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Up to `most` annotators, those with the most common items, and square tables of their kappas and those."""
        mass = np.bincount(np.concatenate([self.first, self.second]), np.tile(self.common, 2), self.annotators)
        chosen = np.sort(np.argsort(-mass, kind="stable")[: min(most, np.count_nonzero(mass))])
        kappa, common = (
            sparse.csr_array((values, (self.first, self.second)), (self.annotators,) * 2)[chosen][:, chosen].toarray()
            for values in (self.kappa, self.common)
        )
        return chosen, kappa + kappa.T, common + common.T

    def trust(self, *, shrunk: bool = True, scaled: bool = False) -> np.ndarray:
        """Each annotator's mean kappa, or the mean score for one with no edge. Equal scores all become 1.

        Shrunk, an edge counts by its common items. As printed (equation 1), all count alike. Scaled, the lowest
        score is 0 and the highest 1.
        """
        if not len(self):
            return np.ones(self.annotators)
        ends = np.concatenate([self.first, self.second])
        weights = np.tile(self.common if shrunk else np.ones(len(self)), 2)
        total = np.bincount(ends, weights * np.tile(self.kappa, 2), self.annotators)
        mass = np.bincount(ends, weights, self.annotators)
        prior, linked = SHRINKAGE * shrunk, mass > 0
        scores = (total + prior * total.sum() / mass.sum()) / np.where(linked, mass + prior, 1)
        scores[~linked] = scores[linked].mean()
        if np.ptp(scores) < 1e-12:
            return np.ones(self.annotators)
        return (scores - scores.min()) / np.ptp(scores) if scaled else scores


def agreement_graph(votes: Votes, min_common: int = 10) -> AgreementGraph:
    """Kappa is 1 - observed / expected disagreement, each summed over the heads. An undefined one makes no edge.

    Anonymous votes are left out, and someone's repeated votes on an item count as one, shared between their labels.
    """
    named = votes.annotator != ANONYMOUS
    item, annotator, labels = votes.item[named], votes.annotator[named], votes.label[named]
    shape = (int(item.max(initial=0)) + 1, max(len(votes.names), 1))

    def table(values: np.ndarray, chosen: np.ndarray | slice) -> sparse.csr_array:
        return sparse.csr_array((values[chosen], (item[chosen], annotator[chosen])), shape)

    voted, share = table(np.ones(len(item)), slice(None)), np.ones(len(item))
    if voted.nnz < len(item):
        share /= voted[item, annotator]
        voted.data[:] = 1
    pairs = sparse.triu(voted.T @ voted, 1, "coo")
    enough = pairs.data >= min_common
    first, second, common = pairs.row[enough], pairs.col[enough], pairs.data[enough]
    if not len(common):
        return AgreementGraph(len(votes.names), first, second, common, np.zeros(0))

    observed, expected = common * labels.shape[1], common * labels.shape[1]
    for head in labels.T:
        for label in np.unique(head):
            chose = table(share, head == label)
            both, one = (chose.T @ chose).tocsr(), (chose.T @ voted).tocsr()
            observed -= both[first, second]
            expected -= one[first, second] * one[second, first] / common
    defined = expected > 1e-9
    kappa = 1 - observed[defined] / expected[defined]
    return AgreementGraph(len(votes.names), first[defined], second[defined], common[defined], kappa)
