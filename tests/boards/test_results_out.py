"""The tidy frame, LaTeX, BibTeX, ablations and notebooks."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from board_entries import HOSTILE, by_label, enter, ranked, three
from entries import harness, tree

from harness import HarnessError, load_results, rank
from harness.boards.render import latex
from harness.boards.render.ablation import ablation_grids


def body(table):
    """The cells of a LaTeX table, by the first of each row."""
    return {
        cells[0]: cells[1:] for cells in (line.split(" & ") for line in re.findall(r"(.*) \\\\$", table, re.MULTILINE))
    }


def ablated(task, out):
    fixed = [({"q": 10}, 0), ({}, 3), ({"q": 0.5}, 3), ({"q": 2}, 3), ({"q": 2, "mixup": False}, 3)]
    return [enter(task, out, "mine", skill, entry={"overrides": each}) for each, skill in fixed]


def test_the_frame_has_each_seeds_scores_and_tells_boards_and_variants_apart(demo, tmp_path, shipped):
    three(demo, shipped.parent)
    rank(shipped.parent)
    made = enter(demo, tmp_path, "mine")
    others = [{"protocol": 2}, {"noise": "flip:0.2"}, {"noise": "flip:0.2", "dev": "clean"}]
    for options in [*others, {"entry": {"overrides": {"q": 1}}}, {"entry": {"outside": True}}]:
        enter(demo, tmp_path, "mine", 0, **options)
    before, frame = tree(tmp_path), load_results(str(tmp_path))
    assert list(frame)[:8] == ["task", "set", "system", "noise", "profile", "seed", "metric", "value"]
    assert not frame.duplicated(["board", "set", "system", "seed", "metric"]).any() and tree(tmp_path) == before
    assert len(frame.query("metric == 'accuracy'")) == 6 * 3 and set(frame["noise"]) == {"none", "flip:0.2"}
    own = frame.query("board == 'demo/quick' and system == 'mine' and metric == 'accuracy'")
    seeds = made.predictions["demo"]["test"].seeds
    expected = {seed: (each.hard_labels == demo.sets[0].test.labels).mean() for seed, each in seeds.items()}
    assert dict(zip(own["seed"], own["value"], strict=True)) == pytest.approx(expected, abs=1e-6)
    assert set(load_results(tmp_path, project=True).query("project")["system"]) == {"soft-labels", "twin", "strong"}
    with pytest.raises(HarnessError, match="has no results"):
        load_results(tmp_path / "submissions")


def test_latex_has_the_chosen_systems_digits_and_control(demo, tmp_path):
    for noise in (None, "flip:0.2"):
        three(demo, tmp_path, noise=noise)
    found = rank(tmp_path)
    rows, whole = by_label(found.boards["demo/quick"]), found.latex()
    assert body(whole)["System"] == ["0", "0.2"] and "worse, than soft-labels" in whole
    assert body(whole)["strong"][0] == r"\textbf{1.000}{\scriptsize\,$\pm$0.000}$^*$"
    assert r"mean of 3 seeds, $\pm$ half the width of its 95\% interval" in whole and whole.count("textbf") == 2
    before, chosen = tree(tmp_path), found.latex(["Twin", "soft_labels"], digits=4, control="strong")
    assert list(body(chosen)) == ["System", "twin", "soft-labels"] and "worse, than strong" in chosen
    best = max(rows["twin"], rows["soft-labels"], key=lambda row: row.score)
    assert body(chosen)[best.entry.label][0].startswith(rf"\textbf{{{best.score:.4f}}}")
    assert all(cell.endswith(r"$^\dagger$") for cell in body(chosen)["twin"]) and tree(tmp_path) == before
    for bad, message in (
        ({"systems": ["twni"]}, "Did you mean twin"),
        ({"control": "x"}, "Unknown"),
        ({"digits": 0}, "1 to 6"),
    ):
        with pytest.raises(HarnessError, match=message):
            found.latex(**bad)


def test_a_caption_says_where_the_baseline_stands_in_and_names_a_shared_budget_once(demo, tmp_path):
    budget = {"trials": 0, "regular_budget": False}
    three(demo, tmp_path, entry=budget)
    for name in ("soft-labels", "twin"):
        enter(demo, tmp_path, name, noise="flip:0.2", entry=budget)
    table = rank(tmp_path).latex(["twin"], control="strong")
    assert re.search(r"with 0 tuning trials.*than strong .* in column 0, and soft-labels .* in column 0\.2", table)
    assert list(body(table)) == ["System", "twin"]


def test_the_command_prints_latex_and_bibtex(demo, tmp_path):
    three(demo, tmp_path, noise="flip:0.15")
    options = ["--systems", "twin,strong", "--digits", "2", "--control", "twin"]
    printed = harness("leaderboard", "--format", "latex", *options, cwd=tmp_path).stdout
    assert printed.strip() == rank(tmp_path).latex(["twin", "strong"], 2, "twin")
    assert harness("leaderboard", "--format", "bibtex", cwd=tmp_path).stdout.startswith(demo.bibtex.strip())
    assert "Add --format latex" in harness("leaderboard", *options, cwd=tmp_path).stderr


def test_a_suite_is_one_table_with_a_column_for_each_set_and_the_lowest_loss_in_bold(demo, tmp_path):
    metrics = {"a": "accuracy", "b": "soft_ce"}
    sets = [replace(demo.sets[0], info=replace(demo.sets[0].info, name=n, metric=m)) for n, m in metrics.items()]
    suite = replace(demo, sets=tuple(sets), members=tuple(metrics))
    table = latex.tables([ranked(suite, three(suite, tmp_path))])
    assert body(table)["System"] == ["a", "b"] and all("textbf" in cell for cell in body(table)["strong"])
    assert r"higher is better (a); soft\_ce, where lower is better (b)" in table


def test_bibtex_has_each_source_of_the_chosen_rows_once(demo, tmp_path):
    task = replace(demo, bibtex="@misc{data,\n  title = {D}\n}\n\n@misc{both, title = {B}}")
    sources = {"one": "@misc{both, title = {B}}", "two": "@article{two, title = {T}}", "a@b": "", "other": "@misc{no,}"}
    board = ranked(task, [enter(task, tmp_path, name, entry={"bibtex": text}) for name, text in sources.items()])
    expected = [task.bibtex, sources["two"], "% No BibTeX is recorded for: a at b"]
    assert latex.bibliography([board], ["one", "two", "a@b"]) == "\n\n".join(expected)


def test_an_ablation_is_a_table_by_value_on_the_page_and_in_latex(demo, tmp_path):
    three(demo, tmp_path)
    ablated(demo, tmp_path)
    enter(demo, tmp_path, "mine", entry={"overrides": {"q": 1}, "trials": 0, "regular_budget": False})
    found = rank(tmp_path)
    board = found.boards["demo/quick"]
    (by_q,), (by_all,), rows = ablation_grids(board, ["q"]), ablation_grids(board), by_label(board)
    assert [row[0].text for row in by_q.rows] == ["not set", "0.5", "2", "10"] and by_all.headers[:2] == ["mixup", "q"]
    assert by_q.rows[-1][2].text.startswith(f"* {rows['mine (q=10)'].score - rows['mine'].score:.3f}"[:7])
    assert len(by_all.rows) == 5 and ablation_grids(board, ["epochs"]) == []
    assert "### demo: mine by mixup, q" in (tmp_path / "leaderboard/demo/README.md").read_text("utf-8")
    assert re.search(r"not set & 10 & .*dagger(?s:.*)worse, than the first row", found.latex(["mine"]))
    assert "mixup" not in found.latex(["twin"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_tables_compile_with_no_package(demo, tmp_path):
    ablated(demo, tmp_path)
    enter(demo, tmp_path, HOSTILE + r"\input{x}^~#", entry={"uses": ["trusted"]})
    document = r"\documentclass{article}\begin{document}" + rank(tmp_path).latex() + r"\end{document}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_results_show_briefly_in_a_notebook(demo, tmp_path):
    for number in range(40):
        enter(demo, tmp_path, f"system-{number}", number / 10, seeds=1)
    found = rank(tmp_path)
    board = found.boards["demo/quick"]
    assert max(len(show(each)) for each in (found, board, board.tables) for show in (repr, str)) < 200
    assert board._repr_html_().count("<tr>") == 31 and "the first 30 of 40" in board._repr_html_()
    assert found._repr_html_().count("<tr>") == 2 and board.tables[0].rows[0].entry.label in found._repr_html_()
