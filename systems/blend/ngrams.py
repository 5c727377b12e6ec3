"""A linear model over character n-grams. It knows the slurs, tags and spellings that an encoder splits into pieces."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from harness import Items, Lab

BUCKETS = 2**17
MOST_ITEMS, MOST_CHARACTERS = 50_000, 1000
RIDGES = (0.3, 1.0, 3.0, 10.0)
FLOOR = 0.25
"""No class is given less than this part of its prior: a linear model's output can be negative."""


@dataclass(frozen=True)
class NGrams:
    idf: np.ndarray
    slopes: np.ndarray
    """Buckets x outputs, with an output for each class of each head."""
    intercept: np.ndarray
    prior: np.ndarray
    """Heads x classes."""

    def probabilities(self, items: Items) -> np.ndarray:
        starts = range(0, len(items), 5000)
        return np.concatenate([self.of(weighted(counts(items.take(slice(at, at + 5000))), self.idf)) for at in starts])

    def of(self, features: csr_matrix) -> np.ndarray:
        shares = (features @ self.slopes + self.intercept).reshape(-1, *self.prior.shape)
        shares = np.maximum(shares, FLOOR * self.prior)
        return shares / shares.sum(-1, keepdims=True)


def counts(items: Items) -> csr_matrix:
    """Items x buckets: 1 plus the logarithm of each n-gram's count."""
    hasher = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), n_features=BUCKETS, alternate_sign=False, norm=None, dtype=np.float32
    )
    found = hasher.transform(text[:MOST_CHARACTERS] for text in items.texts)
    found.data = 1 + np.log(found.data)
    return found


def weighted(found: csr_matrix, idf: np.ndarray) -> csr_matrix:
    return normalize(csr_matrix((found.data * idf[found.indices], found.indices, found.indptr), found.shape))


def fit_ngrams(lab: Lab) -> dict[str, np.ndarray]:
    """Ridge regression from TF-IDF to the soft labels, with the penalty that gives the least squared error on dev."""
    train, dev = lab.data.train, lab.data.dev
    train = train.take(np.sort(lab.rng.permutation(len(train))[:MOST_ITEMS]))
    found = counts(train.items)
    texts = np.bincount(found.indices, minlength=BUCKETS)
    idf = np.where(texts > 1, 1 + np.log((1 + len(train)) / (1 + texts)), 0).astype(np.float32)
    features, on_dev = weighted(found, idf), weighted(counts(dev.items), idf)
    prior = (train.soft.sum(0) + 1 / train.soft.shape[-1]) / (len(train) + 1)

    def fitted(penalty: float) -> NGrams:
        ridge = Ridge(penalty, solver="sparse_cg", tol=1e-3).fit(features, train.soft.reshape(len(train), -1))
        return NGrams(idf, ridge.coef_.T, ridge.intercept_, prior)

    return vars(min(map(fitted, RIDGES), key=lambda model: np.square(model.of(on_dev) - dev.soft).sum()))
