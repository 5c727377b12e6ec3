"""Phases, deadlines, hidden scores, and a folder of teams' files."""

import json
import shutil
from pathlib import Path

import pytest
from entries import harness, submission, tree

from harness import accept, kit, load_results, load_task, rank, score, submit
from harness.errors import HarnessError
from harness.results.submission import save

TASK = "kit/private"


def board(phase="final", **options):
    return next(each for each in rank(**options).boards.values() if each.setting.phase == phase)


def ranked(phase="final"):
    (table,) = board(phase).tables
    return [(row.entry.label, round(row.score * table.items)) for row in table.rows]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("opens = 2025-01-01T00:00:00Z", "opens = 2025-01-01T00:00:00", "timezone"),
        ("opens = 2025-02-01", "opens = 2025-01-31", "practice must close before final opens"),
        ("closes = 2025-02-15T00:00:00-12:00", "", "hides its scores, so it needs `closes`"),
        ("closes = 2025-02-15", "closes = 2025-01-15", "must open before it closes"),
        ('scores = "hidden"', 'labels = "public"', "always private"),
        ('name = "final"', 'name = "Practice"', "two phases are named"),
        ("scores =", "score =", "Did you mean scores"),
    ],
)
def test_phases_that_cannot_be_meant_are_refused(old, new, message, contest):
    Path("contest.toml").write_text(Path("contest.toml").read_text().replace(old, new))
    with pytest.raises(HarnessError, match=message):
        load_task("contest.toml")


def test_an_entry_goes_to_the_phase_that_is_open_and_a_late_one_is_only_listed(contest):
    practice, final = contest("p.csv", 45, "practice"), contest("f.csv", 120)
    with pytest.raises(HarnessError, match="before practice opened"):
        submit(practice, TASK, "a", team="Owls", received="2024-12-31T23:59Z")
    with pytest.raises(HarnessError, match=r"unknown ids 'practice-1'(.|\n)*--phase"):
        submit(practice, TASK, "a", team="Owls", received="2025-02-01T00:00Z")
    assert submit(practice, TASK, "a", team="Owls", received="2025-01-31T23:59Z").scores["contest"]["accuracy"] == 0.5
    assert score(practice, TASK, phase="practice")["contest"]["accuracy"] == 0.5
    for name in "abc":  # late entries, even if taken in first, use up nothing
        submit(contest("late.csv", 180), TASK, name, team="Owls", received="2025-02-15T12:00Z")
    submit(final, TASK, "d", team="Owls", received="2025-02-14T23:59:59-12:00")
    assert (ranked("practice"), ranked()) == ([("Owls: a", 45)], [("Owls: d", 120)])
    assert [(each.entry.system, each.late) for each in board().competition.listed] == [(name, True) for name in "abc"]
    with pytest.raises(HarnessError, match="is final"):
        submit("late.csv", TASK, "d", team="Owls", replace=True)
    with pytest.raises(HarnessError, match="future"):
        submit(final, TASK, "e", team="Owls", received="2999-01-01T00:00Z")


def test_a_phase_with_public_labels_gives_participants_the_organisers_score(contest):
    Path("contest.toml").write_text(Path("contest.toml").read_text().replace('"dev"', '"dev"\nlabels = "public"'))
    public, private = kit("contest.toml", "open")
    table = public / "practice/baseline.csv"
    assert score(table, public / "practice") == submit(table, private, "a", team="Owls", phase="practice").scores != {}
    (final,) = load_task(public / "final").sets
    assert (len(final.train), len(final.dev), final.test) == (330, 90, None)


def test_before_the_close_nothing_depends_on_how_good_the_entries_are(contest, clock, capsys):
    clock(2, 10)
    seen = []
    for skills in ((170, 20, 90), (30, 140, 100)):
        for (team, name), right in zip([("Owls", "a"), ("Owls", "b"), ("Larks", "a")], skills, strict=True):
            done = submit(contest("f.csv", right), TASK, name, team=team)
        save(submission(load_task(TASK), Path(), "run", skills[0] / 50), Path())
        found = rank()
        shown = [done.scores, repr(done), repr(done.ranking), found.latex(), found._repr_html_(), len(load_results())]
        seen.append([*shown, tree(Path("leaderboard")), capsys.readouterr()])
        if len(seen) == 1:
            shutil.rmtree("submissions"), shutil.rmtree("leaderboard")
    assert seen[0] == seen[1] and len(board().competition.listed) == 3
    clock(2, 16)
    assert not rank(write=False).changed  # the clock alone changes no board
    assert ranked() == [("Owls: b", 140), ("Larks: a", 100)]
    clock(2, 10)
    assert not rank(write=False).changed
    definition = Path(TASK, "task.toml")
    definition.write_text(definition.read_text().replace("2025-02-15", "2025-02-20"))
    assert board().competition.hidden and not list(Path("leaderboard").rglob("*.svg"))


