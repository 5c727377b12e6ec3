"""An audit's conclusions: each item's consensus, how suspect it is, and a verdict."""

from dataclasses import dataclass

import numpy as np

from harness.auditing import checked_sample, suspicion
from harness.auditing.annotators import AnnotatorReport
from harness.auditing.audited_set import AuditedSet
from harness.auditing.checked_sample import WrongLabels
from harness.auditing.evidence import Evidence, Predict, weigh
from harness.crowd.agreement import krippendorff_alpha
from harness.data.content import UNKNOWN
from harness.data.splitting import strata, text_keys
from harness.data.table.audit_sheet import CONFIRMED

GOLD_DIFFERS, WRONG, NEAR = "gold differs", "probably wrong", "one step off"
DISAGREE, DOUBTED, CORRECTED = "people disagree", "model disagrees", "corrected"
VERDICTS = {
    verdict: verdict.replace(" ", "_") or "no_verdict"
    for verdict in (GOLD_DIFFERS, WRONG, NEAR, DISAGREE, DOUBTED, CORRECTED, CONFIRMED, "")
}
"""With each one's key in the summary."""
NEEDS_VOTE = 0.4
"""The need above which another vote is worth asking for."""


@dataclass(frozen=True, eq=False)
class Judgement:
    aggregate: str
    alpha: float | None
    panel: AnnotatorReport | None
    """None without named annotators who share items."""
    given: np.ndarray
    """Items x heads: the consensus or the stated label, before any review."""
    labels: np.ndarray
    """The same, with the checked labels."""
    suggested: np.ndarray
    predicted: np.ndarray | None
    """Items x heads: what the text alone suggests."""
    suspicion: np.ndarray
    """For each item, a score from 0 to 1. It is the chance that the label is wrong only if `is_calibrated`."""
    verdict: np.ndarray
    conflict: np.ndarray
    """For each item, a number that it shares with identical texts if their labels differ, or else 0."""
    sample: np.ndarray
    """For each item, its place from 1 among those to check, or 0."""
    vote_need: np.ndarray | None
    """For each item of a crowd, from 0 to 1: how much another vote would tell."""
    wrong: WrongLabels
    far_wrong: WrongLabels | None
    """On a scale, once calibrated: the labels that are two or more steps off."""
    noise: np.ndarray | None
    """Once calibrated, heads x true classes x given classes."""
    unlearnt: np.ndarray
    """Heads x classes that the model finds no better than chance."""

    @property
    def is_calibrated(self) -> bool:
        return self.wrong.estimate is not None


def _conflicts(whole: AuditedSet, labels: np.ndarray) -> np.ndarray:
    _, first, text = np.unique(text_keys(whole.split.items), return_index=True, return_inverse=True)
    differs = (labels != labels[first][text]).any(1) & np.array([bool(each) for each in whole.split.items.texts])
    conflicting = np.unique(text[differs])
    return np.where(np.isin(text, conflicting), np.searchsorted(conflicting, text) + 1, 0)


def conclude(whole: AuditedSet, evidence: Evidence) -> Judgement:
    """Bring in the checked and gold labels. Every verdict and suggestion then follows from the suspicion."""
    schema, given, truth = whole.info.schema, evidence.given, evidence.truth
    labels, actual = (np.where(whole.is_checked[:, None], whole.checked, each) for each in (given, whole.truth))
    known, steps, classes = actual[:, 0] != UNKNOWN, suspicion.steps(schema), strata(given)
    off = steps[given, actual].max(1) * known
    doubt = (truth * suspicion.gravity(schema)[given]).sum(-1).max(1)

    sample = whole.drawn if whole.drawn.any() else checked_sample.draw(doubt, given)
    basis, rows = checked_sample.representative(sample, known, whole.truth[:, 0] != UNKNOWN, doubt, classes)
    found = int((off > 0).sum())
    wrong = WrongLabels(basis, 0, found, max(found, min(evidence.least_wrong, found + int((~known).sum()))))
    far_wrong = noise = None
    if len(rows):
        own, right, seen = schema.one_hot(given), schema.one_hot(actual), rows[known[rows]]
        doubt = checked_sample.calibrated(doubt, classes, seen, off > 0)
        wrong, far = (checked_sample.count_wrong(basis, rows, known, off > least, doubt) for least in (0, 1))
        far_wrong = far if (steps == 1).any() else None
        truth = checked_sample.recalibrated(truth, own, right, seen, doubt)
        noise = np.einsum("nht,nhg->htg", np.where(known[:, None, None], right, truth), own, optimize=True)
        noise /= noise.sum(-1, keepdims=True).clip(1e-12)

    against = truth * (steps[given] > 0)
    by_head = against.sum(-1)
    rival = np.where((by_head > 0.5) | (by_head == by_head.max(1, keepdims=True)), against.argmax(-1), given)
    doubt = np.where(known, (actual != labels).any(1), doubt).round(6)
    predicted = given if evidence.predicted is None or evidence.is_crowd else evidence.predicted
    cases = [
        (CORRECTED, (labels != given).any(1), labels),
        (CONFIRMED, known & (doubt == 0), labels),
        (GOLD_DIFFERS, known, actual),
        (WRONG, (doubt > 0.5) & (steps[given, rival].max(1) > 1), rival),
        (NEAR, doubt > 0.5, rival),
        (DISAGREE, evidence.contested, labels),
        (DOUBTED, steps[given, predicted].max(1) > 1, predicted),
    ]
    # Doubt that is left after many votes is the item's own, and one more will not lift it.
    need = 2 * (1 - (evidence.truth**2).sum(-1)).max(1) / np.sqrt(np.bincount(whole.split.votes.item)) * ~known
    return Judgement(
        aggregate=evidence.aggregate,
        alpha=krippendorff_alpha(whole.split.votes, schema),
        panel=evidence.panel,
        given=given,
        labels=labels,
        suggested=np.select([where[:, None] for _, where, _ in cases], [label for *_, label in cases], labels),
        predicted=evidence.predicted,
        suspicion=doubt,
        verdict=np.select([where for _, where, _ in cases], [verdict for verdict, *_ in cases], ""),
        conflict=_conflicts(whole, labels),
        sample=sample,
        vote_need=need.clip(max=1).round(4) if evidence.is_crowd else None,
        wrong=wrong,
        far_wrong=far_wrong,
        noise=noise,
        unlearnt=evidence.unlearnt,
    )


def judge(whole: AuditedSet, aggregate: str | None, predict: Predict | None, is_linear: bool = False) -> Judgement:
    """`aggregate` is one of AGGREGATES, by default TMV where it applies. Without `predict`, votes alone decide."""
    return conclude(whole, weigh(whole, aggregate, predict, is_linear))
