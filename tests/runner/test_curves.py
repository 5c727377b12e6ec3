from xml.etree import ElementTree

import numpy as np
import pytest
import tiny
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import harness
from harness.plugin import tiny_tasks


class Logging(harness.NeuralSystem):
    name = "logging"

    def train(self, data, lab):
        model = lab.classifier(lab.encoders[0], self.recipe)
        plain = harness.supervised(model, data.train.hard)

        def loss(batch):
            lab.log(train_loss=(value := plain(batch)))
            return value

        lab.train(model, data.train.items, loss, self.recipe)
        return model


def test_a_final_fit_records_each_epoch_and_marks_the_one_that_it_kept(profiles):
    run = tiny.experiment(Logging, profiles["quick"], tiny_tasks.dataset("single", 200), noise="flip:0.3")
    fit = run.fit(run.plan.defaults | {"epochs": 4}, 0, ["dev"])
    epochs = fit.facts["epochs"]
    (kept,) = [each["values"] for each in epochs if each["kept"]]
    assert [each["epoch"] for each in epochs] == [1, 2, 3, 4]
    assert kept["dev_score"] == pytest.approx(fit.facts["dev_score"], abs=1e-4)
    assert epochs[0]["values"]["train_loss"] > epochs[-1]["values"]["train_loss"]
    data, prepared = run.data(0)
    said = run.fitted(fit.parameters, run.lab(0)).predict(data.train.items).hard_labels
    wrong = data.train.labels != prepared.truth
    expected = [np.mean(said[~wrong] == prepared.truth[~wrong]), np.mean(said[wrong] == prepared.truth[wrong])]
    assert [kept["right"], kept["wrong"]] == pytest.approx(expected, abs=1e-4)
    assert kept["memorised"] == pytest.approx(np.mean(said[wrong] == data.train.labels[wrong]), abs=1e-4)


def test_tensorboard_reads_the_trials_and_curves_even_of_a_cached_run(profiles, tmp_path):
    task, options = tiny.votes_file(tmp_path / "votes.csv"), {"profile": profiles["quick"], "split": "dev"}
    harness.run("soft-labels", task, **options)
    for _ in range(2):
        result = harness.run("soft-labels", task, track=tmp_path / "logs", **options)
    (events,) = (tmp_path / "logs").rglob("events.*")
    logs, record = EventAccumulator(str(events.parent)).Reload(), result.manifest.sets["votes"]
    assert result.cached
    assert [each.value for each in logs.Scalars("trials/dev_loss")] == pytest.approx(
        [t.dev_loss for t in record.trials]
    )
    curve = [epoch.values["dev_score"] for epoch in record.seeds[0].epochs]
    assert [each.value for each in logs.Scalars("training 1/dev_score")] == pytest.approx(curve)


def test_curves_plots_entries_and_sets_the_best_epoch_against_the_last(profiles, tmp_path):
    options = {"profile": profiles["quick"], "noise": "flip:0.4", "trials": 0, "seeds": 2, "out": tmp_path}
    runs = [harness.run(system, "demo", **options) for system in ("soft-labels", "dividemix")]
    found = harness.curves(["soft-labels", "dividemix"], "demo", noise="flip:0.4", out=tmp_path)
    table = found.best_and_last.set_index(["system", "at"])
    for run in runs:
        seeds, label = run.manifest.sets["demo"].seeds, run.manifest.entry.label
        last = np.mean([seed.epochs[-1].values["memorised"] for seed in seeds])
        best = np.mean([[epoch for epoch in seed.epochs if epoch.kept][-1].values["dev_score"] for seed in seeds])
        assert (table["memorised"][label, "last"], table["dev_score"][label, "best"]) == pytest.approx((last, best))
    plot = ElementTree.parse(tmp_path / "curves/demo.svg")
    assert len(plot.findall(".//{*}polyline")) == 4 * 2
    (tmp_path / "curves/demo.svg").write_text("mine")
    with pytest.raises(harness.HarnessError, match="--to"):
        harness.curves(runs[0].submission, out=tmp_path)
    assert (tmp_path / "curves/demo.svg").read_text() == "mine"
    with pytest.raises(harness.HarnessError, match="no learning curves"):
        harness.curves(harness.run("prior", "demo", out=tmp_path).submission, out=tmp_path)
