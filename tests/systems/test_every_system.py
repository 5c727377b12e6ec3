import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny

import harness.systems
from harness import Declined, Votes
from harness.files import cache_folder
from harness.plugin import tiny_tasks
from harness.plugin.conformance import check
from harness.plugin.registry import BUILT_IN, find_system, listed

SYSTEMS = [each.name for each in listed() if each.origin == BUILT_IN]
CROWD = ("tmv", "dawid-skene", "crowd-layer", "multi-annotator")


def scored(system, profile, dataset, **parameters):
    """The dev score of a short fit. The runner refuses a prediction with a wrong shape, a wrong sum or a NaN."""
    short = {name: value for name, value in {"epochs": 1, "folds": 2}.items() if hasattr(find_system(system), name)}
    if system == "prompted":
        short = {"language_model": tiny_tasks.write_model(cache_folder() / "t5", "t5"), "examples": 1}
    run = tiny.experiment(system, profile, dataset, parameters=short | parameters)
    run.check()
    return run.fit(run.plan.defaults, 0, ["dev", "test"]).facts["dev_score"]


def with_labels(dataset, labels):
    """The data set with every train vote replaced by its item's label."""
    train = dataset.train
    votes = replace(train.votes, label=labels[train.votes.item])
    train = replace(train, votes=votes, soft=dataset.info.schema.one_hot(labels), labels=labels)
    return replace(dataset, train=train, train_truth=None)


@pytest.mark.parametrize("system", SYSTEMS)
def test_passes_the_conformance_suite(system):
    assert [verdict for verdict in check(system) if verdict.state != "passed"] == []


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_published_method_has_bibtex(system):
    bibtex, ours = find_system(system).bibtex, ("blend", "ensemble", "linear", "prior", "trusted-only")
    assert bool(bibtex) != (system in ours or system.endswith("-labels"))
    assert bibtex.count("{") == bibtex.count("}")
    assert bibtex.count("@") == bibtex.count(" title = ") == bibtex.count(" author = ")


@pytest.mark.parametrize("profile", ["deep", "paper"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_runs_where_layers_train(profiles, monkeypatch, system, profile):
    for kind, language, precision in (("multi", "en", "bf16"), ("pairs", "ar", "fp32")):
        monkeypatch.setenv("HARNESS_PRECISION", precision)
        assert np.isfinite(scored(system, profiles[profile], tiny_tasks.dataset(kind, 24, language=language)))


@pytest.mark.parametrize("counts", [(22, 1, 1), (23, 0, 1), (24, 0, 0), (1, 1, 0)])
@pytest.mark.parametrize("system", SYSTEMS)
def test_rare_single_and_absent_classes_end_in_a_result(profiles, system, counts):
    dataset = tiny_tasks.dataset("single", 24)
    dataset = replace(dataset, train=dataset.train.take(np.arange(sum(counts))))
    labels = np.repeat(np.arange(3), counts)[:, None]
    assert np.isfinite(scored(system, profiles["quick"], with_labels(dataset, labels)))


@pytest.mark.parametrize("flag", [False, True])
def test_nothing_or_everything_flagged_ends_in_a_result(profiles, monkeypatch, flag):
    monkeypatch.setattr("harness.systems.slant.identify_noisy", lambda _, labels: np.full(labels.shape, flag))
    monkeypatch.setattr(
        "harness.systems.cl.prune", lambda labels, *_: (np.full(len(labels), flag), np.ones(len(labels)))
    )
    monkeypatch.setattr("harness.systems.dividemix.lower_component", lambda losses: np.full(len(losses), 1.0 - flag))
    for system in ("slant", "cl", "dividemix"):
        assert np.isfinite(scored(system, profiles["quick"], tiny_tasks.dataset("single")))


@pytest.mark.parametrize("system", CROWD)
def test_crowd_methods_need_named_annotators_who_need_not_overlap(profiles, system):
    dataset = tiny_tasks.dataset("single")
    rows = np.arange(len(dataset.train))

    def voted_by(annotators):
        votes = Votes(rows, annotators, dataset.train.labels, tiny_tasks.ANNOTATORS)
        return replace(dataset, train=replace(dataset.train, votes=votes, soft=dataset.train.hard))

    assert np.isfinite(scored(system, profiles["quick"], voted_by(rows % 4)))
    with pytest.raises(Declined, match="several named annotators"):
        scored(system, profiles["quick"], voted_by(np.full(len(rows), -1)))


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_slant_trains_an_xlnet_whole(profiles, tmp_path, monkeypatch, precision):
    monkeypatch.setenv("HARNESS_PRECISION", precision)
    xlnet = tiny_tasks.write_model(tmp_path / "xlnet", "xlnet")
    run = tiny.experiment("slant", profiles["paper"], encoders=[xlnet], parameters={"epochs": 1})
    assert np.isfinite(run.fit(run.plan.defaults, 0, ["dev"]).facts["dev_score"])
    assert run.lab(0).adapted(run.equipment.encoders[0], 1).checkpoint.adaptation


def test_built_in_systems_import_only_the_public_api():
    files = list(Path(harness.systems.__file__).parent.rglob("*.py"))
    assert len(files) > len(SYSTEMS)
    assert [path.name for path in files if re.search(r"(from|import) (harness\.|\.\.)", path.read_text("utf-8"))] == []
