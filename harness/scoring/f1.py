"""F1 and its kin, as scikit-learn defines them, from counts of shape ... x heads x classes."""

import numpy as np

from harness.data.labels import Schema

LABEL_AXES = (-2, -1)


def item_counts(predicted: np.ndarray, gold: np.ndarray, schema: Schema) -> np.ndarray:
    """(hit, predicted, gold) x items x heads x classes, as booleans."""
    classes = np.arange(schema.shape[1])
    said, given = predicted[..., None] == classes, gold[..., None] == classes
    return np.stack([said & given, said, given])


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.maximum(bottom, 1)


def _scored(schema: Schema) -> np.ndarray:
    """Which classes F1 counts: all of them, or each label's positive class."""
    return np.array([0, 1]) if schema.kind == "multi" else np.ones(schema.shape[1], int)


def _weighted(values: np.ndarray, weights: np.ndarray, axis: int | tuple[int, int]) -> np.ndarray:
    return _ratio((values * weights).sum(axis), weights.sum(axis))


def micro(hits: np.ndarray, said: np.ndarray, given: np.ndarray, schema: Schema) -> np.ndarray:
    return _weighted(_ratio(2 * hits, said + given), (said + given) * _scored(schema), LABEL_AXES)


def by_support(hits: np.ndarray, said: np.ndarray, given: np.ndarray, schema: Schema) -> np.ndarray:
    return _weighted(_ratio(2 * hits, said + given), given * _scored(schema), LABEL_AXES)


def over_classes(hits: np.ndarray, said: np.ndarray, given: np.ndarray, schema: Schema) -> np.ndarray:
    """The mean over the classes that were predicted or given, then over heads."""
    return _weighted(_ratio(2 * hits, said + given), said + given > 0, -1).mean(-1)


def macro(hits: np.ndarray, said: np.ndarray, given: np.ndarray, schema: Schema) -> np.ndarray:
    if schema.kind == "multi":
        return _ratio(2 * hits, said + given)[..., 1].mean(-1)
    return over_classes(hits, said, given, schema)


def balanced_accuracy(hits: np.ndarray, said: np.ndarray, given: np.ndarray, schema: Schema) -> np.ndarray:
    return _weighted(_ratio(hits, given), given > 0, -1).mean(-1)
