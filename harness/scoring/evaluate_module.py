"""Harness's metrics as a module of the `evaluate` library. Its loader copies this file and needs one import a line."""

from typing import Any

import datasets
import evaluate
import numpy as np

from harness.data.content import tallied, votes_of
from harness.data.items import Items
from harness.data.labels import Prediction, Schema, Split
from harness.names import match
from harness.scoring.metrics import METRICS, check_metric, measure

INPUTS = """
predictions: for each item, a probability for each class; if multi-label, a (no, yes) pair for each label.
references: soft labels of the same shape, or class numbers.
For `annotator_error`, both hold each item's list of its annotators' class numbers; `scale=N` makes them ratings.
"""


def _nested(kind: str, depth: int) -> Any:
    return datasets.Sequence(_nested(kind, depth - 1)) if depth else datasets.Value(kind)


class HarnessMetric(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        depths = [(2, 2), (2, 1), (1, 1), (1, 0)]
        features = [{"predictions": _nested("float64", p), "references": _nested("float64", r)} for p, r in depths]
        return evaluate.MetricInfo(
            description="The metrics of the Harness benchmark. The configuration's name chooses one.",
            citation="",
            inputs_description=INPUTS,
            features=[datasets.Features(each) for each in features],
        )

    def _compute(self, predictions: list, references: list, scale: int | None = None) -> dict[str, float]:
        name = match("soft_ce" if self.config_name == "default" else self.config_name, METRICS, "metric")
        if name == "annotator_error":
            prediction, gold, schema = _by_annotator(predictions, references, scale)
        else:
            prediction, gold, schema = _by_item(np.array(predictions), np.array(references), name)
        return {name: measure(check_metric(name, gold, schema), prediction, gold, schema)}


def _by_item(predicted: np.ndarray, given: np.ndarray, name: str) -> tuple[Prediction, Split, Schema]:
    names = tuple(map(str, range(predicted.shape[1])))
    schema = Schema(
        "multi" if predicted.ndim == 3 else "ordinal" if METRICS[name].kind == "ordinal" else "single", names
    )
    soft = (given if given.ndim == predicted.ndim else schema.one_hot(given.astype(int))).reshape(-1, *schema.shape)
    gold = Split(Items.of([""] * len(soft)), votes_of([], [], [], schema), soft, soft.argmax(-1))
    return Prediction(predicted.reshape(soft.shape)), gold, schema


def _by_annotator(predicted: list, given: list, scale: int | None) -> tuple[Prediction, Split, Schema]:
    if [*map(len, predicted)] != [*map(len, given)]:
        raise ValueError("Each item needs as many predicted labels as it has references.")
    said, votes = (np.concatenate(each).astype(int).reshape(sum(map(len, given)), -1) for each in (predicted, given))
    lowest, multi = min(said.min(), votes.min()), votes.shape[1] > 1
    count = votes.shape[1] if multi else scale or max(said.max(), votes.max()) - lowest + 1
    schema = Schema("multi" if multi else "ordinal" if scale else "single", tuple(map(str, range(count))))
    annotators = [[str(at) for at in range(len(labels))] for labels in given]
    item = [at for at, names in enumerate(annotators) for _ in names]
    table = votes_of(item, [name for names in annotators for name in names], (votes - lowest).tolist(), schema)
    gold = tallied(Items.of([""] * len(given), annotators=annotators), table, schema)
    return Prediction(gold.soft, None, said - lowest), gold, schema
