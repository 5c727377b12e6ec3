"""Gains over controls, and boards of several protocols."""

import csv
import re

import pytest
from board_entries import by_label, enter, ranked, three
from scipy import stats

from harness import compare, rank
from harness.boards.advice import advice
from harness.boards.render.notes import notes
from harness.boards.render.tables import ranking_grid
from harness.errors import HarnessError
from harness.results.manifest import EncoderRecord


def test_a_row_shows_its_gain_over_each_of_its_controls(demo, tmp_path):
    for draw, (name, skill) in enumerate({"soft-labels": 1, "hard-labels": 3, "trusted-only": 0}.items()):
        enter(demo, tmp_path, name, skill, draw=draw)
    enter(demo, tmp_path, "mine", 3, draw=9, entry={"controls": ["hard-labels", "trusted-only"]})
    board = rank(tmp_path).boards["demo/quick"]
    rows = by_label(board)
    main, second = rows["mine"].gains
    assert (main.control, main.significant, second.control, second.significant) == (
        "hard-labels",
        False,
        "trusted-only",
        True,
    )
    assert second.value == pytest.approx(rows["mine"].score - rows["trusted-only"].score, abs=2e-6)
    assert (
        rows["soft-labels"].gains == [] and rows["trusted-only"].gain < 0 and rows["trusted-only"].gains[0].significant
    )
    grid = ranking_grid(board.tables[0])
    shown = next(
        dict(zip(grid.headers, (c.text for c in row), strict=True)) for row in grid.rows if row[2].text == "mine"
    )
    assert (shown["Gain"], shown["Control"]) == (f"{main.value:+.4f} ± {main.margin:.4f}", "hard-labels")
    assert shown["Gain over trusted-only"] == f"* +{second.value:.4f} ± {second.margin:.4f}"
    lines = csv.DictReader((tmp_path / "leaderboard/demo/quick.csv").read_text().splitlines())
    line = next(line for line in lines if line["system"] == "mine")
    assert (line["control"], line["significant"], float(line["second_gain"])) == ("hard-labels", "False", second.value)


def test_the_advice_explains_a_mark_that_the_correction_does_not_bear_out(demo, tmp_path):
    board = ranked(demo, three(demo, tmp_path))
    assert advice(board, demo).startswith("Use strong")
    by_label(board)["soft-labels"].behind = []
    assert "so use soft-labels (among so many entries, a marked gain may be chance)" in advice(board, demo)


def test_with_one_seed_the_interval_of_a_gain_is_the_paired_t_tests(demo, tmp_path):
    made = three(demo, tmp_path, seeds=1)
    plain, twin, _ = (
        (each.predictions["demo"]["test"].seeds[0].hard_labels == demo.sets[0].test.labels)[:, 0] * 1.0 for each in made
    )
    gain = by_label(ranked(demo, made))["twin"].gains[0]
    expected = stats.ttest_rel(twin, plain).confidence_interval()
    assert (gain.value - gain.margin, gain.value + gain.margin) == pytest.approx(expected, abs=2e-6)


def test_seeds_are_paired_by_number_and_not_by_place(demo, tmp_path):
    made = [enter(demo, tmp_path, name) for name in ("soft-labels", "shuffled", "renumbered")]
    for each, numbers in zip(made[1:], ([2, 0, 1], [5, 3, 4]), strict=True):
        seeds = each.predictions["demo"]["test"].seeds
        seeds.update({number: seeds.pop(number % 3) for number in numbers})
    rows = by_label(ranked(demo, made))
    assert rows["shuffled"].gains[0].margin == 0 and rows["renumbered"].gains[0].margin > 0.01


def test_the_baseline_stands_in_for_a_missing_control_and_the_board_says_so(demo, tmp_path):
    controls = {"controls": ["ensemble", "trusted-only"]}
    board = ranked(demo, [*three(demo, tmp_path), enter(demo, tmp_path, "mine", entry=controls)])
    assert [gain.control for gain in by_label(board)["mine"].gains] == ["soft-labels"]
    assert [line for line in notes(board) if "control" in line] == [
        "ensemble, the control of mine, is not on the board, so the gain is over soft-labels.",
        "trusted-only, a control of mine, is not on the board.",
    ]


def test_a_control_shares_the_rows_fixed_parameters_where_it_can(demo, tmp_path):
    cells = [
        ("soft-labels", {}),
        ("soft-labels", {"epochs": 3}),
        ("mine", {"epochs": 3, "q": 1}),
        ("mine", {"epochs": 4}),
    ]
    rows = by_label(ranked(demo, [enter(demo, tmp_path, name, entry={"overrides": fixed}) for name, fixed in cells]))
    assert {label: row.gains[0].control for label, row in rows.items() if row.gains} == {
        "soft-labels (epochs=3)": "soft-labels",
        "mine (epochs=3, q=1)": "soft-labels (epochs=3)",
        "mine (epochs=4)": "soft-labels",
    }


@pytest.mark.parametrize("impostor", [{"plugin": True}, {"outside": True}, {"team": "Owls"}])
def test_only_the_built_in_system_is_a_control(impostor, demo, tmp_path):
    made = [enter(demo, tmp_path, "soft-labels", entry=impostor), enter(demo, tmp_path, "mine")]
    assert not any(row.gains or row.is_baseline for row in ranked(demo, made).tables[0].rows)
    rows = ranked(demo, [*made, enter(demo, tmp_path, "soft-labels", 0)]).tables[0].rows
    assert [row.gain and row.gain > 0.2 for row in rows] == [True, True, None]


def test_the_note_on_frozen_encoders_does_not_cover_a_model_of_ones_own(demo, tmp_path):
    made = [enter(demo, tmp_path, "mine", entry={"uses": ["own model"]}), enter(demo, tmp_path, "soft-labels")]
    for each in made:
        each.manifest.sets["demo"].encoders = [EncoderRecord(name="tiny", revision="0")]
    alone, together = (" ".join(notes(ranked(demo, some))) for some in (made[:1], made))
    assert "frozen" not in alone and "Marked own model: trains or prompts" in alone
    assert re.search("except those marked own model, train .* frozen", together)


def test_each_protocol_and_profile_version_has_its_board_and_the_newest_comes_first(demo, tmp_path):
    for setting in ({}, {"protocol": 2, "profile": "deep"}, {"protocol": 2}, {"protocol": 2, "profile_version": 2}):
        three(demo, tmp_path, **setting)
    for protocol in (1, 2):
        three(demo, tmp_path, protocol=protocol, noise="flip:0.2")
    rank(tmp_path)
    page = (tmp_path / "leaderboard/demo/README.md").read_text("utf-8")
    assert re.findall("^## (.*protocol.*)", page, re.MULTILINE) == [
        "quick, protocol 2, profile version 2",
        "quick, protocol 2",
        "quick, protocol 2, flip:0.2",
        "deep, protocol 2",
        "quick, protocol 1",
        "quick, protocol 1, flip:0.2",
    ]
    assert re.findall(r"protocol (\d)\): accuracy by rate", page) == ["2", "1"] and page.count("One search for") == 3

    def chosen(**options):
        return compare("strong", "twin", demo, out=tmp_path, **options).board

    assert chosen() == "demo/quick_protocol-2_profile-version-2" and chosen(protocol=1) == "demo/quick"
    assert chosen(noise="flip:0.2") == "demo/quick_protocol-2_flip-0.2"
    three(demo, tmp_path, protocol=2, noise="flip:0.2", dev="clean")
    with pytest.raises(HarnessError, match="on several boards"):
        chosen(noise="flip:0.2")
