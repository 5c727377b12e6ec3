"""What the votes and the text say of each item's true class, before anyone has checked a label."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, logsumexp, softmax

from harness.data.labels import Schema, Split

ANCHORS = 0.2
"""The share of a class's items, those that a model is surest of, whose labels show how that class gets mislabelled."""
MOST_SKILL = 0.97
HARD_SHARES = (0.4, 0.6, 0.8)
"""A few votes an item cannot show that hard items are rare, so that is never assumed."""
PULLS = (1 / 8, 3 / 8, 5 / 8, 7 / 8)
"""The shares of a hard item's careful readers that its decoy may win over, all equally likely."""
SHARPEN = 1.25
"""A model of votes is too flat for true classes, so its logits are scaled up."""
GRAVITY = (0, 0.15, 0.6, 1)
"""What a label counts for as a mistake, by how many steps it is off."""


def steps(schema: Schema) -> np.ndarray:
    """Classes x classes: how far apart they are. Classes that are not on a scale count as three steps apart."""
    apart = abs(np.subtract.outer(*[np.arange(schema.shape[1])] * 2))
    return apart if schema.kind == "ordinal" and len(apart) > 2 else 3 * apart.clip(max=1)


def gravity(schema: Schema) -> np.ndarray:
    """Classes x classes: how much it counts to give the one for the other."""
    weights = np.take(GRAVITY, steps(schema), mode="clip")
    return weights / weights.max()


def _shares(targets: np.ndarray) -> np.ndarray:
    return (targets.sum(0, dtype=float) + 0.5) / (len(targets) + 0.5 * targets.shape[-1])


