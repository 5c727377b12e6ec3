"""Keeping `leaderboard/` in step with `submissions/`."""

import dataclasses
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.boards import shipped
from harness.boards.board import Board, newest_first, read_board, read_boards
from harness.boards.page_files import left_alone, write_pages
from harness.boards.ranking import Entries, make_board, with_tests
from harness.boards.render import latex
from harness.boards.render.markup import notebook_table
from harness.boards.render.tables import one_line, overview_grid
from harness.boards.rows import ScoredRow, results_of
from harness.data.loading import load_task
from harness.data.task import Task
from harness.errors import HarnessError
from harness.files import cache_folder, sha256_of, write_text
from harness.progress import note
from harness.results import submission as stored
from harness.results.board_setting import page_names, setting_of, task_of
from harness.results.intake import as_taken_in, take_in
from harness.results.manifest import Manifest, Setting
from harness.results.receipts import RECEIPTS, Receipts, folders, now
from harness.results.scores import gold_of
from harness.scoring.own_metric import metric_name
from harness.user_code import names_code


@dataclass(repr=False)
class Leaderboard:
    """What `rank` found. In a notebook it shows a line for each board."""

    boards: dict[str, Board] = field(default_factory=dict)
    """The boards that were recomputed, by `task/conditions`."""
    damaged: list[str] = field(default_factory=list)
    """A message for each submission that could not be scored."""
    unverified: dict[str, str] = field(default_factory=dict)
    """The boards whose labels could not be had, with the reason. They stay as they were."""
    changed: list[str] = field(default_factory=list)
    """The files that differed from what the submissions give."""
    left: list[str] = field(default_factory=list)
    """Those of them that someone else wrote or edited, and that stay as they are."""
    _receipts: dict[str, Receipts] = field(default_factory=dict)
    _entries: dict[str, Entries] = field(default_factory=dict)
    _item_values: dict[str, bytes] = field(default_factory=dict)

    def latex(self, systems: Sequence[str] = (), digits: int = 3, control: str | None = None) -> str:
        """Tables to paste into a paper: systems by noise rate or by set, and ablations by value.

        `systems` keeps to these entries, in this order. `digits` is the number of decimal places. `control` names the
        entry that the significance marks compare with, in place of each system's own control.
        """
        boards = list(self.boards.values())
        if control:
            control = latex.spelled(control, boards)
            boards = [with_tests(board, self._entries[name], control) for name, board in self.boards.items()]
        return latex.tables(boards, systems, digits)

    def bibtex(self, systems: Sequence[str] = ()) -> str:
        """The BibTeX entries of the tasks and systems in those tables."""
        return latex.bibliography(list(self.boards.values()), systems)

    def __repr__(self) -> str:
        return (
            f"<Leaderboard: boards {len(self.boards)}, unverified {len(self.unverified)}, damaged {len(self.damaged)}>"
        )

    def _repr_html_(self) -> str:
        return notebook_table(overview_grid(newest_first(self.boards.values())), repr(self).strip("<>"))


def page_of(out: Path, setting: Setting) -> Path:
    """The Markdown page that shows a board."""
    page = out / "leaderboard" / f"{setting.board}.md"
    return page if setting.phase else page.with_name("README.md")


def update_board(out: Path, task: Task, setting: Setting, saved: stored.Submission | None = None) -> Board | None:
    """Recompute one board and bring the pages up to date. Returns the board, or None if its labels cannot be had.

    `saved` is an entry of the board with the probabilities as they are stored, which then need not be read again.
    """
    if task.phases and not setting.phase:
        return None
    with stored.lock(out):
        if _stamp(out, task, setting).exists():
            return read_board(out / "leaderboard" / f"{setting.board}.json")
        outcome = Leaderboard()
        _recompute(out, setting.board, outcome, {(task.identity, setting.metric): task}, saved=saved)
        for message in outcome.damaged:
            note(one_line(f"Left off the board: {message}"))
        if outcome.unverified:
            note(one_line(f"The board was not updated. {outcome.unverified[setting.board]}"))
            return None
        _write_receipts(out, outcome)
        before = read_boards(out / "leaderboard")
        try:
            _, left = write_pages(out / "leaderboard", before, before | outcome.boards, outcome._item_values)
        except (HarnessError, OSError) as error:
            note(one_line(f"The entry is saved, but the pages were not updated. {error}"))
        else:
            if left:
                note(left_alone(out / "leaderboard", left))
            elif not outcome.damaged:
                write_text(_stamp(out, task, setting), "")
    return outcome.boards.get(setting.board)


