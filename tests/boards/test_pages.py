"""What the Markdown pages and their plots say."""

import csv
import re
from xml.etree import ElementTree

import pytest
from board_entries import LONG_TEAM, competition, enter, ranked, three

from harness import rank
from harness.boards.board import Board
from harness.boards.render import glossary
from harness.boards.render.notes import verdict
from harness.boards.render.pages import site
from harness.boards.render.plots import Bars, line_plot
from harness.boards.render.tables import TableCell
from harness.cli.terminal import terminal_board
from harness.data.noise import KINDS
from harness.scoring.metrics import METRICS

NOT_OF_A_COMPETITION = r"(?i)profile|baseline|soft-labels|protocol|quick|\bgain|control|outside|compute|\bseeds?\b"


def unpadded(page):
    return re.sub(" +", " ", page)


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_every_metric_and_kind_of_noise_is_explained():
    assert METRICS.keys() <= glossary.METRICS.keys() and KINDS.keys() == glossary.NOISES.keys()


def test_the_front_page_opens_with_the_overall_table_and_says_what_is_missing(demo, tmp_path):
    enter(demo, tmp_path, "soft-labels", 0, noise="flip:0.2")
    enter(demo, tmp_path, "strong", 2, noise="flip:0.2")
    enter(demo, tmp_path, "mine", 1.9, noise="flip:0.2", entry={"controls": ["strong"]})
    three(demo, tmp_path, noise="flip:0.2", profile="deep")
    rank(tmp_path)
    first, *folded = unpadded((tmp_path / "leaderboard/README.md").read_text("utf-8")).split(
        "<details><summary>Overall: "
    )
    assert first.index("is a benchmark") < first.index("| System | Control | Injected noise | Cost |")
    assert "| mine | strong |" in first and "With injected noise, strong (over soft-labels) beats its control." in first
    assert "Nothing has been pooled for real wrong labels or human disagreement" in first
    assert [each.partition("<")[0] for each in folded] == [
        "quick, protocol 1, over the plain baseline",
        "deep, protocol 1",
    ]
    assert {"strong", "mine", "Injected noise"} < {*texts((tmp_path / "leaderboard/overall.svg").read_text("utf-8"))}


def test_the_demo_is_pooled_only_where_there_is_nothing_else(demo, tmp_path):
    board = ranked(demo, three(demo, tmp_path))
    other = board.model_copy(update={"setting": board.setting.model_copy(update={"page": "mine"})}, deep=True)
    other.tables[0].noise = None
    assert "From one set: demo" in site([board])["README.md"]
    files = site([board, other])
    assert "There is no overall table yet" in files["README.md"] and "overall.svg" not in files


def test_a_board_leads_with_who_beats_the_baseline_and_ends_with_diagnostics(demo, tmp_path):
    board = ranked(demo, three(demo, tmp_path))
    page, table = unpadded(site([board])["demo/README.md"]), board.tables[0]
    order = ["strong beats the plain baseline, soft-labels.", "| Rank |", "**Tier**", "[CSV]", "[parameters]", "Diagn"]
    assert sorted(order, key=page.index) == order
    next(row for row in table.rows if row.is_baseline).behind = []
    assert re.match("No entry beats .* the lead of strong holds when tested alone", verdict(table))
    assert "is not on this board" in verdict(ranked(demo, [enter(demo, tmp_path, "alone")]).tables[0])


def test_a_board_that_was_stored_before_gains_were_pooled_still_has_its_pages(demo, tmp_path):
    rows = {"__all__": {"errors": True, "over_baseline": True, "gains": {"__all__": {"errors"}}}}
    old = ranked(demo, three(demo, tmp_path)).model_dump(exclude={"tables": {0: {"rows": rows, "noise": True}}})
    files = site([Board.model_validate(old)])
    assert "strong beats the plain baseline" in files["demo/README.md"] and "no overall table" in files["README.md"]


