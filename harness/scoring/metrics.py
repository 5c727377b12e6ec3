"""The metrics, in numpy alone. Each is one record in `METRICS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.data.labels import ANONYMOUS, Prediction, Schema, SetInfo, Split
from harness.errors import HarnessError
from harness.names import match
from harness.scoring import f1
from harness.scoring.annotator_error import annotator_error

ECE_BINS = 15


def _soft_ce(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """LeWiDi 2023's formula, with its constants."""
    return -(gold * np.log(np.clip(predicted, 1e-12, 1 - 1e-12) + 1e-9)).sum(-1)


def _wasserstein(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    gap = predicted / predicted.sum(-1, keepdims=True) - gold / gold.sum(-1, keepdims=True)
    return np.abs(gap.cumsum(-1)).sum(-1)


def _ece(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Each item's gap between confidence and gold share, signed as its bin's, so that the mean is the ECE."""
    confidence = predicted.max(-1)
    gap = confidence - np.take_along_axis(gold, predicted.argmax(-1)[..., None], -1)[..., 0]
    bins = np.minimum((confidence * ECE_BINS).astype(int), ECE_BINS - 1)
    return gap * np.sign(np.bincount(bins.ravel(), gap.ravel()))[bins]


def _accuracy(prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
    return (prediction.hard_labels == gold.labels).all(-1).astype(np.float64)


@dataclass(frozen=True)
class Metric:
    """All about one metric."""

    per_item: Callable[[Prediction, Split, Schema], np.ndarray]
    """One value for each item, whose mean is the metric and whose spread gives its standard error."""
    lower_is_better: bool
    kind: str | None = None
    """The one kind of labels that it suits, if not all."""
    needs_annotators: bool = False
    needs_probabilities: bool = True
    """If not, it looks only at hard labels."""
    smooth: bool = False
    """Whether it changes smoothly with the probabilities, so that it can choose trials, epochs and the temperature."""
    whole: Callable[[Prediction, Split, Schema], float] | None = None
    """The metric itself, where that is quicker than the mean of `per_item`."""

    def suits(self, gold: Split, schema: Schema) -> bool:
        named = "annotators" in gold.items.table.column_names and ANONYMOUS not in gold.votes.annotator
        return self.kind in (None, schema.kind) and (named or not self.needs_annotators)


def _distance(
    between: Callable[[np.ndarray, np.ndarray], np.ndarray], kind: str | None = None, smooth: bool = True
) -> Metric:
    """`between` leads from predicted and gold distributions to items x heads."""

    def per_item(prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
        return between(prediction.probabilities.astype(np.float64), gold.soft.astype(np.float64)).mean(-1)

    return Metric(per_item, lower_is_better=True, kind=kind, smooth=smooth)


def _of_counts(formula: Callable[..., np.ndarray], kind: str | None = None) -> Metric:
    """F1 and its kin are no means, so each item gets its jackknife pseudo-value, centred on the metric."""

    def whole(prediction: Prediction, gold: Split, schema: Schema) -> float:
        return float(formula(*f1.item_counts(prediction.hard_labels, gold.labels, schema).sum(1), schema))

    def per_item(prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
        counts = f1.item_counts(prediction.hard_labels, gold.labels, schema)
        total = counts.sum(1, keepdims=True, dtype=np.int32)
        with_all, without = (formula(*part, schema) for part in (total, total - counts))
        return with_all + (len(gold) - 1) * (without.mean() - without)

    return Metric(per_item, lower_is_better=False, kind=kind, needs_probabilities=False, whole=whole)


METRICS = {
    "soft_ce": _distance(_soft_ce),
    "accuracy": Metric(_accuracy, lower_is_better=False, needs_probabilities=False),
    "f1_micro": _of_counts(f1.micro),
    "f1_macro": _of_counts(f1.macro),
    "f1_weighted": _of_counts(f1.by_support),
    "f1_macro_two_class": _of_counts(f1.over_classes, "multi"),
    "balanced_accuracy": _of_counts(f1.balanced_accuracy, "multi"),
    "manhattan": _distance(lambda predicted, gold: np.abs(predicted - gold).sum(-1)),
    "wasserstein": _distance(_wasserstein, "ordinal"),
    "annotator_error": Metric(annotator_error, lower_is_better=True, needs_annotators=True, needs_probabilities=False),
    "brier": _distance(lambda predicted, gold: np.square(predicted - gold).sum(-1)),
    "ece": _distance(_ece, smooth=False),
}


OWN: dict[str, Metric] = {}
"""The user's own metrics that this process was given, each by a name that ends in a hash of its source."""


def metric_named(name: str) -> Metric:
    return OWN.get(name) or METRICS[name]


def applicable(gold: Split, schema: Schema) -> list[str]:
    """The metrics that have a meaning for these labels."""
    return [name for name, metric in METRICS.items() if metric.suits(gold, schema)]


def check_metric(name: str, gold: Split, schema: Schema) -> str:
    """The metric that `name` spells, if it has a meaning for these labels."""
    if name in OWN:
        return name
    if re.fullmatch(r".+-[0-9a-f]{6}", name):
        raise HarnessError(f"{name} is a user's own metric, which runs only when asked. Name its file with --metric.")
    name, known = match(name, METRICS, "metric"), applicable(gold, schema)
    if name not in known:
        needs = f"{kind} labels" if (kind := METRICS[name].kind) else "a named annotator for every vote"
        raise HarnessError(f"The metric {name} needs {needs}. Choose from: {', '.join(known)}.")
    return name


def lower_is_better(name: str) -> bool:
    return metric_named(name).lower_is_better


def per_item(name: str, prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
    return metric_named(name).per_item(prediction, gold, schema)


def measure(name: str, prediction: Prediction, gold: Split, schema: Schema) -> float:
    """One metric."""
    metric = metric_named(name)
    if metric.whole is not None:
        return metric.whole(prediction, gold, schema)
    return float(metric.per_item(prediction, gold, schema).mean())


def loss_of(name: str, prediction: Prediction, gold: Split, schema: Schema) -> float:
    """One metric, signed so that lower is better."""
    value = measure(name, prediction, gold, schema)
    return value if lower_is_better(name) else -value


def score(prediction: Prediction, gold: Split, info: SetInfo) -> dict[str, float]:
    """Every metric that applies, the main one first."""
    names = dict.fromkeys([info.metric, *applicable(gold, info.schema)])
    return {name: measure(name, prediction, gold, info.schema) for name in names}


def best_thresholds(probabilities: np.ndarray, gold: Split) -> np.ndarray:
    """For each label of a multi-label set, the threshold on `probabilities[..., 1]` with the best F1.

    A threshold lies midway between two items. A label with no positive item keeps 0.5.
    """
    thresholds = np.full(probabilities.shape[1], 0.5)
    for head in np.flatnonzero(gold.labels.any(0)):
        order = np.argsort(-probabilities[:, head, 1], kind="stable")
        ranked = np.append(probabilities[order, head, 1].astype(np.float64), 0)
        hits = gold.labels[order, head].cumsum()
        scores = 2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])
        cuts = np.flatnonzero(ranked[:-1] > ranked[1:])
        if len(cuts):
            best = cuts[scores[cuts].argmax()]
            thresholds[head] = (ranked[best] + ranked[best + 1]) / 2
    return thresholds