def rank(
    out: str | Path = ".",
    task: str | None = None,
    *,
    metrics: Sequence[Any] = (),
    write: bool = True,
    replace: bool = False,
    adopt: Sequence[str | Path] = (),
) -> Leaderboard:
    """Do what `harness leaderboard` does: recompute the boards from the predictions in `out/submissions`.

    With `task`, only that task's boards are made, and its labels are read from there. Unless `write` is false, the
    pages in `out/leaderboard` are brought up to date. A file there that someone else wrote or edited is left as it is,
    or with `replace` renamed to `NAME.kept` and written anew.

    `metrics` are the files or functions of your own metrics. A board that is ranked by another such metric stays as it
    was, since no code runs unless it is named.

    Outside entries that were merged or copied in get their receipts. Runs get one only if they lie under a path in
    `adopt`, by which you vouch for them. Writing also releases the hidden scores of each phase that has closed.
    """
    for metric in metrics:
        if not names_code(metric):
            raise HarnessError(f"--metric {metric}: give the file of a metric of your own. The others need no naming.")
        metric_name(metric)
    out, source = Path(out), task and str(task)
    if not (out / "submissions").is_dir():
        raise HarnessError(f"{out} has no submissions folder. Make an entry with `harness run`, or give --out.")
    for path in map(Path, adopt):
        if not (path.is_dir() and path.resolve().is_relative_to((out / "submissions").resolve())):
            raise HarnessError(f"--adopt {path}: give {out / 'submissions'}, or a folder in it.")
    tasks: dict[tuple[str, str | None], Task] = {}
    only = None
    if source:
        loaded = load_task(source)
        tasks[loaded.identity, None] = loaded
        only = page_names(loaded)
        source = source if len(loaded.sets) == len(loaded.members) else loaded.name  # a board holds a whole suite
    outcome = Leaderboard()
    with stored.lock(out):
        before = read_boards(out / "leaderboard")
        names = {f"{path.parent.name}/{path.name}" for path in folders(out / "submissions", "*/*")} | before.keys()
        asked = [name for name in sorted(names) if not only or name.partition("/")[0] in only]
        if source and not asked:
            raise HarnessError(f"{out / 'submissions'} has no entry for {source}. Enter one with `harness submit`.")
        for name in asked:
            _recompute(out, name, outcome, tasks, source, adopt=[*map(Path, adopt)], release=write)
        if write:
            _write_receipts(out, outcome)
        outcome.boards = {board.setting.board: board for board in newest_first(outcome.boards.values())}
        kept = {name: board for name, board in before.items() if name not in asked or name in outcome.unverified}
        outcome.changed, outcome.left = write_pages(
            out / "leaderboard", before, kept | outcome.boards, outcome._item_values, write=write, replace=replace
        )
    return outcome


def _write_receipts(out: Path, outcome: Leaderboard) -> None:
    for page, receipts in outcome._receipts.items():
        receipts.write(out / "submissions" / page)


