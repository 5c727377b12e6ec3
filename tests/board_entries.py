"""Boards of made-up entries."""

from entries import submission

from harness.boards.ranking import make_board
from harness.boards.rows import results_of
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
