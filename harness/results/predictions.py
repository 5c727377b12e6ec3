"""Predictions by item id and seed: checking them, and lining them up with a split."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from harness.data.items import Items
from harness.data.labels import Prediction, Schema
from harness.errors import Faults, HarnessError

MAX_SEEDS = 1000


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each seed's prediction for one split of one set."""

    ids: list[str]
    seeds: dict[int, Prediction]
    pairs: np.ndarray | None = None
    """How many rows of `annotator_labels` each item has."""

    @classmethod
    def of(cls, items: Items, seeds: Mapping[int, Prediction]) -> Predictions:
        """Predictions that are in the order of `items`."""
        return cls(items.ids, dict(seeds), pair_counts(items))

    def aligned(self, items: Items, schema: Schema, where: str) -> Predictions:
        """The same predictions, checked, in the order of `items`."""
        faults = Faults()
        with faults.noted():
            order = positions(self.ids, items.ids, where)
        for one in self.seeds.values() if faults else ():
            _check_probabilities(one.probabilities, self.ids, where, faults)
        faults.refuse()
        pair_order = None
        if any(prediction.annotator_labels is not None for prediction in self.seeds.values()):
            assert self.pairs is not None
            pairs, expected = self.pairs[order], pair_counts(items)
            if expected is None:
                raise HarnessError(f"{where}: this task names no annotators. Leave out the labels for them.")
            refuse(pairs != expected, items.ids, where, "there is not one label for each of the item's annotators")
            starts = (np.cumsum(self.pairs) - self.pairs)[order]
            pair_order = np.repeat(starts - (np.cumsum(pairs) - pairs), pairs) + np.arange(pairs.sum())
        seeds = {
            seed: Prediction(
                one.probabilities[order],
                None if one.labels is None else one.labels[order],
                None if one.annotator_labels is None else one.annotator_labels[pair_order],
            )
            for seed, one in self.seeds.items()
        }
        for prediction in seeds.values():
            check_prediction(prediction, items, schema, where)
        return Predictions.of(items, seeds)


@lru_cache(maxsize=16)
def pair_counts(items: Items) -> np.ndarray | None:
    return None if items.annotators is None else np.fromiter(map(len, items.annotators), np.int64, len(items))


def some(names: Iterable[object]) -> str:
    """The first few of a list, for a message."""
    listed = [repr(name)[:60] for name in names]
    return ", ".join(listed[:5]) + (f" and {len(listed) - 5} more" if len(listed) > 5 else "")


def refuse(bad: np.ndarray, ids: Sequence[str], where: str, problem: str) -> None:
    """Raise if any item has the problem, naming the items."""
    rows = np.flatnonzero(bad.any(axis=tuple(range(1, bad.ndim)))).tolist()
    if rows:
        raise HarnessError(f"{where}: {problem}. Correct the rows with id {some(ids[row] for row in rows)}.")


def positions(given: Sequence[str], expected: Sequence[str], where: str) -> np.ndarray:
    """Where each expected id stands among the given ones, which must be the same ids, once each."""
    if given == expected:
        return np.arange(len(given))
    place, known = {name: row for row, name in enumerate(given)}, set(expected)
    problems = {
        "repeated ids": [name for name, count in Counter(given).items() if count > 1],
        "unknown ids": [name for name in place if name not in known],
        "missing ids": [name for name in expected if name not in place],
    }
    if any(problems.values()):
        found = "; ".join(f"{kind} {some(names)}" for kind, names in problems.items() if names)
        raise HarnessError(
            f"{where}: {found}. It has {len(given)} rows; give one for each of the split's {len(expected)} items."
        )
    return np.array([place[name] for name in expected], np.int64)


def rounding(classes: int) -> float:
    """How far from 1 a row may sum: as far as rounding each probability to two places can take it, up to .02."""
    return min(0.005 * classes, 0.02) + 1e-6


def _check_probabilities(probabilities: np.ndarray, ids: Sequence[str], where: str, faults: Faults) -> None:
    finite = np.isfinite(probabilities)
    sums = np.where(finite, probabilities, np.nan).sum(-1, dtype=np.float64)
    problems = {
        "a probability is NaN or infinite": ~finite,
        "a probability lies outside 0 to 1": finite & ((probabilities < 0) | (probabilities > 1 + 1e-6)),
        "the probabilities do not sum to 1": abs(sums - 1) > rounding(probabilities.shape[-1]),
    }
    for problem, bad in problems.items():
        with faults.noted():
            refuse(bad, ids, where, problem)


def check_prediction(prediction: Prediction, items: Items, schema: Schema, where: str) -> None:
    """Refuse a prediction that has the wrong shape, is no distribution, or names classes that do not exist."""
    heads, classes = schema.shape
    probabilities = prediction.probabilities
    _check_array(probabilities, "fiub", (len(items), heads, classes), "probabilities (items x heads x classes)", where)
    _check_probabilities(probabilities, items.ids, where, faults := Faults())
    faults.refuse()
    if (labels := prediction.labels) is not None:
        _check_array(labels, "iub", (len(items), heads), "hard labels (items x heads, class numbers)", where)
        refuse((labels < 0) | (labels >= classes), items.ids, where, "the hard label is not one of the classes")
    if (labels := prediction.annotator_labels) is not None:
        pairs = pair_counts(items)
        if pairs is None:
            raise HarnessError(f"{where}: this task names no annotators. Leave out the labels for them.")
        _check_array(labels, "iub", (int(pairs.sum()), heads), "annotator labels (pairs x heads, class numbers)", where)
        unknown = np.bincount(np.repeat(np.arange(len(items)), pairs), ((labels < 0) | (labels >= classes)).any(1))
        refuse(unknown > 0, items.ids, where, "an annotator's label is not one of the classes")


def _check_array(array: object, kinds: str, shape: tuple[int, ...], what: str, where: str) -> None:
    if not isinstance(array, np.ndarray):
        raise HarnessError(f"{where}: the {what} must be a NumPy array, not a {type(array).__name__}.")
    if array.shape != shape or array.dtype.kind not in kinds:
        raise HarnessError(
            f"{where}: the {what} must have shape {shape}; they are {array.dtype} of shape {array.shape}."
        )
