"""Each mechanism finds what was planted: 30% of the labels of an easy task are flipped."""

from dataclasses import replace

import numpy as np
import pytest
import tiny

from harness.plugin import tiny_tasks


def run(profiles, system, **parameters):
    dataset = tiny_tasks.dataset("single", 900, error=0)
    dataset = replace(dataset, info=replace(dataset.info, metric="accuracy"))
    return tiny.experiment(system, profiles["quick"], dataset, noise="flip:0.3", parameters={"epochs": 6} | parameters)


def findings(profiles, system, **parameters):
    experiment = run(profiles, system, **parameters)
    return experiment.fit(experiment.plan.defaults, 0, ["dev"]).facts["findings"]


@pytest.mark.parametrize("system", ["slant", "cl", "dividemix", "mw-net", "co-meta"])
def test_flagged_labels_are_mostly_the_wrong_ones(profiles, system):
    found = findings(
        profiles, system, **{"meta_rate": 3e-3, "head_start": 1} if system == "co-meta" else {}
    )  # so few steps
    assert found["given_accuracy"] == pytest.approx(0.7, abs=0.05)
    assert found["flagged_precision"] > 0.75
    assert found["flagged_recall"] > 0.5
    if "relabelled" in found:
        assert found["corrected_accuracy"] > found["given_accuracy"] + 0.1


def test_mw_net_weighs_wrong_labels_less(profiles):
    experiment = run(profiles, "mw-net")
    lab, system = experiment.lab(0), experiment.plan.system(**experiment.plan.defaults)
    system.fit(lab.data, lab)
    wrong = lab.data.train.labels != experiment.data(0)[1].truth
    assert np.mean(system.weights[wrong]) < 0.6 * np.mean(system.weights[~wrong])
