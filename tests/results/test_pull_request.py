"""The pull request check, run as it is written."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml
from entries import submission
from shell import bash

from harness.data.loading import load_task
from harness.results.kit import write_kit
from harness.results.submission import save

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("git")), reason="needs bash and git")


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
