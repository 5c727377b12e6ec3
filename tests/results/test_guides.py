"""The guides and the pull request check, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from entries import submission

from harness.data.loading import load_task
from harness.reports.board import read_boards
from harness.results.kit import write_kit
from harness.results.submission import save

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("git")), reason="needs bash and git")


def bash(script, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = ["bash", "-eo", "pipefail", "-c", script], os.environ | {"PATH": path} | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def follow(guide, folder):
    """Run a guide's commands, and return what they printed and the rows that they entered."""
    text = (ROOT / "docs" / guide).read_text("utf-8")
    for name, code in re.findall(r"Save this as `(.+?)`:\n\n```python\n(.*?)```", text, re.DOTALL):
        (folder / name).write_text(code)
    done = bash("".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)), folder)
    assert done.returncode == 0, done.stderr
    (board,) = read_boards(folder / "leaderboard").values()
    return done.stdout, [row for row in board.tables[0].rows if not row.shipped]


def test_the_guide_to_outside_predictions(tmp_path):
    printed, rows = follow("submissions.md", tmp_path)
    assert [(row.entry.label, row.marks) for row in rows] == [("tf-idf", ["outside"]), ("train-mean", ["outside"])]
    assert "tf-idf is significantly better" in printed


def test_the_guide_for_organisers(tmp_path):
    _, rows = follow("organisers.md", tmp_path)
    assert [row.entry.label for row in rows] == ["Organisers: baseline", "Owls: first-try"]
    assert rows[0].metrics["soft_ce"] == pytest.approx(rows[1].metrics["soft_ce"], abs=0.01)
    assert not (tmp_path / "participant" / "leaderboard").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the workflow runs on Linux")
def test_the_pull_request_check_reads_only_submissions_and_names_a_bad_one(tmp_path):
    steps = yaml.safe_load((ROOT / ".github/workflows/submission.yml").read_text())["jobs"]["check"]["steps"]
    commit = "git add . && git -c user.name=t -c user.email=t@example.org commit -qm x && git rev-parse HEAD"
    public, private = write_kit(load_task("demo"), tmp_path)
    base = bash(f"git init -q && {commit}", tmp_path).stdout.strip()
    good, bad = (save(submission(load_task(private), tmp_path, name), tmp_path) for name in ("good", "bad"))
    (bad / "demo.parquet").write_bytes(b"broken")
    (public / "task.toml").write_text("the pull request's own task")
    merged = bash(commit, tmp_path).stdout.strip()
    shutil.rmtree(private)
    script = "\n".join(step["run"] for step in steps if "git " in step.get("run", ""))
    done = bash(script, tmp_path, BASE=base, MERGED=merged, TASK="public/task.toml")
    assert done.returncode == 1 and "bad/demo.parquet is damaged" in done.stderr
    assert "soft_ce" in done.stdout.partition(good.name)[2] and "only dev can be scored" in done.stderr
