"""Two groups of annotators who each agree more among themselves than with the other."""

import numpy as np

from harness.crowd.trust import AgreementGraph

MOST_ANNOTATORS = 500
"""Groups are sought among so many of the best-connected annotators."""
LEAST_GAP = 0.08
LEAST_KAPPA = 0.2
SURE = 2.5
"""Standard errors. That of a kappa near zero is about 1 over the root of its items."""


def _mean_with(kappa: np.ndarray, common: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each annotator's mean kappa over their edges in the mask `others`, and its variance."""
    mass = (common * others).sum(1).clip(1e-9)
    return (kappa * common * others).sum(1) / mass, 1 / mass


def perspectives(graph: AgreementGraph) -> np.ndarray:
    """Each annotator's group: 1 for the larger, 2 for the other, and 0 for neither or if there are no two groups."""
    group = np.zeros(graph.annotators, int)
    chosen, kappa, common = graph.matrices(MOST_ANNOTATORS)
    if len(chosen) < 4:
        return group
    # If people differ only in care, a pair's kappa is the product of their skills. Groups show in what is left over.
    skill, _ = _mean_with(kappa, common, np.ones_like(common))
    left = np.sqrt(common) * (kappa - np.outer(skill, skill) / max(np.average(skill, weights=common.sum(1)), 0.05))
    side = np.sign(np.linalg.eigh(left)[1][:, -1])
    while side.any():
        (within, one), (between, other) = (_mean_with(kappa, common, np.outer(side, side) == s) for s in (1, -1))
        belongs = (within >= LEAST_KAPPA) & (within - between > np.maximum(LEAST_GAP, SURE * np.sqrt(one + other)))
        if belongs[side != 0].all():
            larger = np.sign(side.sum()) or side[np.flatnonzero(side)[skill[side != 0].argmax()]]
            group[chosen] = np.select([side == larger, side == -larger], [1, 2])
            break
        side *= belongs
    return group


def has_an_ally(graph: AgreementGraph) -> np.ndarray:
    """For each annotator, whether they surely agree well with someone."""
    strong = graph.kappa - 2 * SURE / np.sqrt(graph.common) > LEAST_KAPPA  # doubled, as someone has many edges
    return np.isin(np.arange(graph.annotators), [graph.first[strong], graph.second[strong]])
