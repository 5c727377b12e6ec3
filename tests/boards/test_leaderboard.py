import csv
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from board_entries import HOSTILE, enter, ranked, three
from entries import harness, submission, tree
from markdown_it import MarkdownIt
from sklearn.metrics import f1_score

from harness.boards import leaderboard
from harness.boards.comparison import compare
from harness.boards.leaderboard import page_of, rank, update_board
from harness.boards.render.noise_curves import noise_curves
from harness.boards.rows import results_of
from harness.cli.terminal import terminal_board
from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.results import submission as stored
from harness.results.kit import write_kit
from harness.results.submission import save


def test_rank_is_by_score_and_tier_by_significance(demo, tmp_path):
    made = [*three(demo, tmp_path), enter(demo, tmp_path, "once", 0, seeds=1)]
    rows = {row.entry.system: row for row in rank(tmp_path).boards["demo/quick"].tables[0].rows}
    gold = demo.sets[0].test.labels
    accuracy = [
        np.mean([seed.hard_labels == gold for seed in each.predictions["demo"]["test"].seeds.values()]) for each in made
    ]
    assert {name: row.tier for name, row in rows.items()} == {"strong": 1, "soft-labels": 2, "twin": 2, "once": 3}
    assert [row.rank for row in rows.values()] == [1, 2, 3, 4]
    assert [row.score for row in rows.values()] == pytest.approx(sorted(accuracy, reverse=True), abs=1e-6)
    assert rows["strong"].gain == pytest.approx(accuracy[2] - accuracy[0], abs=2e-6)
    assert rows["once"].spread is None and rows["twin"].spread > 0


@pytest.mark.parametrize(("baselines", "expected"), [((0,), 0), ((0, 12), 0), ((3, 12), 12), ((3,), None)])
def test_the_gain_and_the_overview_take_the_baseline_of_the_same_budget_first(baselines, expected, demo, tmp_path):
    for name, trials in [("strong", 0), *(("soft-labels", trials) for trials in baselines)]:
        budget = {"trials": trials, "regular_budget": trials == 12}
        enter(demo, tmp_path, name, 6 if name == "strong" else 1 + trials / 12, entry=budget)
    best, *others = rank(tmp_path).boards["demo/quick"].tables[0].rows
    plain = next((row for row in others if row.entry.trials == expected), None)
    overview = (tmp_path / "leaderboard" / "README.md").read_text("utf-8").partition("## The boards")[2]
    header, _, line = (each for each in overview.splitlines() if each.startswith("|"))
    shown = {name.strip(): cell.strip() for name, cell in zip(header.split("|"), line.split("|"), strict=True)}
    assert shown.get("Plain baseline", "")[:6] == (f"{plain.score:.4f}" if plain else "")
    assert best.gain == (pytest.approx(best.score - plain.score, abs=2e-6) if plain else None)


def test_a_lower_is_better_metric_ranks_the_other_way(tmp_path):
    task = load_task("demo", metric="brier")
    best, *others = ranked(task, three(task, tmp_path)).tables[0].rows
    assert best.entry.system == "strong" and best.gain > 0 and [row.tier for row in others] == [2, 2]


def test_a_suite_is_ordered_by_mean_rank_among_the_entries_that_cover_it(demo, tmp_path):
    sets = [replace(demo.sets[0], info=replace(demo.sets[0].info, name=name)) for name in "abc"]
    suite = replace(demo, sets=tuple(sets), members=tuple("abc"))
    skills = {"steady": (1.5, 1.5, 0), "spiky": (1, 1, 9), "partial": (9, 9)}
    made = []
    for name, own in skills.items():
        parts = [
            submission(replace(suite, sets=(d,)), tmp_path, name, skill) for d, skill in zip(sets, own, strict=False)
        ]
        for part in parts[1:]:
            parts[0].predictions.update(part.predictions)
            parts[0].manifest.sets.update(part.manifest.sets)
        made.append(parts[0])
    board = ranked(suite, made)
    assert [(row.entry.system, round(row.score, 2)) for row in board.overall.rows] == [
        ("steady", 1.33),
        ("spiky", 1.67),
    ]
    assert board.tables[0].rows[0].entry.system == "partial"
    # spiky has the better mean of scores, but a worse rank never has a better tier.
    assert [row.tier for row in board.overall.rows] == [1, 1]


@pytest.mark.parametrize(("counts", "expected"), [("all", {"a", "b"}), ("last", {"a"}), ("best", {"b"})])
def test_the_task_says_which_of_a_teams_entries_counts(counts, expected, demo, tmp_path):
    task = replace(demo, max_entries=2, counts=counts)
    made = [
        submission(task, tmp_path, name, skill, entry={"team": "T", "number": number})
        for number, (name, skill) in enumerate([("b", 3), ("a", 1), ("over", 9)], 1)
    ]
    board = ranked(task, made)
    assert {row.entry.system for row in board.tables[0].rows} == expected and len(board.unranked) == 3 - len(expected)


