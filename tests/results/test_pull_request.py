"""The pull request check, and the order and time of merged entries."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml
from entries import submission
from shell import bash

from harness import load_task, rank, screen, submit
from harness.results.submission import save

ROOT = Path(__file__).parents[2]
AUTHOR = {f"GIT_{who}_{what}": "t@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
pytestmark = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("git"), reason="needs Linux and git")


def git(script, day=1):
    done = bash(script, Path(), GIT_COMMITTER_DATE=f"2025-02-{day:02}T00:00:00Z", **AUTHOR)
    assert done.returncode == 0, done.stderr


def propose(branch, change):
    git(f"git switch -qc {branch} main")
    result = change()
    git("git add -A && git commit -qm x && git switch -q main")
    return result


def entry(name, team="Owls"):
    return submit("kit/public/final/baseline.csv", "kit/public/final", name, team=team).submission


@pytest.fixture
def repository(contest, clock):
    """The Larks have one entry in it."""
    clock(2, 10)
    git("git init -qb main && git add . && git commit -qm x")
    path = propose("larks", lambda: entry("theirs", "Larks"))
    git("git merge -q --no-ff larks -m merged", 2)
    return path


def edited(path, old, new, folder=None):
    (path / "manifest.json").write_text((path / "manifest.json").read_text().replace(old, new))
    path.rename(path.with_name(folder or path.name))


CHANGES = {
    "built-in system's": lambda theirs: edited(entry("a"), '"system": "a"', '"system": "cl"', "owls_cl+outside"),
    "claims to be a run": lambda theirs: edited(entry("a"), '"outside": true', '"outside": false', "owls_a"),
    "names no team": lambda theirs: edited(entry("a"), '"Owls"', "null", "a+outside"),
    "an entry of Larks": lambda theirs: entry("a", "Larks"),
    "someone else's": lambda theirs: (theirs / "notes.txt").write_text("mine now"),
    "removes an entry": shutil.rmtree,
    "not where its manifest": lambda theirs: edited(entry("a"), "", "", "larks_a+outside"),
    "contest.parquet is damaged": lambda theirs: (entry("a") / "contest.parquet").write_text("broken"),
    "a link": lambda theirs: (entry("a") / "labels.json").symlink_to("/etc/hostname"),
    "no part of an entry": lambda theirs: (theirs.parents[1] / "receipts.json").write_text("{}"),
    "only your entry's folder": lambda theirs: Path("kit/public/final/task.toml").write_text("its own"),
}


@pytest.mark.parametrize("message", CHANGES)
def test_the_check_refuses(message, repository):
    propose("sent", lambda: CHANGES[message](repository))
    assert message in " ".join(fault for report in screen("sent", "ann", "kit/public") for fault in report.faults)


def test_the_merges_give_the_order_and_the_time_and_the_check_holds_the_limit(repository, clock):
    for name in ("zebra", "apple", "third"):  # each in a clone of its own, where it is the team's first
        propose(name, lambda name=name: entry(name))
    for day, name in enumerate(("zebra", "apple"), 3):
        assert [report.faults for report in screen(name, "Ann", "kit/public")] == [[]]
        git(f"git merge -q --no-ff {name} -m merged", day)
    assert "all 2 entries" in screen("third", "ann", "kit/public")[0].faults[0]
    assert "none of the task's `teams`" in screen("third", "eve", "kit/public")[0].faults[0]
    git("git merge -q --no-ff third -m merged", 16)
    clock(3, 1)
    (board,) = rank(task="kit/private").boards.values()
    entries = [each.entry for each in (*board.tables[0].rows, *board.competition.listed)]
    assert {each.system: (each.number, each.received.day) for each in entries} == {
        "theirs": (1, 2),
        "zebra": (1, 3),
        "apple": (2, 4),
        "third": (3, 16),
    }
    shutil.rmtree(".git")
    assert not rank(task="kit/private", write=False).changed


def test_the_workflow_as_it_is_written_passes_an_entry_and_refuses_a_forged_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workflow = yaml.safe_load((ROOT / ".github/workflows/submission.yml").read_text())
    demo = load_task("demo")
    save(submission(demo, Path(), "soft-labels"), Path())
    git("git init -qb main && git add . && git commit -qm x && git remote add origin .")
    propose("good", lambda: save(submission(demo, Path(), entry={"team": "ann", "outside": True}), Path(), vouch=False))
    propose("forged", lambda: save(submission(demo, Path(), "soft-labels", 9), Path(), vouch=False))
    script = workflow["jobs"]["check"]["steps"][-1]["run"]
    good, forged = (bash(script, tmp_path, COMMIT=name, SENDER="ann", TASK="") for name in ("good", "forged"))
    assert good.returncode == 0 and "demo, accuracy: 0." in good.stdout
    assert forged.returncode == 1 and all(part in forged.stdout for part in ("someone else's", "a run", "built-in"))
