"""An audit's conclusions: each item's consensus, the chance that it is wrong, and a verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.auditing import suspicion
from harness.auditing.annotators import AnnotatorReport, panel_of
from harness.auditing.audited_set import AuditedSet
from harness.crowd import aggregation
from harness.crowd.agreement import krippendorff_alpha
from harness.data.content import has_several_votes
from harness.data.labels import Split
from harness.data.splitting import text_keys
from harness.errors import HarnessError

AGGREGATES = ("tmv", "majority", "dawid-skene", "mace", "crowdlab")
WRONG, DISAGREE, DOUBTED, CORRECTED = "probably wrong", "people disagree", "model disagrees", "corrected"
DISSENT = 0.3
"""People disagree where this share of the trust is against the top label: one vote of three, not one of four."""
SURE = 0.8
"""The suspicion above which a label that people disagree on is called wrong. For any other it is one half."""
SHARPEST = {False: 8.0, True: 1.5}
"""How far a text's logits may be scaled up, by whether a crowd voted: part of a crowd's flatness is real doubt."""
LEAST_COMPARED = 100
"""With so many items that have several votes, annotators can be compared, however many others have one."""

Predict = Callable[[np.ndarray], np.ndarray]
"""From targets to out-of-fold probabilities, both items x heads x classes."""


@dataclass(frozen=True, eq=False)
class Judgement:
    aggregate: str
    alpha: float | None
    panel: AnnotatorReport | None
    """None without named annotators who share items."""
    labels: np.ndarray
    """Items x heads: the consensus, or the stated label."""
    suggested: np.ndarray
    predicted: np.ndarray | None
    """Items x heads: what the text alone suggests."""
    suspicion: np.ndarray
    """For each item, the estimated chance that its label is wrong; with several heads, that of the most suspect."""
    verdict: np.ndarray
    conflict: np.ndarray
    """For each item, a number that it shares with identical texts if their labels differ, or else 0."""
    noise: np.ndarray
    """Heads x true classes x given classes."""
    unlearnt: np.ndarray
    """Heads x classes that the text model does not know well enough to call such a label wrong."""


def _checked(whole: AuditedSet, aggregate: str | None, panel: AnnotatorReport | None) -> str:
    if not whole.has_text and np.bincount(whole.split.votes.item).max() < 2:
        raise HarnessError(
            f"{whole.title} has no texts and one vote an item, so nothing can be checked. Name the texts with "
            "--column text=NAME, or what makes rows one item with --column id=NAME."
        )
    if aggregate not in (None, "majority") and panel is None:
        raise HarnessError(
            f"--aggregate {aggregate} needs items with votes from several named annotators. Leave it out."
        )
    if aggregate == "crowdlab" and not whole.has_text:
        raise HarnessError(f"--aggregate crowdlab needs texts, and {whole.title} has none. Choose another.")
    return aggregate or ("tmv" if panel else "majority")


def _consensus(
    split: Split, aggregate: str, panel: AnnotatorReport | None, probabilities: np.ndarray | None
) -> np.ndarray:
    if aggregate == "majority" or panel is None:
        return split.labels
    if aggregate == "tmv":
        return aggregation.weighted_vote(split, panel.graph.trust())[0]
    if aggregate == "crowdlab" and probabilities is not None:
        return aggregation.crowdlab(split, probabilities).argmax(-1)
    return (aggregation.mace(split) if aggregate == "mace" else aggregation.dawid_skene(split)[0]).argmax(-1)


def _trusted_shares(split: Split, panel: AnnotatorReport | None) -> np.ndarray:
    if panel is None:
        return split.soft
    support = aggregation.weighted_tally(split, panel.trust) + 1e-6 * split.soft
    return (support / support.sum(-1, keepdims=True)).astype(np.float32)


def _groups_differ(split: Split, panel: AnnotatorReport | None) -> np.ndarray:
    """Items x heads: whether the majorities of two perspectives differ."""
    if panel is None or not panel.group.any():
        return np.zeros(split.labels.shape, bool)
    first, second = (aggregation.weighted_tally(split, (panel.group == n) * 1.0) for n in (1, 2))
    shared = (first == first.max(-1, keepdims=True)) & (second == second.max(-1, keepdims=True))
    return ~shared.any(-1)


def _conflicts(whole: AuditedSet, labels: np.ndarray) -> np.ndarray:
    _, first, text = np.unique(text_keys(whole.split.items), return_index=True, return_inverse=True)
    differs = (labels != labels[first][text]).any(1) & np.array([bool(each) for each in whole.split.items.texts])
    conflicting = np.unique(text[differs])
    return np.where(np.isin(text, conflicting), np.searchsorted(conflicting, text) + 1, 0)


def judge(whole: AuditedSet, aggregate: str | None, predict: Predict | None) -> Judgement:
    """`aggregate` is one of AGGREGATES, by default TMV where it applies. Without `predict`, votes alone decide."""
    split, corrected = whole.split, whole.corrected
    alpha, compared = krippendorff_alpha(split.votes, whole.info.schema), np.bincount(split.votes.item) > 1
    panel = panel_of(split) if compared.any() and not aggregation.needs_annotators(split) else None
    aggregate = _checked(whole, aggregate, panel)
    shares = _trusted_shares(split, panel)
    probabilities = predict(np.where(corrected[:, None, None], split.hard, shares)) if predict else None
    labels = np.where(whole.stated[:, None], split.labels, _consensus(split, aggregate, panel, probabilities))

    is_crowd = bool(compared.any() and (has_several_votes(split) or compared.sum() >= LEAST_COMPARED))
    if is_crowd or probabilities is None:
        trust = panel.trust if panel else np.full(len(split.votes.names), np.nan)
        evidence = suspicion.crowd_evidence(split, trust, 1.0 if alpha is None else alpha)
        learnt = np.ones(whole.info.schema.shape, bool)
    else:
        evidence, learnt = suspicion.label_evidence(split, probabilities)
    truth = suspicion.posterior(evidence, probabilities, SHARPEST[is_crowd])
    truth[corrected] = split.hard[corrected]
    doubt = 1 - np.take_along_axis(truth, labels[..., None], -1)[..., 0]

    apart = _groups_differ(split, panel)
    contested = apart | (1 - shares.max(-1) >= DISSENT)
    known = learnt[np.arange(labels.shape[1]), labels]
    predicted, likeliest = None if probabilities is None else probabilities.argmax(-1), truth.argmax(-1)
    # One vote for a rare class is strong evidence, but overturns a crowd only with the text or the trusted behind it.
    backed = (likeliest == shares.argmax(-1)) | (likeliest == predicted) | (not is_crowd)
    suggested = np.where(known & backed & ~apart, likeliest, labels)
    wrong = (suggested != labels) & (doubt > np.where(contested, SURE, 0.5))
    # A single label's mistake on an ambiguous text cannot be told from the model's own, so it gets a weaker verdict.
    doubted = np.zeros_like(wrong) if is_crowd or predicted is None else (predicted != labels) & known
    cases = {CORRECTED: corrected, WRONG: wrong.any(1), DISAGREE: contested.any(1), DOUBTED: doubted.any(1)}
    return Judgement(
        aggregate=aggregate,
        alpha=alpha,
        panel=panel,
        labels=labels,
        suggested=suggested,
        predicted=predicted,
        suspicion=doubt.max(1),
        verdict=np.select(list(cases.values()), list(cases), ""),
        conflict=_conflicts(whole, labels),
        noise=suspicion.noise_matrix(split, truth),
        unlearnt=~learnt,
    )
