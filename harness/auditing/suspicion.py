"""The probability of each true label, by Bayes' rule: what the text suggests, times how likely the votes would be."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from harness.data.labels import Split

ANCHORS = 0.2
"""The share of a class's items, those that a model is surest of, whose labels show how that class gets mislabelled."""
USUALLY_RIGHT = 0.9
"""What is assumed of a label where the data say nothing."""
MOST_SKILL = 0.95


def crowd_evidence(split: Split, trust: np.ndarray, alpha: float) -> np.ndarray:
    """Items x heads x classes: the log-likelihood of an item's votes if that class is the true one.

    A vote is informed with its annotator's skill, and otherwise drawn from all votes. Two annotators' kappa is then
    the product of their skills, so skill is trust over the root of the crowd's alpha.
    """
    votes, (items, _, classes) = split.votes, split.soft.shape
    alpha = max(alpha, 0.01)
    # An anonymous vote, numbered -1, picks the last entry.
    skill = (np.nan_to_num(np.append(trust, alpha), nan=alpha) / np.sqrt(alpha)).clip(0, MOST_SKILL)
    odds = (skill / (1 - skill))[votes.annotator]
    shares = split.soft.mean(0).clip(1e-4)
    cells = votes.item.astype(np.int64) * classes
    heads = [
        np.bincount(cells + label, np.log1p(odds / share[label]), items * classes).reshape(items, classes)
        for label, share in zip(votes.label.T, shares, strict=True)
    ]
    return np.stack(heads, 1)


def anchored_noise(soft: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one head: the chance of each given label by true class, and whether the model has learnt each class.

    The items that a model is surest of are taken to be of that class. Where most of those have other labels, or
    hardly more have this one than anywhere else, the model is at fault and not the labels.
    """
    classes, sizes = soft.shape[1], soft.sum(0)
    assumed = np.where(np.eye(classes), USUALLY_RIGHT, (1 - USUALLY_RIGHT) / (classes - 1))
    noise, learnt = assumed.copy(), np.zeros(classes, bool)
    for at, size in enumerate(sizes):
        anchors = np.argsort(-probabilities[:, at], kind="stable")[: int(max(ANCHORS * size, min(size, 20), 1))]
        counts, base = soft[anchors].sum(0), size / len(soft)
        learnt[at] = counts[at] / len(anchors) > max(0.5, base + 2.5 * np.sqrt(base * (1 - base) / len(anchors)))
        if learnt[at]:
            noise[at] = (counts + 2 * assumed[at]) / (len(anchors) + 2)
    return noise, learnt


def label_evidence(split: Split, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `crowd_evidence`, where annotators cannot be compared; and heads x classes, which classes were learnt."""
    heads = [anchored_noise(split.soft[:, at], probabilities[:, at]) for at in range(split.soft.shape[1])]
    noise, learnt = (np.stack(part) for part in zip(*heads, strict=True))
    counts = split.soft * np.bincount(split.votes.item)[:, None, None]
    return np.einsum("nhg,htg->nht", counts, np.log(noise)), learnt


def _posterior(evidence: np.ndarray, logits: np.ndarray, sharpest: float) -> np.ndarray:
    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        prior = log_softmax(values[0] * logits + values[1:], 1)
        likelihood = logsumexp(prior + evidence, 1, keepdims=True)
        excess = np.exp(prior) - np.exp(prior + evidence - likelihood)
        slope = np.r_[(excess * logits).sum(), excess.sum(0) + values[1:]]
        return (values[1:] @ values[1:] / 2 - likelihood.sum()) / len(logits), slope / len(logits)

    classes = logits.shape[1]
    bounds = [(0, sharpest), *[(None, None)] * classes]
    best = minimize(cost, np.eye(classes + 1)[0], jac=True, method="L-BFGS-B", bounds=bounds).x
    return softmax(best[0] * logits + best[1:] + evidence, 1)


def posterior(evidence: np.ndarray, probabilities: np.ndarray | None, sharpest: float) -> np.ndarray:
    """Items x heads x classes. A model of noisy labels is too flat for true ones, so its logits first get the scale
    (up to `sharpest`) and offsets that make the votes likeliest. A model that knows nothing gets a scale near 0.
    """
    logits = np.zeros_like(evidence) if probabilities is None else np.log(probabilities.astype(float).clip(1e-9))
    return np.stack([_posterior(evidence[:, at], logits[:, at], sharpest) for at in range(evidence.shape[1])], 1)


def noise_matrix(split: Split, truth: np.ndarray) -> np.ndarray:
    """Heads x true classes x given classes: the share of the votes, given each item's `posterior`."""
    weights = truth * np.bincount(split.votes.item)[:, None, None]
    joint = np.einsum("nht,nhg->htg", weights, split.soft, optimize=True)
    return joint / joint.sum(-1, keepdims=True).clip(1e-12)