def _fitted_head(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    scores, start = scores - scores.mean(0), np.log(_shares(targets))
    scores /= max(scores.std(), 1e-12)

    def logits(values: np.ndarray) -> np.ndarray:
        return log_softmax(values[0] * scores + start + values[1:], 1)

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        excess = np.exp(found := logits(values)) - targets
        slope = np.r_[(excess * scores).sum(), excess.sum(0)] + values
        return (values @ values / 2 - (found * targets).sum()) / len(scores), slope / len(scores)

    bounds = [(0, None), *[(None, None)] * len(start)]
    return logits(minimize(cost, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x)


def fitted_logits(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Log-probabilities, by the scale and offsets that fit `targets`. Scores that know nothing get a scale of 0."""
    return np.stack([_fitted_head(scores[:, at].astype(float), targets[:, at]) for at in range(scores.shape[1])], 1)


def anchored(soft: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one head: the labels' shares among each class's anchors, and whether its own is above chance there."""
    base = _shares(soft)
    sizes = np.maximum(ANCHORS * soft.sum(0), np.clip(soft.sum(0), 1, 20)).astype(int)
    counts = np.array([soft[np.argsort(-probabilities[:, at])[:size]].sum(0) for at, size in enumerate(sizes)])
    learnt = counts.diagonal() / sizes > base + 2.5 * np.sqrt(base * (1 - base) / sizes)
    return (counts + 5 * base) / (sizes[:, None] + 5), learnt


def from_one_label(soft: np.ndarray, votes: np.ndarray, labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Items x classes, for one head: a weight for each class, where annotators cannot be compared. It is no chance.

    The odds against a label are the model's own, raised if that label often strays into other classes' anchors.
    """
    rows, classes, base = np.arange(len(labels)), soft.shape[1], _shares(soft)
    given, learnt = anchored(soft, probabilities)
    strays = (base @ given - base * given.diagonal()) / (1 - base)
    skill, offsets = base @ (given.diagonal() - strays), np.log(strays + 0.03 / (classes - 1))
    own, counts = probabilities[rows, labels], soft * votes[:, None]
    others = probabilities * (1 + counts)
    others[rows, labels] = 0
    odds = np.log(others.sum(1) / own / counts[rows, labels].clip(0.2)) + skill * (offsets - base @ offsets)[labels]
    # The odds are even at a probability just under a guess's, and higher the better the model is.
    odds += logit(np.clip(0.9 / classes + (own.mean() - base @ base) / 2, 0.5 / classes, 0.46))
    odds = np.minimum(odds, 2 * np.log(1.5 * base[labels] / own))  # a rare label is not suspect for being rare
    doubt = expit(odds) * (1 if learnt.any() else 0.5)
    found = others * (doubt / others.sum(1))[:, None]
    found[rows, labels] = 1 - doubt
    return found


def _vote_evidence(split: Split, skill: np.ndarray, schema: Schema, hard: float, looks: np.ndarray) -> np.ndarray:
    """Items x heads x classes: the log-likelihood of an item's votes if that class is the true one.

    A vote is careful with its annotator's skill, and otherwise drawn from all votes. Careful votes give the true
    class, but a share `hard` of the items also have a decoy, which wins over some of them. So people err together.
    The decoy is drawn from what the item `looks` like, items x heads x classes, and may be the true class itself.
    """
    votes, (items, heads, classes), base = split.votes, split.soft.shape, _shares(split.soft)
    # Two careful votes on a hard item part a third of the time, so the same kappa takes more skill.
    skill = (skill / np.sqrt(1 - hard / 3)).clip(0, MOST_SKILL)[votes.annotator]
    found, others = np.empty(split.soft.shape), 1 - np.eye(classes)
    near = 4.0 ** -np.maximum(steps(schema), steps(schema)[0, 1])  # on a scale, decoys lie near the true class
    for head in range(heads):
        label = votes.label[:, head]
        cells, odds = votes.item.astype(np.int64) * classes + label, skill / (1 - skill) / base[head, label]
        support = {
            part: np.bincount(cells, np.log1p(part * odds), items * classes).reshape(items, classes)
            for part in (1, *PULLS)
        }
        rate = hard / (looks[:, head] @ near)
        total = support[1] + np.log1p(-rate * (looks[:, head] @ (near * others)))
        for pull in PULLS if hard else ():
            top = support[pull].max(1, keepdims=True)
            lured = rate / len(PULLS) * ((np.exp(support[pull] - top) * looks[:, head]) @ (near * others))
            total = np.logaddexp(total, support[1 - pull] + np.log(lured.clip(1e-300)) + top)
        found[:, head] = total + np.bincount(votes.item, np.log1p(-skill))[:, None]
    return found


def from_a_crowd(
    split: Split, skill: np.ndarray, schema: Schema, logits: np.ndarray | None, hard: tuple[float, ...] = HARD_SHARES
) -> np.ndarray:
    """Items x heads x classes: the posterior of the true class, under the likeliest of the shares of hard items.

    `skill` ends with that of anonymous votes, which are numbered -1.
    """
    base = np.log(_shares(split.soft))
    prior = base if logits is None else log_softmax(base + SHARPEN * (logits - base), -1)
    looks = np.exp(np.broadcast_to(base, split.soft.shape) if logits is None else logits)
    joints = (prior + _vote_evidence(split, skill, schema, share, looks) for share in hard)
    return softmax(max(joints, key=lambda joint: logsumexp(joint, -1).sum()), -1)


def stray_share(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """For one head: a cautious share of labels that are wrong however clear the text.

    A linear model's own mistakes die away as it gets surer. Disagreement that levels off instead is the labels'.
    """
    floors, predicted, total = np.arange(0, 0.4, 0.01), probabilities.argmax(1), 0.0
    floor, level, slope = np.ix_(floors, np.linspace(-7, 1, 65), np.linspace(0, 6, 49))
    for at in np.flatnonzero(np.bincount(predicted) >= 400):
        sureness = logit(probabilities[predicted == at, at].clip(1e-9, 1 - 1e-9))
        differs, likelihood = labels[predicted == at] != at, np.zeros(())
        sureness = (sureness - sureness.mean()) / max(sureness.std(), 1e-9)
        bins = np.array_split(np.argsort(sureness), 25)
        for rows in bins:
            chance = (floor + (1 - floor) * expit(level - slope * sureness[rows].mean())).clip(1e-9, 1 - 1e-9)
            likelihood = likelihood + differs[rows].sum() * logit(chance) + len(rows) * np.log1p(-chance)
        least = floors[np.argmax(likelihood.max((1, 2)) > likelihood.max() - 3)]  # a profile interval's lower end
        if differs[np.concatenate(bins[-5:])].mean() < 0.4:  # or else the class is vague, whatever the text
            total += len(sureness) * max(least - 0.04, 0) / 2
    return total / len(labels)
