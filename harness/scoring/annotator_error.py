"""LeWiDi 2025's perspectivist task: predicting what each annotator said."""

from weakref import WeakKeyDictionary

import numpy as np

from harness.data.items import Items
from harness.data.labels import Prediction, Schema, Split

_pairs: WeakKeyDictionary[Split, np.ndarray] = WeakKeyDictionary()


def annotator_labels(prediction: Prediction, items: Items, schema: Schema) -> np.ndarray:
    """Pairs x heads: the prediction's own, or else the default for a system that does not tell annotators apart.

    The default gives all of an item's annotators the label with the least expected error: the most probable class,
    or on an ordinal scale the median.
    """
    if prediction.annotator_labels is not None:
        return prediction.annotator_labels
    probabilities = prediction.probabilities
    if schema.kind == "ordinal":
        labels = (probabilities.cumsum(-1) >= probabilities.sum(-1, keepdims=True) / 2).argmax(-1)
    else:
        labels = probabilities.argmax(-1)
    return np.repeat(labels, [len(names) for names in items.annotators or []], axis=0)


def _pair_of_each_vote(gold: Split) -> np.ndarray:
    """Where each vote stands among the items' listed annotators; -1 for one who was injected."""
    if gold not in _pairs:
        listed = ((item, name) for item, names in enumerate(gold.items.annotators or []) for name in names)
        position = {pair: at for at, pair in enumerate(listed)}
        votes = zip(gold.votes.item.tolist(), gold.votes.annotator.tolist(), strict=True)
        _pairs[gold] = np.array([position.get((item, gold.votes.names[who]), -1) for item, who in votes])
    return _pairs[gold]


def annotator_error(prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
    """Each item's share of wrong annotator labels; on a scale, its mean distance over the number of classes."""
    pairs = _pair_of_each_vote(gold)
    item, given = gold.votes.item[pairs >= 0], gold.votes.label[pairs >= 0]
    gap = np.abs(annotator_labels(prediction, gold.items, schema)[pairs[pairs >= 0]].astype(int) - given)
    error = gap / len(schema.classes) if schema.kind == "ordinal" else gap > 0
    return np.bincount(item, error.mean(-1), len(gold)) / np.bincount(item, minlength=len(gold))
