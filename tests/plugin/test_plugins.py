import json
import subprocess
import sys
from pathlib import Path
from shutil import copytree

import pytest
import tiny

import harness
from harness import HarnessError
from harness.plugin.conformance import check
from harness.plugin.registry import find_system, summaries
from harness.plugin.templates import write_plugin
from harness.runner.fingerprints import system_code

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGIN = """
import numpy as np
import harness
{top}

class Mine(harness.System):
    name = "{name}"
    power = harness.param(1.0, 0.0, 2.0)

    def fit(self, data, lab):
        self.shape = data.schema.shape
        self.draw = {draw}

    def predict(self, items):
        weights = np.ones((len(items), *self.shape))
        weights[..., 0] += self.draw
        {change}
        return {result}
"""


def plugin(folder, name="mine", top="", draw="lab.rng.random()", change="", result=None):
    result = result or "weights / weights.sum(-1, keepdims=True)"
    (folder / "mine.py").write_text(PLUGIN.format(name=name, top=top, draw=draw, change=change, result=result))
    return folder / "mine.py"


def failures(system):
    return {verdict.check: verdict.reason for verdict in check(system) if verdict.state == "failed"}


@pytest.mark.parametrize(
    ("fault", "failing", "reason"),
    [
        ({"result": "weights"}, "single task", "outside 0 to 1"),
        ({"result": "weights / 9"}, "single task", "do not sum to 1"),
        ({"result": "weights[1:] / 9"}, "single task", "must have shape"),
        ({"result": "weights * np.nan"}, "single task", "NaN"),
        ({"change": "weights = weights[:, :1]"}, "multi task", "must have shape"),
        ({"change": "items.labels"}, "single task", "(mine.py, line 17)"),
        ({"draw": "np.random.default_rng().random()"}, "same seed, same result", "lab.rng"),
        ({"change": "weights[0, :, 1] = 9"}, "item order", "reversed"),
        ({"draw": "1 / self.power"}, "search ranges", "ZeroDivisionError"),
    ],
)
def test_the_conformance_suite_explains_each_fault(tmp_path, fault, failing, reason):
    assert reason in failures(plugin(tmp_path, **fault))[failing]


@pytest.mark.parametrize("example", ["tfidf.py", "abstention.py", "annotator_bias.py", None])
def test_the_examples_and_the_template_conform_and_beat_the_prior(profiles, tmp_path, example):
    path = EXAMPLES / example if example else write_plugin("mine", tmp_path)
    assert failures(path) == {}
    result = harness.run(path, tiny.votes_file(tmp_path / "v.csv", 200), profile=profiles["quick"], out=tmp_path)
    assert result.scores["v"]["accuracy"] > result.prior["v"]["accuracy"] + 0.2


def test_the_example_package_installs_and_runs_by_name(profiles, tmp_path, monkeypatch):
    source, site = copytree(EXAMPLES / "package", tmp_path / "source"), tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([*pip, site, source], check=True)
    monkeypatch.syspath_prepend(site)
    result = harness.run("Unanimous", tiny.votes_file(tmp_path / "v.csv"), profile=profiles["quick"], out=tmp_path)
    assert result.manifest.entry.system == "unanimous"
    assert summaries()["unanimous"].endswith("[harness-unanimous]")


def test_a_broken_or_duplicate_entry_point_is_listed_and_breaks_nothing_else(tmp_path, monkeypatch):
    (info := tmp_path / "bad-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: bad\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[harness.systems]\nbroken = bad_plugin:System\ntwin = a:A\nTwin = a:B\n")
    (tmp_path / "bad_plugin.py").write_text("import not_installed\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "No module named 'not_installed' (bad_plugin.py, line 1)" in summaries()["broken"]
    assert find_system("soft_labels").name == "soft-labels"
    with pytest.raises(HarnessError, match="several systems: bad; bad"):
        find_system("twin")


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"top": "raise SystemExit"}, "sys.exit"), ({"top": "def ("}, "SyntaxError"), ({"name": ""}, "with a `name`")],
)
def test_a_plugin_file_that_cannot_be_used_says_why(tmp_path, fault, message):
    with pytest.raises(HarnessError, match=message):
        find_system(plugin(tmp_path, **fault))


def test_editing_a_module_that_a_plugin_imports_changes_its_hash(tmp_path):
    (tmp_path / "plugin_outer.py").write_text("from plugin_inner import X\n")
    (tmp_path / "plugin_inner.py").write_text("X = 1\n")
    system = find_system(plugin(tmp_path, top="import plugin_outer"))
    before = system_code(system)
    (tmp_path / "unrelated.py").write_text("")
    assert system_code(system) == before
    (tmp_path / "plugin_inner.py").write_text("X = 2\n")
    assert system_code(system) != before


@pytest.mark.parametrize("name", ["../up", "slant", "mine", 'a"b'])
def test_a_new_plugin_overwrites_nothing_and_takes_only_a_plain_name(tmp_path, name):
    (tmp_path / "mine.py").write_text("mine")
    with pytest.raises(HarnessError):
        write_plugin(name, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_plugin_with_a_built_in_name_has_a_row_of_its_own(tmp_path):
    ours, theirs = (harness.run(each, "demo", trials=0, out=tmp_path) for each in ("prior", plugin(tmp_path, "Prior")))
    assert ours.submission != theirs.submission
    assert {row.entry.label for row in theirs.ranking.tables[0].rows} >= {"prior", "Prior (plugin, trials=0, seeds=5)"}


def test_another_plugin_of_the_same_name_replaces_an_entry_only_when_asked(tmp_path):
    def run(folder, draw, **options):
        (tmp_path / folder).mkdir(exist_ok=True)
        return harness.run(plugin(tmp_path / folder, draw=draw), "demo", trials=0, out=tmp_path, **options).submission

    assert run("a", "1") == run("a", "2") == run("moved", "2")
    before = (run("moved", "2") / "demo.parquet").read_bytes()
    with pytest.raises(HarnessError, match=r"another plugin named mine, from moved/mine\.py"):
        run("b", "3")
    assert (run("b", "3", replace=True) / "demo.parquet").read_bytes() != before


def test_a_plugin_cannot_end_the_command_in_silence_or_spoil_its_json(tmp_path):
    def run(**fault):
        words = ["run", "--system", plugin(tmp_path, top="import os, sys", **fault), "--task", "demo", "--trials", 0]
        return tiny.command(*words, "--split", "dev", "--json")

    ended = run(draw="sys.exit()")
    assert (ended.returncode, "mine called sys.exit" in ended.stderr, "line 12" in ended.stderr) == (2, True, True)
    chatty = run(draw="os.system('echo from a child')")
    assert (json.loads(chatty.stdout)["split"], "from a child" in chatty.stderr) == ("dev", True)