def test_updating_run_by_run_gives_the_bytes_of_a_rebuild_elsewhere(demo, tmp_path):
    for noise in ("flip:0.4", None, "flip:0.2"):
        for made in three(demo, tmp_path / "a", noise=noise):
            update_board(tmp_path / "a", demo, made.manifest.setting)
    shutil.copytree(tmp_path / "a/submissions", tmp_path / "b/submissions")
    outcome = rank(tmp_path / "b")
    assert tree(tmp_path / "a") == tree(tmp_path / "b")
    (curves,) = noise_curves(outcome.boards.values())
    assert curves.grid.headers == ["System", "0", "0.2", "0.4"]
    page = (tmp_path / "b/leaderboard/demo/README.md").read_text("utf-8")
    links = re.findall(r"\]\((.+?)\)", page)
    assert len(links) == 3 * (3 + 3 * 3) + 2  # a board has 3 files, and each of its entries 3 links
    assert all((tmp_path / "b/leaderboard/demo" / link).exists() for link in links)


def test_a_new_run_recomputes_its_own_board_and_a_repeated_one_nothing(demo, tmp_path, monkeypatch):
    three(demo, tmp_path)
    rank(tmp_path)
    scored = []
    monkeypatch.setattr(leaderboard, "results_of", lambda *given: scored.append(given[2]) or results_of(*given))
    setting = enter(demo, tmp_path, "new", noise="flip:0.2").manifest.setting
    assert update_board(tmp_path, demo, setting) == update_board(tmp_path, demo, setting)
    assert len(scored) == 1
    page_of(tmp_path, setting).unlink()
    update_board(tmp_path, demo, setting)
    assert "strong" in page_of(tmp_path, setting).read_text("utf-8")


def test_the_submission_in_hand_is_not_read_again(demo, tmp_path, monkeypatch):
    three(demo, tmp_path)
    saved, expected = stored.load(tmp_path / "submissions/demo/quick/strong"), rank(tmp_path).boards["demo/quick"]
    read, load = [], stored.load
    monkeypatch.setattr(stored, "load", lambda path, split: read.append(path.name) or load(path, split))
    assert update_board(tmp_path, demo, saved.manifest.setting, saved) == expected
    assert read == ["soft-labels", "twin"]


def test_check_fails_on_a_stale_page_or_a_damaged_entry_and_hides_no_other(tmp_path):
    task = load_task(write_kit(load_task("demo"), tmp_path)[1])
    three(task, tmp_path)
    assert rank(tmp_path, write=False).changed and not (tmp_path / "leaderboard").exists()
    rank(tmp_path)
    page = next(tmp_path.glob("leaderboard/*/README.md"))
    page.write_text("edited")
    done = harness("leaderboard", "--check", cwd=tmp_path)
    assert done.returncode == 1 and "Stale: demo-" in done.stderr and page.read_text() == "edited"
    page.unlink()
    next(tmp_path.glob("submissions/*/*/twin/demo.parquet")).write_bytes(b"PAR1")
    outcome = rank(tmp_path)
    assert (
        "twin" in outcome.damaged[0] and "twin" not in page.read_text("utf-8") and "strong" in page.read_text("utf-8")
    )
    done = harness("leaderboard", "--check", cwd=tmp_path)
    assert done.returncode == 1 and "twin/demo.parquet is damaged" in done.stderr


def test_a_board_without_labels_stays_and_is_never_called_verified(tmp_path):
    public, private = write_kit(load_task("demo"), tmp_path)
    three(load_task(private), tmp_path)
    rank(tmp_path)
    before = tree(tmp_path / "leaderboard")
    private.rename(tmp_path / "elsewhere")
    assert "private" in next(iter(rank(tmp_path, str(public)).unverified.values()))
    assert rank(tmp_path).unverified and tree(tmp_path / "leaderboard") == before
    done = harness("leaderboard", "--check", cwd=tmp_path)
    assert done.returncode == 3 and "Unverified: 1" in done.stderr
    checked = rank(tmp_path, str(tmp_path / "elsewhere"), write=False)
    assert len(checked.boards) == 1 and not (checked.changed or checked.unverified or checked.damaged)


def test_a_rebuild_takes_no_built_in_metric_for_ones_own(tmp_path):
    with pytest.raises(HarnessError, match="give the file of a metric of your own"):
        rank(tmp_path, metrics=["accuracy"])


def test_a_submission_cannot_bring_its_own_labels(demo, tmp_path):
    made = submission(demo, tmp_path)
    write_kit(demo, tmp_path / "submissions" / ".own")
    made.manifest.setting.source = "submissions/.own/private/task.toml"
    save(made, tmp_path)
    assert "may not bring their own task" in rank(tmp_path).unverified["demo/quick"]


