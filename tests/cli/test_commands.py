import importlib.metadata
import json
import subprocess
import sys

import pytest
import tiny
from typer.testing import CliRunner

from harness.cli import COMMANDS, app

WATCHED = """
import sys
from harness.cli import app
for words in {commands!r}:
    assert not app(words, standalone_mode=False)
print(sorted({{"numpy", "pandas", "torch", "transformers"}} & set(sys.modules)))
"""


def heavy_imports(*commands, cwd=None):
    code = WATCHED.format(commands=[[*map(str, words)] for words in commands])
    done = subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1]


def invoke(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).stdout


def test_help_and_list_import_nothing_heavy():
    assert heavy_imports(["--help"], ["list"], *([name, "--help"] for name in COMMANDS)) == "[]"


def test_run_prints_one_json_document_and_scoring_never_imports_torch(tmp_path):
    result = json.loads(invoke("run", "--system", "Prior", "--task", "DEMO", "--out", tmp_path, "--json"))
    assert json.loads(invoke("score", result["submission"], "--task", "demo", "--json"))["scores"] == result["scores"]
    assert "torch" not in heavy_imports(
        ["score", result["submission"], "--task", "demo"], ["leaderboard"], cwd=tmp_path
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--task", "lewdi"], "Did you mean lewidi"),
        (["--task", "demo", "--set", "epochs"], "KEY=VALUE"),
        (["--task", "demo", "--noise", "flip:2"], "flip:2"),
        (["--task", "demo", "--trials", "many"], "--trials"),
    ],
)
def test_a_mistake_exits_with_2_and_no_traceback(tmp_path, words, message):
    done = tiny.command("run", "--system", "prior", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_show_describes_systems_and_tasks():
    system = json.loads(invoke("show", "MW_Net", "--profile", "deep", "--json"))
    assert (system["uses"], system["parameters"]["learning_rate"]["default"]) == (["trusted"], 2e-4)
    assert "Krippendorff" in invoke("show", "demo")


def test_new_task_writes_a_definition_that_loads(tmp_path):
    invoke("new", "task", tiny.votes_file(tmp_path / "votes.csv"), "--out", tmp_path)
    assert json.loads(invoke("show", tmp_path / "votes.toml", "--json"))["sets"]["votes"]["classes"] == ["a", "b", "c"]


def test_cache_shows_its_size_and_clears(tmp_path):
    invoke("run", "--system", "prior", "--task", "demo", "--split", "dev")
    assert json.loads(invoke("cache", "--json"))["bytes"]["stages"] > 0
    assert json.loads(invoke("cache", "--clear", "--json"))["bytes"]["stages"] == 0


def test_version_is_the_packages():
    assert invoke("--version") == f"harness {importlib.metadata.version('harness-benchmark')}\n"