def _recompute(
    out: Path,
    name: str,
    outcome: Leaderboard,
    tasks: dict[tuple[str, str | None], Task],
    source: str | None = None,
    saved: stored.Submission | None = None,
    adopt: Sequence[Path] = (),
    release: bool = False,
) -> None:
    manifests = {}
    for path in folders(out / "submissions" / name, "*"):
        try:
            manifest = stored.read_manifest(path)
            if (home := stored.folder(manifest, out)) != path:
                raise HarnessError(f"{path} is not where its manifest puts it. Move it to {home}.")
            manifests[path] = manifest
        except (HarnessError, OSError) as error:
            outcome.damaged.append(str(error))
    if not manifests:
        return
    page = name.partition("/")[0]
    try:
        receipts = outcome._receipts.get(page) or take_in(out, page, adopt)
    except HarnessError as error:
        outcome.damaged.append(outcome.unverified.setdefault(name, str(error)))
        return
    try:  # a folder without a receipt has no say in where the labels lie
        leading = [manifest for path, manifest in manifests.items() if receipts.of(path)] or [*manifests.values()]
        task, setting = _find_task(out, leading, tasks, source)
    except (HarnessError, OSError) as error:
        outcome.unverified[name] = str(error)
        return
    outcome._receipts[page] = receipts
    phase = next((phase for phase in task.phases if phase.name == setting.phase), None)
    scored = dataclasses.replace(task.in_phase(phase), phases=task.phases)
    project = {} if shipped.is_checkout(out) else shipped.project_entries(setting)
    entries: dict[str, dict[str, ScoredRow]] = {}
    for path, manifest in manifests.items():
        if task.phases and not (manifest.setting.phase or manifest.entry.outside):
            continue  # a run is no entry to a competition, and its board would show the hidden scores
        try:
            submission = saved if saved and saved.manifest == manifest else stored.load(path, manifest.setting.split)
            results = results_of(as_taken_in(submission, path, receipts, task), scored, str(path))
            if (receipt := receipts.of(path)) and receipt.found:
                theirs = project.get(path.name, {})
                if task.has_rules or any(
                    results[each].row.score != theirs[each].row.score for each in results.keys() & theirs.keys()
                ):
                    _check_known(path, out / "leaderboard" / f"{name}.json")
            entries[path.name] = results
        except (HarnessError, OSError) as error:
            outcome.damaged.append(str(error))
    if not entries:
        return
    if shipped.is_checkout(out) and shipped.is_public(task):
        outcome._item_values[name] = shipped.item_values(entries)
    entries |= {folder: results | entries.get(folder, {}) for folder, results in project.items()}
    if phase:
        setting = setting_of(task, out, phase=phase.name)
        if release and phase.closes and phase.scores == "hidden" and phase.is_over(now()):
            receipts.released[phase.name] = phase.closes
    released = bool(phase and phase.is_over(receipts.released.get(phase.name)))
    outcome.boards[name], outcome._entries[name] = make_board(scored, setting, entries, released), entries


def _check_known(path: Path, board: Path) -> None:
    """A found run may replace a project's row, or stand among teams, only if it is on the board already."""
    rows = [row for table in getattr(read_board(board), "tables", []) for row in table.rows if not row.shipped]
    if path.name not in {row.entry.folder for row in rows}:
        raise HarnessError(
            f"{path}: Nothing shows that it was run here. To vouch for it, run `harness leaderboard --adopt {path}`."
        )


def _find_task(
    out: Path, manifests: Sequence[Manifest], tasks: dict[tuple[str, str | None], Task], source: str | None
) -> tuple[Task, Setting]:
    """The first task with labels that any of a board's entries leads to. `tasks` holds the last one loaded."""
    failures = []
    wanted = {name for manifest in manifests for name in manifest.sets}
    for setting in {manifest.setting.model_dump_json(): manifest.setting for manifest in manifests}.values():
        try:
            task = tasks.get((setting.identity, setting.metric))
            if not task:
                first = next(iter(next(each for each in manifests if each.setting == setting).sets))
                task = task_of(setting, out, [first], source)
            if missing := wanted.intersection(task.members) - {dataset.info.name for dataset in task.sets}:
                sets = {d.info.name: d for d in (*task_of(setting, out, missing, source).sets, *task.sets)}
                task = dataclasses.replace(task, sets=tuple(sets[name] for name in task.members if name in sets))
            for dataset in task.sets:
                gold_of(dataset, setting.split)
        except (HarnessError, OSError) as error:
            failures.append(error)
            continue
        tasks.clear()
        tasks[setting.identity, setting.metric] = task
        return task, setting
    raise failures[0]


def _stamp(out: Path, task: Task, setting: Setting) -> Path:
    """A file that exists if this board's pages were last made from these same submissions, data and code."""
    package, boards = Path(__file__).parents[1], out / "leaderboard"
    paths = [
        *(out / "submissions" / setting.board).glob("*/*"),
        (out / "submissions" / setting.board).with_name(RECEIPTS),
        *(boards / setting.board).parent.glob("*"),
        *boards.glob("*.*"),
        *(shipped.shipped_folder() / f"{setting.board}{suffix}" for suffix in (".json", shipped.ITEM_VALUES)),
        *(path for part in ("boards", "results", "scoring") for path in (package / part).rglob("*.*")),
    ]
    digest = hashlib.sha256(
        repr((dataclasses.replace(task, sets=()), [(d.info, d.hashes) for d in task.sets])).encode()
    )
    for path in sorted(path for path in paths if path.suffix != ".pyc" and path.is_file()):
        digest.update(bytes(path.resolve()) + sha256_of(path).encode())
    return cache_folder("boards") / digest.hexdigest()[:32]