@pytest.mark.parametrize("field", ["noise", "reading", "source", "limit", "metric", "identity", "page"])
def test_a_wrong_manifest_never_takes_the_others_off_their_board(field, demo, tmp_path):
    enter(demo, tmp_path, "good")
    path = save(submission(demo, tmp_path, "a-wrong"), tmp_path) / "manifest.json"
    manifest = json.loads(path.read_text())
    for value in ("x:y", "../\0", -1, {"files": 1}, {"columns": 1}):
        path.write_text(json.dumps(manifest | {"setting": manifest["setting"] | {field: value}}))
        assert "good" in [row.entry.system for row in rank(tmp_path).boards["demo/quick"].tables[0].rows]


def test_a_board_whose_entries_are_gone_goes_too_but_other_files_stay(demo, tmp_path):
    three(demo, tmp_path)
    three(demo, tmp_path, noise="flip:0.2")
    rank(tmp_path)
    (tmp_path / "leaderboard/demo/mine.json").write_text("{}")
    shutil.rmtree(tmp_path / "submissions/demo/quick_flip-0.2")
    rank(tmp_path)
    assert set(tree(tmp_path / "leaderboard/demo")) == {
        "README.md",
        "mine.json",
        "quick.csv",
        "quick.json",
        "quick+demo.svg",
    }


def test_hostile_names_stay_text_everywhere(demo, tmp_path):
    out = tmp_path / "out"
    enter(demo, out, HOSTILE, entry={"description": HOSTILE + "\n# heading"})
    board = rank(out).boards["demo/quick"]
    assert list(tmp_path.iterdir()) == [out] and len(list(out.glob("submissions/demo/quick/*/manifest.json"))) == 1
    shown = HOSTILE.replace("\x1b", " ")
    for page in ("README.md", "demo/README.md"):
        html = MarkdownIt().enable("table").render((out / "leaderboard" / page).read_text("utf-8"))
        assert shown in [cell.text for cell in ElementTree.fromstring(f"<p>{html}</p>").iter("td")]
        assert "<script" not in html and html.count("<h1") == 1
    assert (out / "leaderboard/index.html").read_text("utf-8").count("<script") == 1
    plot = ElementTree.parse(out / "leaderboard/demo/quick+demo.svg")
    assert any(text.startswith("=a|b <script>") for text in plot.getroot().itertext())
    assert next(csv.DictReader((out / "leaderboard/demo/quick.csv").read_text().splitlines()))["system"] == f"'{shown}"
    assert shown in terminal_board(board)
    assert r"\$5 \& 100\%" in rank(out).latex()
    assert "<script" not in board._repr_html_() + rank(out)._repr_html_()


def test_compare_finds_the_gap_the_classes_and_the_items(demo, tmp_path):
    made = three(demo, tmp_path)
    three(demo, tmp_path, noise="flip:0.2")
    compared = compare("Strong", "soft_labels", "demo", out=tmp_path)
    found = compared.sets["demo"]
    assert "Strong is significantly better" in repr(compared) and len(repr(compared)) < 300
    gain = rank(tmp_path).boards["demo/quick"].tables[0].rows[0].gains[0]
    assert found["interval"] == pytest.approx([gain.value - gain.margin, gain.value + gain.margin], abs=2e-6)
    assert compared.board == "demo/quick" and found["better"] == "a" and found["interval"][0] > 0 and found["p"] < 0.01
    gold, (b, _, a) = demo.sets[0].test, (each.predictions["demo"]["test"].seeds.values() for each in made)
    f1 = np.mean([f1_score(gold.labels, seed.hard_labels, average=None) for seed in b], 0)
    assert [row["f1_b"] for row in found["classes"]] == pytest.approx(f1)
    apart = np.abs(sum(x.probabilities - y.probabilities for x, y in zip(a, b, strict=True))).sum((1, 2))
    assert found["items"][0]["id"] == gold.items.ids[apart.argmax()] and json.dumps(found)
    assert compare("twin", "soft-labels", demo, out=tmp_path).sets["demo"]["better"] is None
    assert compare("twin", "strong", demo, out=tmp_path, noise="flip:0.2").board == "demo/quick_flip-0.2"
    with pytest.raises(HarnessError, match="Did you mean strong"):
        compare("strnog", "twin", demo, out=tmp_path)


def test_scoring_and_ranking_import_neither_torch_nor_a_system(demo, tmp_path):
    path = save(submission(demo, tmp_path), tmp_path)
    script = f"""
import sys
from harness.cli import app
for words in (["score", {str(path)!r}], ["submit", {str(path)!r}, "--task", "demo", "--name", "x"], ["leaderboard"]):
    app(words, standalone_mode=False)
assert not [name for name in sys.modules if name.startswith(("torch", "evaluate", "harness.systems."))]
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
