import errno
import json
import os
from queue import SimpleQueue

import numpy as np
import pytest
import tiny

import harness
from harness import HarnessError, cache, progress
from harness.cli.run_report import report
from harness.files import PARTIAL, cache_folder
from harness.nn import training
from harness.results.submission import load
from harness.runner.options import RunOptions


@pytest.fixture
def run(profiles, tmp_path):
    task = tiny.votes_file(tmp_path / "votes.csv")
    return lambda system="soft-labels", **options: harness.run(
        system, task, **{"profile": profiles["quick"], "out": tmp_path / "out"} | options
    )


def stored(result):
    return {path.name: path.read_bytes() for path in result.submission.iterdir()}


def test_a_run_records_every_trial_and_seed_and_lands_on_the_board(run):
    result = run("slant", trials=3, seeds=2)
    record = load(result.submission).manifest.sets["votes"]
    for seed in record.seeds:
        trials = [trial for trial in record.trials if trial.seed == seed.seed]
        best = min((trial for trial in trials if trial.state == "complete"), key=lambda trial: trial.dev_loss)
        assert [trial.number for trial in trials] == [0, 1, 2]
        assert best.parameters == seed.parameters
    assert record.trials[1].parameters != record.trials[4].parameters
    assert record.seeds[0].parameters.items() <= record.parameters.items()
    assert ([seed.seed for seed in record.seeds], len(record.encoders)) == ([0, 1], 3)
    assert record.seconds > 0
    assert result.scores == harness.score(result.submission, result.task.source["source"])
    assert "slant" in result.board.read_text()
    assert f"{result.prior['votes']['soft_ce']:.4f}" in report(result, RunOptions("slant", "votes.csv"))


def test_a_repeat_trains_nothing_and_changes_no_byte(run, monkeypatch):
    first = stored(run("slant"))
    monkeypatch.delattr(training, "train")
    assert stored(repeat := run("slant")) == first
    assert repeat.cached


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_an_empty_cache_gives_the_same_predictions(run, profiles, profile):
    first = stored(run("slant", profile=profiles[profile], trials=0))["votes.parquet"]
    cache.clear()
    assert stored(run("slant", profile=profiles[profile], trials=0))["votes.parquet"] == first


def test_split_dev_writes_nothing(run, tmp_path):
    result = run(split="dev")
    assert (result.split, result.submission, (tmp_path / "out").exists()) == ("dev", None, False)
    assert result.scores["votes"]["soft_ce"] == pytest.approx(
        min(t.dev_score for t in result.manifest.sets["votes"].trials)
    )


def test_another_budget_or_parameter_never_replaces_the_regular_entry(run):
    results = [run(), run(trials=0), run(seeds=2), run(parameters={"Learning-Rate": "0.002"})]
    assert len({result.submission for result in results}) == 4
    assert len({result.board for result in results}) == 1


def test_a_cached_stage_is_charged_at_its_first_cost(run, monkeypatch):
    run("hard-labels")
    for path in cache_folder("encodings").glob("*/record.json"):
        record = json.loads(path.read_text())
        path.write_text(json.dumps(record | {"seconds": {path.parent.name: 1000.0}}))
    assert 3000 < run().manifest.sets["votes"].seconds < 3100  # train, dev and test, once each


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"system": "slnt"}, "Did you mean slant"),
        ({"profile": "fast"}, "Unknown profile 'fast'"),
        ({"parameters": {"epoch": 2}}, "Did you mean epochs"),
        ({"parameters": {"epochs": "2.5"}}, "whole number, at least 1"),
        ({"parameters": {"learning_rate": "nan"}}, "give a number"),
        ({"parameters": {"calibrate": "maybe"}}, "true or false"),
        ({"system": "prior", "parameters": {"epochs": 1}}, "no parameters"),
        ({"seeds": 0}, "--seeds 0"),
        ({"trials": -1}, "--trials -1"),
        ({"split": "train"}, "dev, test"),
        ({"device": "tpu"}, "--device tpu is not available"),
        ({"encoders": ["/no/such/folder"]}, "neither a folder nor"),
        ({"profile": "missing.toml"}, "Could not read the profile"),
    ],
)
def test_a_bad_option_is_named_before_any_work(run, tmp_path, options, message):
    with pytest.raises(HarnessError, match=message):
        run(**options)
    assert not (tmp_path / "out").exists()
    assert not cache_folder("encodings").exists()


