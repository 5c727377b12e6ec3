"""Values that the LeWiDi organisers' scorers give on the real data."""

import json
from collections import Counter, defaultdict

import numpy as np
import pytest

from harness.data.labels import Prediction
from harness.data.loading import load_task, read_set
from harness.data.lookup import resolve
from harness.scoring.metrics import measure


def scored(name, prediction, dataset):
    return measure(name, prediction, dataset.test, dataset.info.schema)


def everywhere(row, dataset):
    return Prediction(np.repeat(np.array(row)[None], len(dataset.test), 0))


def whole_train(suite, name):
    """The published baselines train on the whole file, including the texts that we drop because they recur in test."""
    origin = resolve(f"{suite}/{name}")
    return read_set(origin, origin.definition.sets[origin.asked[0]])[0].parts["train"].split


@pytest.mark.parametrize(
    ("name", "class_0", "prior", "floor", "ilab"),
    [
        ("MD-Agreement", 7.3846, 0.6530, 0.3372, (0.6074, 0.7439, 0.7428)),
        ("HS-Brexit", 2.7149, 0.3883, 0.1807, (0.9985, 0.8750, 0.8423)),
        ("ArMIS", 8.9077, 0.6841, 0.2318, (1.8885, 0.5793, 0.5537)),
        ("ConvAbuse", 3.4838, 0.4533, 0.0861, (0.4967, 0.7690, 0.7684)),
    ],
)
def test_2023(samples, name, class_0, prior, floor, ilab):
    (data,) = load_task(f"lewidi/{name}").sets
    train = whole_train("lewidi", name)
    baselines = everywhere([[1, 0]], data), everywhere(train.soft.mean(0), data), Prediction(data.test.soft)
    assert [scored("soft_ce", own, data) for own in baselines] == pytest.approx([class_0, prior, floor], abs=5e-5)
    rows = np.loadtxt(samples / f"lewidi-submissions/2023-ilab-test/{name}_results.tsv")
    entry = Prediction(rows[:, None, 1:], rows[:, :1].astype(int))
    assert [scored(m, entry, data) for m in ("soft_ce", "f1_micro", "f1_weighted")] == pytest.approx(ilab, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "prior", "within", "commonest", "entry"),
    [
        ("CSC", 1.170, 2e-3, 0.2385, (0.8033, 0.2130)),
        ("MP", 0.5175, 5e-5, 0.3155, (0.4387, 0.3108)),
        ("Paraphrase", 3.231, 5e-4, 0.3618, (1.6052, 0.1991)),
        ("VariErrNLI", 0.595, 5e-4, None, None),
    ],
)
def test_2025(samples, name, prior, within, commonest, entry):
    (data,) = load_task(f"lewidi2025/{name}").sets
    train = whole_train("lewidi2025", name)
    soft = data.info.metric
    assert scored(soft, everywhere(train.soft.mean(0, dtype=float), data), data) == pytest.approx(prior, abs=within)
    if entry is None:
        return
    habits = defaultdict(Counter)
    for who, (label,) in zip(train.votes.annotator, train.votes.label, strict=True):
        habits[train.votes.names[who]][label] += 1
    usual = sum(habits.values(), Counter())
    labels = [[(habits[who] or usual).most_common(1)[0][0]] for own in data.test_items.annotators for who in own]
    habitual = Prediction(data.test.soft, annotator_labels=np.array(labels))
    assert scored("annotator_error", habitual, data) == pytest.approx(commonest, abs=5e-5)

    def lists(kind):
        lines = (samples / f"lewidi-submissions/2025-participant-test/{name}_test_{kind}.tsv").read_text().splitlines()
        by_id = dict(line.split("\t") for line in lines)
        return [json.loads(by_id[item]) for item in data.test_items.ids]

    lowest = {"CSC": 1, "MP": 0, "Paraphrase": -5}[name]
    probabilities = np.array(lists("soft"))[:, None, -len(data.info.schema.classes) :]
    submitted = Prediction(probabilities, annotator_labels=np.concatenate(lists("pe"))[:, None] - lowest)
    assert scored(soft, submitted, data) == pytest.approx(entry[0], abs=2e-3 if name == "CSC" else 5e-5)
    assert scored("annotator_error", submitted, data) == pytest.approx(entry[1], abs=5e-5)
