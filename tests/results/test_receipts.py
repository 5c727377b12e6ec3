"""A folder cannot say for itself what it is."""

import json
import shutil
from pathlib import Path

import pytest
from entries import submission

from harness import kit, load_task, rank, submit
from harness.boards import shipped
from harness.errors import HarnessError
from harness.results.receipts import RECEIPTS
from harness.results.submission import save


@pytest.fixture(scope="module")
def demo():
    return load_task("demo")


@pytest.fixture(autouse=True)
def project(demo, tmp_path, monkeypatch):
    """The project's board has a weak baseline. The working folder is a user's."""
    monkeypatch.setattr(shipped, "shipped_folder", lambda: tmp_path / "project/leaderboard")
    save(submission(demo, tmp_path, "soft-labels", 1), tmp_path / "project")
    rank(tmp_path / "project")
    (tmp_path / "user").mkdir()
    monkeypatch.chdir(tmp_path / "user")


def copy_in(made):
    path = save(made, Path("../sender"))
    return shutil.copytree(path, Path(*path.parts[-4:]), dirs_exist_ok=True)


def rows(found):
    return {row.entry.label: row for board in found.boards.values() for row in board.tables[0].rows}


@pytest.mark.parametrize("own", [None, "mine", "soft-labels"])
def test_a_copied_folder_never_replaces_the_baseline_unless_it_is_vouched_for(own, demo):
    if own:
        save(submission(demo, Path(), own), Path())
        rank()
    path = copy_in(submission(demo, Path(), "soft-labels", 9))
    for found in (rank(), rank(), rank(write=False)):
        assert "--adopt" in found.damaged[0] and all(row.score < 0.9 for row in rows(found).values())
    rank(adopt=[path])
    assert rows(rank())["soft-labels"].score == 1 and not rank().damaged


@pytest.mark.parametrize("entry", [{"system": "slant"}, {"system": "new"}, {"system": "SLANT", "outside": True}])
def test_a_copied_folder_cannot_pose_as_a_run_on_any_board(entry, demo):
    save(submission(demo, Path(), "mine"), Path())
    copy_in(submission(demo, Path(), entry=entry, noise="flip:0.2"))
    assert len(rank().damaged) == 1 and rows(rank()).keys() == {"mine", "soft-labels"}


def test_an_earlier_releases_baseline_stays_on_its_board_and_gets_a_receipt(demo):
    save(submission(demo, Path(), "soft-labels", 9), Path())
    rank()
    (receipts := Path("submissions/demo", RECEIPTS)).unlink()
    assert not rank(write=False).changed and not receipts.exists()
    assert rows(rank())["soft-labels"].score == 1 and receipts.exists() and not rank().damaged
    receipts.write_text("<<<<<<<")
    assert "is damaged" in rank().unverified["demo/quick"] and receipts.read_text() == "<<<<<<<"


@pytest.mark.parametrize("name", ["soft-labels", "Soft_Labels", "slant (epochs=3)", "ｓｌａｎｔ", "co-meta\u200b"])
def test_submit_refuses_a_built_in_systems_name(name, demo):
    with pytest.raises(HarnessError, match="built-in system's"):
        submit(save(submission(demo, Path()), Path("../sender")), demo, name)


def test_marks_team_order_and_time_are_never_the_manifests(demo):
    claims = {"uses": ["trusted"], "team": "Owls", "number": 7, "received": "2001-01-01T00:00Z", "outside": True}
    sent = save(submission(demo, Path(), entry=claims), Path("../sender"))
    submit(sent, demo, "plain"), submit(sent, demo, "marked", uses=["own-model"])
    copy_in(submission(demo, Path(), "copied", entry=claims))
    found = rows(rank())
    assert [found[name].marks for name in ("plain", "marked", "Owls: copied")] == [
        ["outside"],
        ["own model", "outside"],
        ["outside"],
    ]
    copied = found["Owls: copied"]
    assert (copied.entry.number, copied.seconds) == (1, None) and copied.entry.received.year > 2001
    manifest = next(Path().glob("submissions/demo/*/plain+outside/manifest.json"))
    edited = json.loads(manifest.read_text())
    edited["entry"] |= {"uses": ["suite"], "received": "2001-01-01T00:00Z"}
    manifest.write_text(json.dumps(edited))
    assert not rank(write=False).changed


def test_the_last_entry_is_the_last_that_came_and_a_removed_one_still_counts():
    task = load_task(kit("demo", "kit", max_entries=3, counts="last")[1])
    forged = copy_in(submission(task, Path(), "soft-labels"))
    assert "--adopt" in rank().damaged[0] and not rank().boards
    shutil.rmtree(forged)
    for name in ("zebra", "mole", "apple", "over"):
        path = copy_in(submission(task, Path(), name, entry={"team": "Owls", "number": 1, "outside": True}))
        assert list(rows(rank())) == [f"Owls: {'apple' if name == 'over' else name}"]
        if name == "mole":
            shutil.rmtree(path)
    copy_in(submission(task, Path(), "teamless", entry={"outside": True}))
    assert "--team" in rank().damaged[0]


def test_two_peoples_entries_with_one_name_do_not_merge():
    Path("two.toml").write_text('format = 1\nextends = "demo"\nname = "two"\n[sets.a]\n[sets.b]\n')
    header, *lines = (kit("two.toml", "kit")[0] / "baseline.csv").read_text().splitlines()
    for name in "ab":
        Path(f"{name}.csv").write_text("\n".join([header, *(line for line in lines if line[0] == name)]))
    submit("a.csv", "kit/private", "bert")
    with pytest.raises(HarnessError, match="--team"):
        submit("b.csv", "kit/private", "bert")
    assert len(list(submit("b.csv", "kit/private", "bert", replace=True).submission.glob("*.parquet"))) == 2
