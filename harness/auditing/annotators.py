"""Each annotator against the others who voted on the same items."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from harness.crowd.trust import AgreementGraph, agreement_graph
from harness.data.content import spelt
from harness.data.labels import ANONYMOUS, Schema, Split

SPAM, TOO_FEW, PERSPECTIVE, CONTRARY = "likely spam", "too few votes", "another perspective", "contrary"
LEAST_SHARED, LEAST_FOR_A_FLAG = 20, 30
SHRINKAGE = 50
"""Trust starts from the crowd's mean kappa, with the weight of so many votes."""
NEAR_CHANCE = 0.15
"""A kappa is near chance below this, or below a third of the crowd's median if that is less."""
HABIT = 0.8
"""One answer on this share of a spammer's votes is worth naming."""


@dataclass(frozen=True, eq=False)
class AnnotatorReport:
    """Arrays with a row for each annotator. What needs a second vote on an item is NaN for someone who has none."""

    names: tuple[str, ...]
    graph: AgreementGraph
    trust: np.ndarray
    """Their kappa, shrunk. Unlike TMV's score it counts every shared vote, so it also judges those with no edge."""
    votes: np.ndarray
    shared: np.ndarray
    """The votes on items that someone else voted on too."""
    agreement: np.ndarray
    """The chance that another vote on the same item equals theirs."""
    kappa: np.ndarray
    """That agreement, with 0 for chance and 1 for always."""
    bias: np.ndarray
    """Annotators x heads x classes: their share of each class less the others', on the same items."""
    group: np.ndarray
    """See `perspectives`."""
    standing: np.ndarray
    """SPAM, TOO_FEW, PERSPECTIVE, CONTRARY or an empty string."""
    evidence: tuple[str, ...]
    """Why someone is SPAM or CONTRARY, in words. It is empty for the others."""


def _standing(
    kappa: np.ndarray, error: np.ndarray, shared: np.ndarray, apart: np.ndarray, ally: np.ndarray
) -> np.ndarray:
    """Spam takes evidence: agreement near chance, and two standard errors below three quarters of the crowd's."""
    judged = (shared >= LEAST_SHARED) & np.isfinite(kappa)
    usual = np.median(kappa[judged]) if judged.any() else 0
    low = kappa < min(NEAR_CHANCE, usual / 3)
    cases = {
        PERSPECTIVE: apart | (judged & low & ally),
        TOO_FEW: ~judged | (low & ((shared < LEAST_FOR_A_FLAG) | (kappa + 2 * error >= 0.75 * usual))),
        CONTRARY: kappa + 2 * error < -NEAR_CHANCE,
        SPAM: low,
    }
    return np.select(list(cases.values()), list(cases), "")


def _evidence(labels: np.ndarray, schema: Schema, shared: int, agreement: float, chance: float) -> str:
    """From one annotator's votes x heads."""
    answers, counts = np.unique(labels, axis=0, return_counts=True)
    answer = spelt(answers[counts.argmax()], schema)
    answer = answer if isinstance(answer, str) else ", ".join(answer) or "no label"
    if counts.max() == len(labels):
        return f"answered {answer} on all {len(labels):,}"
    agreed = f"agreed with the others on {agreement:.0%} of {shared:,} votes, where chance gives {chance:.0%}"
    habit = f"answered {answer} on {counts.max():,} of {len(labels):,}, and "
    return habit + agreed if counts.max() >= HABIT * len(labels) else agreed


def panel_of(split: Split, schema: Schema) -> AnnotatorReport:
    """Anonymous votes count among the others' only."""
    votes, (items, heads, classes), people = split.votes, split.soft.shape, len(split.votes.names)
    others = np.bincount(votes.item, minlength=items)[votes.item] - 1
    named = votes.annotator != ANONYMOUS
    item, who, label, others = (
        each[named & (others > 0)] for each in (votes.item, votes.annotator, votes.label, others)
    )
    tally, shared = votes.tally(items, classes), np.bincount(who, minlength=people)

    def by_class(weights: np.ndarray | None) -> np.ndarray:
        cells = who.astype(np.int64) * classes
        return np.stack(
            [np.bincount(cells + own, weights, people * classes).reshape(-1, classes) for own in label.T], 1
        )

    seen = sparse.csr_array((1 / others, (who, item)), (people, items)) @ tally.reshape(items, -1)
    agrees = (tally[item[:, None], np.arange(heads), label] - 1).mean(1) / others
    with np.errstate(invalid="ignore", divide="ignore"):
        own = by_class(None) / shared[:, None, None]
        theirs = (seen.reshape(people, heads, classes) - by_class(1 / others)) / shared[:, None, None]
        agreement = np.bincount(who, agrees, people) / shared
        room = 1 - (own * theirs).sum(-1).mean(-1)
        room[room < 1e-9] = np.nan
        kappa = 1 - (1 - agreement) / room
        error = np.sqrt(np.bincount(who, (agrees - agreement[who]) ** 2, people)) / shared / room
    graph = agreement_graph(votes)
    group = perspectives(graph)
    standing = _standing(kappa, error, shared, group == 2, has_an_ally(graph))
    cast = np.bincount(votes.annotator[named], minlength=people)
    known, weight = np.nan_to_num(kappa), shared * np.isfinite(kappa)
    mean = known @ weight / weight.sum() if weight.any() else np.nan
    trust = (known * weight + SHRINKAGE * mean) / (weight + SHRINKAGE)
    evidence = tuple(
        _evidence(votes.label[votes.annotator == at], schema, int(shared[at]), agreement[at], 1 - room[at])
        if standing[at] in (SPAM, CONTRARY)
        else ""
        for at in range(people)
    )
    bias = own - theirs
    return AnnotatorReport(votes.names, graph, trust, cast, shared, agreement, kappa, bias, group, standing, evidence)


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
