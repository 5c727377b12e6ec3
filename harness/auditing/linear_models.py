"""Two ridge regressions, on a text's embedding and on its spelling. Neither sees the item that it predicts."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import normalize

from harness.auditing.suspicion import fitted_logits
from harness.data.items import Items

PENALTIES = 2.0 ** np.arange(-3, 11)
SPELLING_PENALTY, SPELLING_WEIGHT = 2.0, 0.3
"""The weight is fixed: labels from keyword rules would give it all to the spelling, which repeats their mistakes."""
FOLDS, MOST_LETTERS = 5, 2000
WORD = r"[^\s!-/:-@\[-`{-~]+|\S"
"""All between spaces and ASCII punctuation. `\\w` would cut words at tone marks and vowel signs."""


def _by_embedding(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Exact leave-one-out predictions, for which one eigendecomposition serves every penalty."""
    features = normalize((features - features.mean(0)) / features.std(0).clip(1e-12))
    variances, axes = np.linalg.eigh(features.T @ features)
    rotated = features @ axes
    squares, products = rotated**2, rotated.T @ targets

    def left_out(penalty: float) -> np.ndarray:
        shrink = (1 / (variances + penalty)).astype(np.float32)[:, None]
        leverage = squares @ shrink
        return (rotated @ (shrink * products) - leverage * targets) / (1 - leverage)

    # Twice the penalty that predicts the labels best, since their mistakes are not worth learning.
    return left_out(2 * min(PENALTIES, key=lambda penalty: ((left_out(penalty) - targets) ** 2).sum()))


def _by_spelling(items: Items, targets: np.ndarray) -> np.ndarray:
    """Cross-validated predictions from character n-grams. Texts x n-grams is kept as two far sparser factors."""
    pairs = zip(items.texts, items.second or [""] * len(items), strict=True)
    vocabulary = TfidfVectorizer(token_pattern=WORD, sublinear_tf=True, dtype=np.float32)
    words = vocabulary.fit_transform(f"{text[:MOST_LETTERS]} {second[:MOST_LETTERS]}" for text, second in pairs)
    hashing = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), alternate_sign=False, dtype=np.float32)
    grams = hashing.transform(vocabulary.get_feature_names_out())
    grams = TfidfTransformer().fit_transform(grams[:, np.unique(grams.indices)])

    def kernel(weights: np.ndarray) -> np.ndarray:
        return words @ (grams @ (grams.T @ (words.T @ weights.reshape(targets.shape))))

    def learnt_from(seen: np.ndarray) -> np.ndarray:
        def system(weights: np.ndarray) -> np.ndarray:
            return (seen * kernel(weights)).ravel() + SPELLING_PENALTY * weights

        operator = LinearOperator((targets.size, targets.size), system, dtype=np.float32)
        return kernel(cg(operator, (seen * targets).ravel(), rtol=0.02)[0])

    fold = np.arange(len(targets))[:, None] % FOLDS
    return np.sum([learnt_from(fold != number) * (fold == number) for number in range(FOLDS)], 0)


def cross_validated(features: np.ndarray, items: Items | None, targets: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Probabilities like `targets`, items x heads x classes. Items with one key are merged, so none sees its copy."""
    _, first, group, sizes = np.unique(keys, True, True, True)
    merge = sparse.csr_array((1 / sizes[group], (group, np.arange(len(keys)))))
    merged = (merge @ targets.reshape(len(keys), -1)).astype(np.float32)
    merged -= merged.mean(0)

    def logits(scores: np.ndarray) -> np.ndarray:
        return fitted_logits(scores[group].reshape(targets.shape), targets)

    found = logits(_by_embedding(features[first].astype(np.float32), merged))
    if items is not None:
        found += SPELLING_WEIGHT * (logits(_by_spelling(items.take(first), merged)) - found)
    return softmax(found, -1)
