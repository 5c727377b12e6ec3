"""In leaderboard/, only files that Harness wrote and nobody changed are replaced. Release 0.1.0 made `format-1`."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from board_entries import by_label, enter, three
from entries import harness, tree

from harness import load_results, rank
from harness.boards.board import read_board
from harness.boards.leaderboard import update_board
from harness.boards.page_files import EARLIER_PAGES
from harness.files import RECORD

OLD = Path(__file__).parent / "format-1"


def run(task, out, name="new", **setting):
    return update_board(out, task, enter(task, out, name, **setting).manifest.setting)


@pytest.mark.parametrize("name", ["README.md", "index.html", "demo/README.md", "demo/quick.json", "demo/quick.csv"])
@pytest.mark.parametrize("edited", [False, True])
def test_a_run_leaves_a_users_own_or_edited_file_and_says_so(name, edited, demo, tmp_path, capsys):
    path = tmp_path / "leaderboard" / name
    if edited:
        run(demo, tmp_path, "first")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content := b"mine\n" + (path.read_bytes() if edited else b""))
    for _ in range(2):
        assert "new" in by_label(run(demo, tmp_path)) and path.read_bytes() == content
        assert f"wrote or edited them: {name}." in capsys.readouterr().err
    assert ">new<" in (tmp_path / "leaderboard/demo/quick+demo.svg").read_text("utf-8")


def test_an_edited_file_outlives_its_board(demo, tmp_path):
    run(demo, tmp_path)
    (tmp_path / "leaderboard/demo/quick.csv").write_text("mine")
    shutil.rmtree(tmp_path / "submissions/demo")
    assert rank(tmp_path).left == ["demo/quick.csv"] and tree(tmp_path / "leaderboard/demo") == {"quick.csv": b"mine"}


def test_a_finished_run_survives_pages_that_cannot_be_written(demo, tmp_path, capsys):
    (tmp_path / "leaderboard").write_text("a file")
    assert "new" in by_label(run(demo, tmp_path)) and (tmp_path / "leaderboard").read_text() == "a file"
    assert "The entry is saved, but the pages were not updated" in capsys.readouterr().err


def test_replace_settles_a_merge_conflict_and_keeps_what_was_there(demo, tmp_path):
    three(demo, tmp_path, noise="flip:0.15")
    rank(tmp_path)
    folder, conflict = tmp_path / "leaderboard", b"<<<<<<< ours\n"
    expected, names = tree(folder), ["README.md", "demo/quick_flip-0.15.json"]
    for name in [*names, RECORD]:
        (folder / name).write_bytes(conflict + expected[name])
    assert "--replace" in harness("leaderboard", "--check", "--replace", cwd=tmp_path).stderr
    assert harness("leaderboard", "--replace", cwd=tmp_path).returncode == 0
    assert tree(folder) == expected | {f"{name}.kept": conflict + expected[name] for name in names}


def test_a_board_of_release_010_opens_whole_with_tiers_as_bands():
    old = json.loads((OLD / "leaderboard/demo/quick.json").read_bytes())["tables"][0]["rows"]
    board = read_board(OLD / "leaderboard/demo/quick.json")
    rows = board.model_dump(mode="json")["tables"][0]["rows"]
    kept = old[0].keys() - {"entry", "item_error"}
    assert [{key: row[key] for key in kept} for row in rows] == [{key: row[key] for key in kept} for row in old]
    assert (board.format, board.setting.protocol, [row["tier"] for row in rows]) == (2, 1, [1] * 13 + [2])


def test_pages_of_release_010_are_upgraded_and_a_copy_keeps_any_edit(demo, tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "out") / "leaderboard"
    (folder / "demo/quick.csv").write_text("edited")
    before = tree(folder)
    run(demo, folder.parent, protocol=2)
    page = (folder / "demo/README.md").read_text("utf-8")
    assert page.index("## quick, protocol 2") < page.index("## quick, protocol 1") < page.index("+0.0593")
    with zipfile.ZipFile(folder / EARLIER_PAGES) as copies:
        assert tree(folder) | {name: copies.read(name) for name in copies.namelist()} == tree(folder) | before
    found = rank(folder.parent)
    assert not found.left and by_label(found.boards["demo/quick"])["prior"].gains[0].significant
    assert len(list(folder.glob("*.kept"))) == 1


def test_a_users_readme_among_pages_of_release_010_stays(tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "out") / "leaderboard"
    (folder / "README.md").write_text("# Mine")
    assert rank(folder.parent).left == ["README.md"] and (folder / "README.md").read_text() == "# Mine"


def test_a_board_of_release_010_without_its_submissions_gives_its_means(tmp_path):
    shutil.copytree(OLD / "leaderboard", tmp_path / "leaderboard")
    frame = load_results(tmp_path).query("metric == 'accuracy'")
    assert frame["seed"].isna().all() and list(frame["system"]) == ["soft-labels", "cl", "prior"]
    assert list(frame["value"]) == pytest.approx([0.6759, 0.5926, 0.35], abs=1e-4)


@pytest.mark.parametrize("recorded", [True, False])
def test_the_files_of_a_board_whose_json_went_with_its_entries_are_stale(recorded, demo, tmp_path):
    run(demo, tmp_path), run(demo, tmp_path, noise="flip:0.2")
    shutil.rmtree(tmp_path / "submissions/demo/quick_flip-0.2")
    for name in ["demo/quick_flip-0.2.json", *([] if recorded else [RECORD])]:
        (tmp_path / "leaderboard" / name).unlink()
    assert "demo/quick_flip-0.2.csv" in rank(tmp_path, write=False).changed
    rank(tmp_path)
    assert not list(tmp_path.glob("leaderboard/demo/*flip*")) and not rank(tmp_path, write=False).changed
