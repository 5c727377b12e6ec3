"""Boards of made-up entries."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from entries import submission

from harness.boards.page_files import write_pages
from harness.boards.ranking import make_board
from harness.boards.rows import results_of
from harness.data.definition import Phase
from harness.results.submission import save

HOSTILE = "=a|b <script>alert(1)</script> ../[x](y) *_z_* \x1b[2J $5 & 100%"


def enter(task, out, name, skill=2.0, protocol=1, profile_version=1, **options):
    made = submission(task, out, name, skill, **options)
    made.manifest.setting.protocol, made.manifest.setting.profile_version = protocol, profile_version
    save(made, out)
    return made


def three(task, out, **setting):
    skills = {"soft-labels": 1.5, "twin": 1.5, "strong": 6}
    return [enter(task, out, name, skill, draw=draw, **setting) for draw, (name, skill) in enumerate(skills.items())]


def ranked(task, made):
    entries = {each.manifest.entry.folder: results_of(each, task, "") for each in made}
    return make_board(task, made[0].manifest.setting, entries)


def by_label(board):
    return {row.entry.label: row for row in board.all_tables[0].rows}


LONG_TEAM = "Interdisciplinary_Laboratory_for_Computational_Perspectivism_and_Friends"
CLOSE = datetime(2030, 5, 1, 12, tzinfo=UTC)


def competition(task, out, teams=4, released=True):
    """The boards of a practice phase and of a final one that hides its scores until the close. Team 1 is late."""
    practice = Phase(name="practice", split="dev", opens=CLOSE - timedelta(30), closes=CLOSE - timedelta(10))
    final = Phase(name="final", opens=CLOSE - timedelta(10), closes=CLOSE, scores="hidden", max_entries=2)
    task, boards = replace(task, title="Sarcasm in reviews, 2030", phases=(practice, final), counts="last"), []
    for phase in task.phases:
        entries = {}
        for at, team in enumerate([LONG_TEAM, "Latecomers", HOSTILE, *(f"Team {n}" for n in range(3, teams))]):
            received = phase.closes + timedelta(hours=1 if (at, phase) == (1, final) else -1 - at)
            facts = {"team": team, "outside": True, "number": 1, "received": received, "trials": None}
            made = submission(task, out, "run-1", 3 - 2 * at / teams, 1, at, facts, phase=phase.name)
            entries[made.manifest.entry.folder] = results_of(made, task, "")
        boards.append(make_board(task, made.manifest.setting, entries, released))
    return boards


def written(boards, folder):
    """The web page of these boards, with their other files beside it."""
    write_pages(folder, {}, {board.setting.board: board for board in boards}, {})
    return folder / "index.html"
