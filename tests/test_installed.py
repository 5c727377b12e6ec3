"""The package as users get it: built as a wheel, installed elsewhere, and run from an empty folder."""

import csv
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import shell
from reviews import decisions_file
from tiny import votes_file

from harness.boards.board import newest_first, read_boards
from harness.plugin.tiny_tasks import write_model

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a shell whose `harness` is the wheel's, with tiny models in place of the Hub's."""
    folder = tmp_path_factory.mktemp("installed")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "submissions", "tests")
    source = shutil.copytree(ROOT, folder / "source", ignore=unwanted)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-compile", "--target", folder / "site", source], check=True)
    shutil.rmtree(source)
    for name, revision in tomllib.loads((ROOT / "harness/profiles.toml").read_text())["revisions"].items():
        snapshot = folder / "hub" / f"models--{name.replace('/', '--')}" / "snapshots" / revision
        write_model(snapshot, "gpt2" if "gpt2" in name else "bert")
    path = f"{folder / 'site' / 'bin'}{os.pathsep}{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "PYTHONPATH": str(folder / "site"), "HF_HUB_CACHE": str(folder / "hub")}


def bash(script, folder, installed):
    done = shell.bash(script, folder, **installed)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(guide, folder, installed):
    """Run a guide's commands word for word, and return what they printed."""
    text = (ROOT / "docs" / guide).read_text("utf-8")
    for name, code in re.findall(r"Save this as `(.+?)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        (folder / name).write_text(code)
    return bash("".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)), folder, installed)


def own_rows(folder):
    (board,) = read_boards(folder / "leaderboard").values()
    return [row for row in board.tables[0].rows if not row.shipped]


def test_the_wheel_has_every_file_of_the_package(installed, tmp_path):
    site = Path(installed["PYTHONPATH"], "harness")
    found = bash("python -c 'import harness.systems.prior as p; print(p.__file__)'", tmp_path, installed)
    assert found.strip() == str(site / "systems" / "prior.py")
    for source, target in (("harness", site), ("systems", site / "systems"), ("tasks", site / "tasks")):
        files = [path for path in (ROOT / source).rglob("*.*") if path.suffix not in (".pyc", ".md")]
        assert [path for path in files if not (target / path.relative_to(ROOT / source)).exists()] == []


def test_a_researchers_first_steps_end_on_a_board_beside_the_projects_rows(installed, tmp_path):
    follow("plugins.md", tmp_path, installed)
    (board,) = read_boards(tmp_path / "leaderboard").values()
    rows = {row.entry.system: row for row in board.tables[0].rows}
    assert (rows["mine"].shipped, rows["mine"].entry.trials, rows["mine"].seeds) == (False, 12, 5)
    assert rows["soft-labels"].shipped and rows["mine"].gains[0].margin > 0


def test_the_main_job_runs_and_offers_the_sweep_where_the_project_has_no_rows(installed, tmp_path):
    printed = bash("harness run --system slant --task demo --noise flip:0.15 --trials 1 --seeds 1", tmp_path, installed)
    assert "harness sweep --systems all --tasks demo --noise flip:0.15" in printed
    assert "slant" in (tmp_path / "leaderboard/demo/README.md").read_text("utf-8")


def test_the_audit_guide_goes_from_a_csv_to_a_report_and_a_model(installed, tmp_path):
    before = votes_file(tmp_path / "my.csv").read_bytes()
    (tmp_path / "new.csv").write_text("text\namber apple door\nbirch brick river\n")
    decisions_file(tmp_path, tmp_path / "my.csv", {"0": "a", "1": "a"}).rename(tmp_path / "decisions.json")
    printed = follow("audit.md", tmp_path, installed)
    assert "b is soft-labels on my." in printed
    assert "Likely spam: gus (agreed" in printed
    assert "Audit of my.csv" in (tmp_path / "audit/report.html").read_text("utf-8")
    assert [row["label"] for row in csv.DictReader(printed.splitlines()[-3:])] == ["a", "b"]
    assert (tmp_path / "my.csv").read_bytes() == before


def test_the_guide_to_outside_predictions(installed, tmp_path):
    printed, rows = follow("submissions.md", tmp_path, installed), own_rows(tmp_path)
    assert [(row.entry.label, row.marks) for row in rows] == [("tf-idf", ["outside"]), ("train-mean", ["outside"])]
    assert "tf-idf is significantly better" in printed


def test_the_guide_for_organisers_holds_two_phases_with_a_late_a_malformed_and_a_forged_entry(installed, tmp_path):
    printed = follow("organisers.md", tmp_path, installed)
    evaluation, practice = newest_first(read_boards(tmp_path / "leaderboard").values())
    assert (practice.setting.phase, practice.tables[0].items, evaluation.tables[0].items) == ("practice", 90, 180)
    assert {row.entry.team for row in practice.tables[0].rows} == {"Larks", "Owls"}
    assert re.search(r"Moles.csv: refused\n.*'happy' is no class.*\n.*missing ids", printed)
    ranked = {row.entry.label: row for row in evaluation.tables[0].rows}
    assert ranked.keys() == {"Foxes: entry", "Larks: another", "Owls: entry"}
    forged = ranked["Foxes: entry"]
    assert (forged.marks, forged.entry.number, forged.entry.received.day) == (["outside"], 1, 12)
    assert [(each.entry.label, each.late) for each in evaluation.competition.listed] == [
        ("Larks: first", False),
        ("Snails: entry", True),
    ]
    assert "The forged folder was left off." in printed and '"hidden": true' in printed
    assert (tmp_path / "kit/private/codabench.zip").is_file() and not (tmp_path / "participant/leaderboard").exists()


def test_the_research_guide_goes_from_a_method_and_a_noise_to_a_table_and_a_plot(installed, tmp_path):
    printed = follow("research.md", tmp_path, installed)
    table = (tmp_path / "table.tex").read_text("utf-8")
    assert all(part in table for part in (r"\caption", r"\textbf", "trimmed", "hard-labels"))
    assert "Wrong labels that the model repeats" in (tmp_path / "curves/demo.svg").read_text("utf-8")
    assert "memorised" in printed
    (trimmed,) = [row for row in own_rows(tmp_path) if row.entry.system == "trimmed"]
    assert trimmed.entry.controls == ["hard-labels"]
    assert sorted(path.name for path in tmp_path.glob("*.py")) == ["tired.py", "trimmed.py"]
