"""Keeping `leaderboard/` in step with `submissions/`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.boards.board import Board, read_board, read_boards, shipped_board, shipped_folder
from harness.boards.ranking import rank
from harness.boards.render.pages import site
from harness.boards.render.tables import one_line
from harness.boards.rows import results_of
from harness.data.loading import load_task
from harness.data.task import Task
from harness.errors import HarnessError
from harness.files import cache_folder, write_text
from harness.progress import note
from harness.results import submission as stored
from harness.results.board_setting import page_names, task_of
from harness.results.manifest import Manifest, Setting
from harness.results.scores import gold_of


@dataclass
class Rebuild:
    """What a rebuild found."""

    boards: dict[str, Board] = field(default_factory=dict)
    """The boards that were recomputed."""
    damaged: list[str] = field(default_factory=list)
    """A message for each submission that could not be scored."""
    unverified: dict[str, str] = field(default_factory=dict)
    """The boards whose labels could not be had, with the reason. They stay as they were."""
    changed: list[str] = field(default_factory=list)
    """The files that differ from what the submissions give."""

    def summary(self, check: bool) -> list[str]:
        lines = [f"Left off the board: {message}" for message in self.damaged]
        lines += [f"{name} stays as it was, unverified: {reason}" for name, reason in self.unverified.items()]
        if check and self.changed:
            lines.append(f"Stale: {', '.join(self.changed)}. Run `harness leaderboard`.")
        counts = f"Boards {'checked' if check else 'rebuilt'}: {len(self.boards)}. Unverified: {len(self.unverified)}."
        files = f"Files {'stale' if check else 'changed'}: {len(self.changed)}."
        return [*map(one_line, lines), f"{counts} Damaged submissions: {len(self.damaged)}. {files}"]


def page_of(out: Path, setting: Setting) -> Path:
    """The Markdown page that shows a board."""
    return (out / "leaderboard" / setting.board).parent / "README.md"


def update_board(out: Path, task: Task, setting: Setting, saved: stored.Submission | None = None) -> Board | None:
    """Recompute one board and bring the pages up to date. Returns the board, or None if its labels cannot be had.

    `saved` is an entry of the board with the probabilities as they are stored, which then need not be read again.
    """
    with stored.lock(out):
        if _stamp(out, task, setting).exists():
            return read_board(out / "leaderboard" / f"{setting.board}.json")
        outcome = Rebuild()
        _recompute(out, setting.board, outcome, {(task.identity, setting.metric): task}, saved=saved)
        for message in outcome.damaged:
            note(one_line(f"Left off the board: {message}"))
        if outcome.unverified:
            note(one_line(f"The board was not updated. {outcome.unverified[setting.board]}"))
            return None
        before = read_boards(out / "leaderboard")
        _publish(out, before, before | outcome.boards, write=True)
        if not outcome.damaged:
            write_text(_stamp(out, task, setting), "")
    return outcome.boards.get(setting.board)


def rebuild(out: Path, source: str | None = None, *, write: bool = True) -> Rebuild:
    """Recompute every board, or with `source` those of one task, whose labels are then read from there."""
    if not (out / "submissions").is_dir():
        raise HarnessError(f"{out} has no submissions folder. Make an entry with `harness run`, or give --out.")
    tasks: dict[tuple[str, str | None], Task] = {}
    only = None
    if source:
        task = load_task(source)
        tasks[task.identity, None] = task
        only = page_names(task)
        source = source if len(task.sets) == len(task.members) else task.name  # a board holds a suite's every set
    outcome = Rebuild()
    with stored.lock(out):
        before = read_boards(out / "leaderboard")
        names = {f"{path.parent.name}/{path.name}" for path in _folders(out / "submissions", "*/*")} | before.keys()
        asked = [name for name in sorted(names) if not only or name.partition("/")[0] in only]
        if source and not asked:
            raise HarnessError(f"{out / 'submissions'} has no entry for {source}. Enter one with `harness submit`.")
        for name in asked:
            _recompute(out, name, outcome, tasks, source)
        kept = {name: board for name, board in before.items() if name not in asked or name in outcome.unverified}
        outcome.changed = _publish(out, before, kept | outcome.boards, write)
    return outcome


def _folders(root: Path, pattern: str) -> list[Path]:
    found = [path for path in sorted(root.glob(pattern)) if path.is_dir()]
    return [path for path in found if not any(part.startswith(".") for part in path.relative_to(root).parts)]


def _recompute(
    out: Path,
    name: str,
    outcome: Rebuild,
    tasks: dict[tuple[str, str | None], Task],
    source: str | None = None,
    saved: stored.Submission | None = None,
) -> None:
    manifests = {}
    for path in _folders(out / "submissions" / name, "*"):
        try:
            manifest = stored.read_manifest(path)
            if (home := stored.folder(manifest, out)) != path:
                raise HarnessError(f"{path} is not where its manifest puts it. Move it to {home}.")
            manifests[path] = manifest
        except (HarnessError, OSError) as error:
            outcome.damaged.append(str(error))
    if not manifests:
        return
    try:
        task, setting = _find_task(out, list(manifests.values()), tasks, source)
    except (HarnessError, OSError) as error:
        outcome.unverified[name] = str(error)
        return
    entries = {}
    for path, manifest in manifests.items():
        try:
            submission = saved if saved and saved.manifest == manifest else stored.load(path, manifest.setting.split)
            entries[path.name] = results_of(submission, task, str(path))
        except (HarnessError, OSError) as error:
            outcome.damaged.append(str(error))
    if entries:
        outcome.boards[name] = rank(task, setting, entries, shipped_board(setting, out))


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
                task = replace(task, sets=tuple(sets[name] for name in task.members if name in sets))
            for dataset in task.sets:
                gold_of(dataset, setting.split)
        except (HarnessError, OSError) as error:
            failures.append(error)
            continue
        tasks.clear()
        tasks[setting.identity, setting.metric] = task
        return task, setting
    raise failures[0]


def _publish(out: Path, before: dict[str, Board], after: dict[str, Board], write: bool) -> list[str]:
    """Write the files that differ, and remove those that only the former boards made."""
    folder, files = out / "leaderboard", site(after.values())
    shrunk = any(name not in after or len(after[name].tables) < len(board.tables) for name, board in before.items())
    gone = [name for name in site(before.values()) if name not in files and (folder / name).is_file()] if shrunk else []
    changed = [name for name, text in files.items() if _content(folder / name).replace(b"\r\n", b"\n") != text.encode()]
    if write:
        for name in changed:
            write_text(folder / name, files[name])
        for name in gone:
            (folder / name).unlink()
    return sorted([*changed, *gone])


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _stamp(out: Path, task: Task, setting: Setting) -> Path:
    """A file that exists if this board's pages were last made from these same submissions, data and code."""
    package, boards = Path(__file__).parents[1], out / "leaderboard"
    paths = [
        *(out / "submissions" / setting.board).glob("*/*"),
        *(boards / setting.board).parent.glob("*"),
        *boards.glob("*.*"),
        shipped_folder() / f"{setting.board}.json",
        *(path for part in ("boards", "results", "scoring") for path in (package / part).rglob("*.*")),
    ]
    digest = hashlib.sha256(repr((replace(task, sets=()), [(d.info, d.hashes) for d in task.sets])).encode())
    for path in sorted(path for path in paths if path.suffix != ".pyc"):
        digest.update(bytes(path.resolve()) + hashlib.sha256(_content(path)).digest())
    return cache_folder("boards") / digest.hexdigest()[:32]