def test_the_commands_print_no_hidden_score(contest):
    words = ["--task", TASK, "--team", "Owls", "--received", "2025-02-02T00:00Z"]
    done = [harness("submit", contest("f.csv", 135), "--name", "a", *words, *more) for more in ([], ["--json"])]
    assert [each.returncode for each in done] == [0, 0] and json.loads(done[1].stdout)["scores"] == {}
    assert "0.75" not in done[0].stdout + done[0].stderr


@pytest.mark.parametrize(
    "forged", [{"phase": None}, {"phase": "fi-nal"}, {"page": "mine"}, {"split": "dev"}, {"metric": "brier"}]
)
def test_a_manifest_cannot_lead_to_a_board_without_the_phases_rules(forged, contest, clock):
    clock(2, 10)
    made = submit(contest("f.csv", 100), TASK, "a", team="Owls")
    manifest = made.manifest.model_copy(update={"setting": made.manifest.setting.model_copy(update=forged)})
    place = Path("submissions", manifest.setting.board, "owls_b+outside")
    shutil.copytree(made.submission, place)
    (place / "manifest.json").write_text(manifest.model_dump_json().replace('"system":"a"', '"system":"b"'))
    found = rank()
    assert len(found.damaged) == 1 and [len(each.competition.listed) for each in found.boards.values()] == [1]


def test_a_folder_of_forty_teams_is_taken_at_once_with_all_faults_of_each(contest):
    for number in range(36):
        contest(f"in/Team {number}.csv", 100 + number)
    contest("in/Owls/ensemble.csv", 170), contest("in/Owls/second.csv", 10)
    for name in "abc":
        contest(f"in/Greedy/{name}.csv", 180)
    lines = contest("in/Moles.csv", 0).read_text().splitlines()
    Path("in/Moles.csv").write_text("\n".join([lines[0], "test-1,happy", "test-1,sad", "other,neutral", *lines[4:]]))
    Path("in/Wrens.pdf").write_text("a paper")
    Path("in/.DS_Store").write_text("")
    reports = accept("in", TASK, received="2025-02-10T00:00Z")
    faults = {report.team: " ".join(report.faults) for report in reports if report.faults}
    assert faults.keys() == {"Greedy", "Moles", "Wrens"} and "--times" in faults["Greedy"]
    assert all(part in faults["Moles"] for part in ("'happy'", "3 ('sad')", "repeated", "unknown ids", "missing ids"))
    assert len(ranked()) == 37 and ranked()[:2] == [("Owls: ensemble-1", 170), ("Team 35: entry", 135)]
    before = tree(Path("submissions"))
    assert sum("entered before" in report.outcome for report in accept("in", TASK, received="2025-02-11T00:00Z")) == 38
    assert tree(Path("submissions")) == before
    contest("in/Team 0.csv", 179)
    accept("in", TASK, received="2025-02-11T00:00Z")
    assert ranked()[0] == ("Team 0: entry-2", 179)


def test_the_organisers_times_decide_which_entries_are_within_the_limit(contest):
    for right, name in enumerate("abc", 100):
        contest(f"in/Owls/{name}.csv", right)
    rows = ["File;Received", "Owls\\c.csv;2025-02-09 10:00+01:00", "owls/a.csv;2025-02-05T00:00Z"]
    for last, message in {"": "no time for in/Owls/b.csv", "Owls/b.csv;2025-02-07 10:00": "row 4.*zone"}.items():
        Path("in/times.csv").write_text("\n".join([*rows, last]))
        with pytest.raises(HarnessError, match=message):
            accept("in", TASK, times="in/times.csv")
    Path("in/times.csv").write_text("\n".join([*rows, "Owls/b.csv;2025-02-07 10:00:00 UTC"]))
    reports = accept("in", TASK, times="in/times.csv")
    assert [report.faults for report in reports] == [[], [], ["Owls has made all 2 entries that final allows."]]
