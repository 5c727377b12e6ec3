"""A linear model on hashed words, for the few places where the protocol itself needs predictions."""

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.naive_bayes import MultinomialNB

from harness.data.labels import Split
from harness.data.splitting import CHUNK, text_keys

FOLDS = 5
MOST_FITTED = 50_000
_words = HashingVectorizer(
    n_features=2**17, alternate_sign=False, norm=None, token_pattern=r"\w+|[^\w\s]", dtype=np.float32
)


def out_of_fold(split: Split) -> np.ndarray:
    """Items x heads x classes: naive Bayes probabilities from a model that did not see the item's text."""
    keys = text_keys(split.items)
    folds, fitted = keys % FOLDS, np.sort(np.argsort(keys, kind="stable")[:MOST_FITTED])
    classes = split.soft.shape[-1]
    counts = _words.transform(split.items.take(fitted).texts)
    weights = TfidfTransformer(sublinear_tf=True).fit(counts)
    features = weights.transform(counts)
    probabilities = np.full(split.soft.shape, 1 / classes, np.float32)
    for fold in np.unique(folds):
        others = folds[fitted] != fold
        if not others.any():
            continue
        models = [
            MultinomialNB(alpha=0.1, fit_prior=False).partial_fit(features[others], labels, np.arange(classes))
            for labels in split.labels[fitted[others]].T
        ]
        for rows in np.array_split(np.flatnonzero(folds == fold), 1 + len(split) // (FOLDS * CHUNK)):
            unseen = weights.transform(_words.transform(split.items.take(rows).texts))
            probabilities[rows] = np.stack([model.predict_proba(unseen) for model in models], axis=1)
    return probabilities