def test_a_full_disk_gives_one_message_leaves_nothing_half_written_and_is_not_cached(run, monkeypatch, own_cache):
    def full(path, **_):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        with pytest.raises(HarnessError, match=r"No space left on device\. Free some space"):
            run()
    assert not [*own_cache.rglob(f"{PARTIAL}*"), *own_cache.rglob("*.npz")]
    assert len(run().manifest.sets["votes"].trials) == 2


def test_the_cache_keeps_to_its_budget_and_clears_only_its_own(run, own_cache, monkeypatch):
    result = run(out=own_cache)
    strangers = [own_cache / "notes.txt", cache_folder("stages") / "mine.txt"]
    for path in strangers:
        path.write_text("keep")
    entries = sorted(cache_folder("encodings").iterdir())
    for age, entry in enumerate(entries):
        os.utime(entry, (age, age))
    everything = sum(cache.size(cache_folder(kind)) for kind in cache.KINDS)
    monkeypatch.setenv("HARNESS_CACHE_GB", str((everything - 10) / 1e9))
    cache.trim()
    assert sorted(cache_folder("encodings").iterdir()) == entries[1:]
    cache.clear()
    assert not list(cache_folder().rglob("record.json"))
    assert all(path.exists() for path in [*strangers, result.submission / "manifest.json"])


def test_only_a_multi_label_run_leaves_out_its_dev_predictions(run, profiles, tmp_path):
    rows = "".join(f"text {n},{n % 2},{int(n % 3 == 0)}\n" for n in range(60))
    (tmp_path / "flags.csv").write_text("text,joy,fear\n" + rows)
    options = {"profile": profiles["quick"], "out": tmp_path / "out"}
    task = harness.load_task(tmp_path / "flags.csv", reading={"kind": "multi"})
    assert set(load(harness.run("prior", task, **options).submission).predictions["flags"]) == {"test"}
    assert 0 <= harness.run("prior", task, split="dev", **options).scores["flags"]["f1_macro"] <= 1
    assert set(load(run("prior").submission).predictions["votes"]) == {"dev", "test"}


def test_clean_dev_has_a_board_of_its_own_wherever_its_labels_differ(run, tmp_path):
    regular, clean = (harness.run("prior", "demo", dev=dev, out=tmp_path).submission for dev in ("noisy", "clean"))
    assert regular.parent != clean.parent
    assert load(regular).manifest.setting.dev == "noisy"
    assert run("prior").submission == run("prior", dev="clean").submission


def test_a_system_names_its_controls(run):
    controls = {name: run(name, trials=0).manifest.entry.controls for name in ("soft-labels", "prior", "mw-net")}
    assert controls == {"soft-labels": [], "prior": ["soft-labels"], "mw-net": ["hard-labels", "trusted-only"]}


def test_outside_predictions_stay_on_the_board_of_a_shared_task_that_an_earlier_release_began(tmp_path):
    baseline = harness.kit("demo", tmp_path / "kit")[0] / "baseline.csv"
    assert harness.submit(baseline, "demo", "a", out=tmp_path / "new").manifest.setting.protocol == 2
    (tmp_path / "submissions/demo/quick/earlier+outside").mkdir(parents=True)
    harness.run("prior", "demo", out=tmp_path)
    assert (
        harness.submit(baseline, "demo", "a", out=tmp_path).submission == tmp_path / "submissions/demo/quick/a+outside"
    )


def test_a_log_gets_a_line_of_progress_now_and_then(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_A_LINE", 0.01)
    monkeypatch.setattr(progress, "note", (lines := SimpleQueue()).put)
    with progress.bar("Encoding", 4) as advance:
        advance(1)
        assert any(lines.get(timeout=30).endswith("Encoding: 25%.") for _ in range(50))
