import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny

import harness
from harness import HarnessError, cache
from harness.data.task import Task
from harness.files import cache_folder
from harness.nn.hardware import has_eight_bits
from harness.plugin import tiny_tasks
from harness.plugin.registry import BUILT_IN, listed
from harness.results.submission import load

SYSTEMS = [each.name for each in listed() if each.origin == BUILT_IN and each.name != "prompted"]


def task_of(*kinds):
    sets = tuple(tiny_tasks.dataset(kind, 24) for kind in kinds)
    return Task("mini", 1, "", sets, kinds, "0123456789", "mini", {"source": "mini"})


@pytest.fixture
def saved(profiles, tmp_path):
    """Runs a system with --save-model, and gives the test items and seed 0's stored prediction."""

    def run(system, profile="quick", kind="single", **parameters):
        task, short = task_of(kind), {} if system in ("prior", "linear") else {"epochs": 1}
        options = {"trials": 0, "parameters": short | parameters, "out": tmp_path, "save_model": tmp_path / "model"}
        result = harness.run(system, task, profile=profiles[profile], **options)
        return task.sets[0].test_items, load(result.submission).predictions[kind]["test"].seeds[0]

    return run


def assert_reproduced(folder, items, stored):
    cache.clear()
    found = harness.load(folder).prediction(items)
    assert found.probabilities == pytest.approx(stored.probabilities, abs=2e-3)
    assert np.array_equal(found.hard_labels, stored.hard_labels)
    assert not list(cache_folder().rglob("record.json"))


@pytest.mark.parametrize(("profile", "kind"), [("quick", "multi"), ("deep", "pairs")])
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_reloaded_model_reproduces_the_submission(saved, tmp_path, system, profile, kind):
    assert_reproduced(tmp_path / "model", *saved(system, profile, kind))


@pytest.mark.parametrize("combination", ["mode", "integration"])
def test_umuteams_own_parts_are_saved(saved, tmp_path, combination):
    assert_reproduced(tmp_path / "model", *saved("umuteam", "paper", combination=combination, linguistic=True))


def test_blends_annotators_are_saved(saved, tmp_path):
    assert_reproduced(tmp_path / "model", *saved("blend", annotators=True))


@pytest.mark.parametrize(("profile", "kind", "encoder"), [("deep", "single", 0), ("paper", "multi", 1)])
def test_a_fine_tuned_encoder_opens_in_the_transformers_pipeline(profiles, tmp_path, profile, kind, encoder):
    from transformers import pipeline

    folder, task = next(profiles[profile].parent.glob(f"tiny-*-{encoder}")), task_of(kind)
    plain = tmp_path / "plain.toml"
    plain.write_text('pooling = "plain"\n' + profiles[profile].read_text())
    harness.run("slant", task, profile=plain, encoders=[folder], trials=0, split="dev", save_model=tmp_path / "m")
    texts = task.sets[0].test_items.texts
    theirs = pipeline("text-classification", str(tmp_path / "m"), device="cpu")(texts, top_k=None)
    ours = harness.load(tmp_path / "m").predict(texts)
    for name in "abc":
        scores = [each["score"] for row in theirs for each in row if each["label"] == name]
        assert ours[f"p_{name}"].tolist() == pytest.approx(scores, abs=2e-3)
    assert ours["p_a"].std() > 0


def test_predict_labels_a_file_in_a_new_process_with_nothing_but_the_folder(saved, tmp_path):
    items, stored = saved("ensemble")
    moved = shutil.move(tmp_path / "model", tmp_path / "elsewhere")
    (tmp_path / "new.csv").write_text("\n".join(["Text;note", *(f"{text};x" for text in [*items.texts, "=1+1"])]))
    done = tiny.command(
        "predict", moved, tmp_path / "new.csv", env=os.environ | {"HARNESS_CACHE": str(tmp_path / "none")}
    )
    *rows, formula = csv.DictReader(io.StringIO(done.stdout))
    assert [row["label"] for row in rows] == ["abc"[label] for label in stored.hard_labels[:, 0]]
    assert [float(row["p_b"]) for row in rows] == pytest.approx(stored.probabilities[:, 0, 1], abs=2e-3)
    assert formula["text"] == "'=1+1"
    assert not (tmp_path / "none").exists()
    assert "Encoders: tiny-roberta-0" in (moved / "README.md").read_text()


def test_saving_replaces_a_model_but_nothing_else(saved, tmp_path):
    saved("soft-labels")
    saved("prior")
    assert harness.load(tmp_path / "model").system == "prior"
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(HarnessError, match="holds other things"):
        saved("soft-labels")
    assert (tmp_path / "model" / "notes.txt").exists()


def test_a_suite_gets_a_model_for_each_set(profiles, tmp_path):
    harness.run("prior", task_of("single", "multi"), profile=profiles["quick"], split="dev", save_model=tmp_path)
    assert harness.load(tmp_path / "multi").schema.kind == "multi"
    with pytest.raises(HarnessError, match="a model for each of multi, single"):
        harness.load(tmp_path)


def test_a_plugin_with_its_own_predict_is_refused_before_it_runs(saved):
    with pytest.raises(HarnessError, match="cannot store tfidf"):
        harness.run(Path(__file__).parents[2] / "examples/tfidf.py", task_of("single"), save_model="unused")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "later release"),
        ({"model": {"kind": "function", "name": "eval"}}, "damaged"),
        ({"system": "..os", "own_parts": True}, "damaged"),
        ({"model": {"kind": "encoder", "folder": ".."}}, "no folder"),
    ],
)
def test_a_damaged_or_later_description_is_refused(saved, tmp_path, change, message):
    saved("prior")
    path = tmp_path / "model" / "harness.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(HarnessError, match=message):
        harness.load(path.parent)


@pytest.mark.parametrize("name", ["deep", "deep-umuteam", "paper-xlnet", "quick-blend-pairs", "quick-blend-annotators"])
def test_a_model_saved_in_format_1_still_predicts_the_same(monkeypatch, name):
    monkeypatch.setenv("HARNESS_PRECISION", "int8" if has_eight_bits() else "fp32")
    folder = Path(__file__).parent / "format-1" / name
    expected, model = json.loads((folder / "expected.json").read_text()), harness.load(folder / "model", "cpu")
    found = model.predict(list(expected), list(expected)[::-1] if model.pairs else None)
    assert found[["p_a", "p_b", "p_c"]].to_numpy() == pytest.approx(np.array(list(expected.values())), abs=2e-4)


@tiny.EIGHT_BITS
@pytest.mark.parametrize("profile", ["quick", "deep"])
def test_a_model_trained_on_eight_bits_predicts_with_them(saved, tmp_path, monkeypatch, profile):
    monkeypatch.setenv("HARNESS_PRECISION", "int8")
    items, stored = saved("soft-labels", profile, "pairs")
    monkeypatch.setenv("HARNESS_PRECISION", "fp32")
    assert_reproduced(tmp_path / "model", items, stored)
    assert harness.load(tmp_path / "model", "cpu").predictor.source.hardware.precision == "int8"


def test_a_decoder_is_saved_with_its_summary_token(profiles, tmp_path):
    task, decoder = task_of("single"), tiny_tasks.write_model(tmp_path / "gpt2", "gpt2")
    options = {"encoders": [decoder], "trials": 0, "out": tmp_path, "save_model": tmp_path / "model"}
    result = harness.run("soft-labels", task, profile=profiles["deep"], **options)
    stored = load(result.submission).predictions["single"]["test"].seeds[0]
    assert_reproduced(tmp_path / "model", task.sets[0].test_items, stored)