def test_the_noise_plot_shows_the_best_and_not_those_who_ran_at_the_highest_rate(demo, tmp_path):
    for noise in ("flip:0.2", "flip:0.4"):
        for name, skill in {"soft-labels": 1, "worst": -3, "poor": -1}.items():
            enter(demo, tmp_path, name, skill, noise=noise)
    for at in range(12):
        enter(demo, tmp_path, f"good-{at}", 4 - at / 5, noise="flip:0.2")
    rank(tmp_path)
    shown = texts(next(tmp_path.glob("leaderboard/demo/*noise*.svg")).read_text("utf-8"))
    assert {"good-0", "soft-labels"} < {*shown} and not {"worst", "poor"} & {*shown}
    assert "accuracy by rate, flip noise (8 of 15 systems)" in " ".join(shown)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_axis_leaves_out_those_far_behind_but_never_the_best(sign):
    bars = Bars.fit([TableCell("", sign * value, 0.01) for value in (0.9, 0.52, 0.5, 0.49, 0.1)], None, sign < 0)
    assert [bool(bars.beyond(sign * value)) for value in (0.9, 0.52, 0.49, 0.1)] == [False, False, False, True]


def test_a_line_on_top_of_another_is_dashed():
    series = {"a": [(0, 1), (1, 2)], "b": [(0, 1), (1, 2)], "c": [(0, 1), (1, 3)]}
    plot = ElementTree.fromstring(line_plot("", "x", "y", series, dict.fromkeys(series, "red"))[0])
    assert ["stroke-dasharray" in line.attrib for line in plot.iterfind(".//{*}polyline")] == [False, True, False]


def test_each_phase_has_a_page_of_teams_and_ranks_and_no_word_of_the_benchmark(demo, tmp_path):
    boards = competition(demo, tmp_path)
    files = site(boards)
    assert all(files[name].startswith("# Sarcasm in reviews, 2030") for name in files if name.endswith(".md"))
    assert "(demo/final.md)" in files["README.md"] and "(practice.md)" in files["demo/README.md"]
    ranking, late = unpadded(files["demo/final.md"]).split("Entries without a rank")
    assert "| 1 | 1 | " + LONG_TEAM in ranking and "Latecomers" not in ranking and "Closes: 2030-05-01 12:00" in ranking
    assert "f1_macro" in ranking and "soft_ce" not in ranking
    assert "| Latecomers | run-1 | 2030-05-01 13:00 | it came after the close |" in late
    assert next(csv.DictReader(files["demo/final.csv"].splitlines()))["team"] == LONG_TEAM
    files["index.html"] = re.sub(r"<(style|script)>.*?</\1>|<.*?>", "", files["index.html"], flags=re.DOTALL)
    shown = [text for name, text in files.items() if not name.endswith(".json")] + [*map(terminal_board, boards)]
    assert re.findall(NOT_OF_A_COMPETITION, "".join(shown)) == []


def test_a_hidden_phase_lists_its_entries_and_no_score(demo, tmp_path):
    final = competition(demo, tmp_path, released=False)[1]
    files = site([final])
    assert "shown after the close" in files["demo/final.md"] and LONG_TEAM in files["index.html"]
    assert not re.search(r"\d\.\d{4}", "".join([*files.values(), terminal_board(final)]))


def test_a_newer_protocol_leads_only_once_its_columns_are_filled(demo, tmp_path):
    def leading():
        rank(tmp_path)
        return re.search("## Overall: quick, protocol (.)", (tmp_path / "leaderboard/README.md").read_text("utf-8"))[1]

    for skill, name in enumerate(["soft-labels", "one", "two", "three"]):
        for protocol, noise in ((1, None), (1, "flip:0.2"), (2, None)):
            enter(demo, tmp_path, name, skill, protocol, noise=noise)
    for skill, name in enumerate(["soft-labels", "one"]):
        enter(demo, tmp_path, name, skill, 2, noise="flip:0.2")
    assert leading() == "1"
    enter(demo, tmp_path, "two", 2, 2, noise="flip:0.2")
    assert leading() == "2"
