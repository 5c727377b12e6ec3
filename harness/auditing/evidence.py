"""All that the votes and the texts say about a set's labels. Gold plays no part in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from harness.auditing import suspicion
from harness.auditing.annotators import AnnotatorReport, panel_of
from harness.auditing.audited_set import AuditedSet
from harness.crowd import aggregation
from harness.crowd.agreement import krippendorff_alpha
from harness.data.content import has_several_votes
from harness.data.labels import Split
from harness.errors import HarnessError

AGGREGATES = ("tmv", "majority", "dawid-skene", "mace", "crowdlab")
DISSENT = 0.3
"""People disagree where this share of the trust is against the top label: one vote of three, not one of four."""
TEXT_WEIGHT = 0.3
"""The text's own say beside a crowd's posterior, since a whole crowd can be wrong."""
LEAST_COMPARED = 100
"""With so many items that have several votes, annotators can be compared, however many others have one."""

Predict = Callable[[np.ndarray], np.ndarray]
"""From targets to out-of-fold probabilities, both items x heads x classes."""


def _checked(whole: AuditedSet, aggregate: str | None, panel: AnnotatorReport | None, has_model: bool) -> str:
    if not has_model and np.bincount(whole.split.votes.item).max() < 2:
        raise HarnessError(
            f"{whole.title} has no texts and one vote an item, so nothing can be checked. Name the texts with "
            "--column text=NAME, or what makes rows one item with --column id=NAME."
        )
    if aggregate not in (None, "majority") and panel is None:
        raise HarnessError(
            f"--aggregate {aggregate} needs items with votes from several named annotators. Leave it out."
        )
    if aggregate == "crowdlab" and not has_model:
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


def _skill(whole: AuditedSet, panel: AnnotatorReport | None) -> np.ndarray:
    """Each annotator's, then an anonymous vote's. If two people's kappa is the product of their skills, then skill is
    trust over the root of the crowd's alpha.
    """
    alpha = krippendorff_alpha(whole.split.votes, replace(whole.info.schema, kind="single"))
    alpha = 1.0 if alpha is None else max(alpha, 0.01)
    trust = panel.trust if panel else np.full(len(whole.split.votes.names), alpha)
    return np.nan_to_num(np.append(trust, alpha), nan=alpha) / np.sqrt(alpha)


@dataclass(frozen=True, eq=False)
class Evidence:
    aggregate: str
    panel: AnnotatorReport | None
    given: np.ndarray
    predicted: np.ndarray | None
    truth: np.ndarray
    """Items x heads x classes: the weight of each class as the true one."""
    contested: np.ndarray
    """For each item, whether people disagree."""
    is_crowd: bool
    least_wrong: int
    """A cautious count of the wrong labels."""
    unlearnt: np.ndarray


def weigh(whole: AuditedSet, aggregate: str | None, predict: Predict | None, is_linear: bool = False) -> Evidence:
    """`is_linear` says that `predict` is the audit's own pair of linear models, whose mistakes have a known shape."""
    split, schema, votes = whole.split, whole.info.schema, np.bincount(whole.split.votes.item)
    panel = panel_of(split, schema) if votes.max() > 1 and not aggregation.needs_annotators(split) else None
    aggregate = _checked(whole, aggregate, panel, predict is not None)
    # An edited sheet's shares follow the edit, but the label to judge is the first one.
    soft = np.where(whole.corrected[:, None, None], schema.one_hot(whole.original), split.soft)
    shares = targets = _trusted_shares(split := replace(split, soft=soft), panel)
    if whole.drawn.any():  # or else the sample is drawn anew, and must come out as it did before the review
        targets = np.where(whole.is_checked[:, None, None], schema.one_hot(whole.checked), shares)
    probabilities = predict(targets) if predict else None
    logits = None if probabilities is None else suspicion.fitted_logits(np.log(probabilities.clip(1e-6)), targets)
    given = np.where(whole.stated[:, None], whole.original, _consensus(split, aggregate, panel, probabilities))
    heads, own = range(given.shape[1]), schema.one_hot(given)
    text = None if logits is None else np.exp(logits).clip(1e-12)

    is_crowd = bool(votes.max() > 1 and (has_several_votes(split) or (votes > 1).sum() >= LEAST_COMPARED))
    if is_crowd or text is None:
        truth = suspicion.from_a_crowd(split, skill := _skill(whole, panel), schema, logits)
        truth = truth if text is None else truth + TEXT_WEIGHT * (text - truth)
        # People who erred independently would leave the fewest wrong labels. Only compared votes show how many.
        apiece = 1 - (suspicion.from_a_crowd(split, skill, schema, logits, (0,)) * own).sum(-1)
        expected = apiece[votes > 1].max(1).sum() if (votes > 1).sum() >= LEAST_COMPARED else 0
        least = expected / 2 - 2 * np.sqrt(expected)
    else:
        truth = np.stack([suspicion.from_one_label(soft[:, at], votes, given[:, at], text[:, at]) for at in heads], 1)
        strays = (suspicion.stray_share(given[:, at], text[:, at]) for at in heads)
        least = len(split) * max(strays) if is_linear and schema.kind != "ordinal" else 0
    apart = _groups_differ(split, panel)
    truth[apart] = (truth[apart] + own[apart]) / 2  # neither of two perspectives is called wrong
    dissent = (shares * suspicion.gravity(schema)[shares.argmax(-1)]).sum(-1)
    learnt = np.ones(schema.shape, bool)
    if text is not None:
        learnt = np.array([suspicion.anchored(soft[:, at], text[:, at])[1] for at in heads])
    return Evidence(
        aggregate=aggregate,
        panel=panel,
        given=given,
        predicted=None if probabilities is None else probabilities.argmax(-1),
        truth=truth,
        contested=(apart | (dissent >= DISSENT)).any(1),
        is_crowd=is_crowd,
        least_wrong=int(max(least, 0)),
        unlearnt=~learnt,
    )
