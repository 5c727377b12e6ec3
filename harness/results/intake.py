"""Folders that came into `submissions/` by a merge or a copy, and what a board may believe of any entry."""

import re
import shutil
import subprocess
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import harness.systems
from harness.data.task import Task
from harness.errors import Faults, HarnessError
from harness.results import submission as stored
from harness.results.instructions import utc
from harness.results.manifest import Manifest, slug
from harness.results.receipts import Receipts, folders, hashes, now, read_receipts


def is_reserved(name: str) -> bool:
    """Whether a name reads as a built-in system's, or as one of its variants."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).partition("(")[0]).casefold()

    return letters(name) in {letters(path.stem) for path in Path(harness.systems.__file__).parent.glob("[a-z]*")}


def check_outside(manifest: Manifest, task: Task | None = None, any_name: bool = False) -> None:
    """Refuse an entry that may not be taken in from someone else."""
    entry, setting, faults = manifest.entry, manifest.setting, Faults()
    if not entry.outside or entry.variant:
        faults.append("It claims to be a run made here. Enter it with `harness submit`, which marks it as outside.")
    if is_reserved(entry.system) and not any_name:
        faults.append(f"The name {entry.system!r} is a built-in system's. Choose another --name.")
    if task and not entry.team and task.has_rules:
        faults.append(f"{task.name} has rules for each team's entries. Say whose this is with --team.")
    if task and (task.phases or setting.phase):
        phase = next((phase for phase in task.phases if phase.name == setting.phase), None)
        if not phase or slug(setting.page) != slug(task.board_name):
            faults.append(f"It is for no phase of {task.name}. Enter it with `harness submit`.")
        elif entry.received and entry.received < phase.opens:
            faults.append(f"It came before {phase.name} opened, at {utc(phase.opens)}.")
    faults.refuse()


def with_entry(manifest: Manifest, **fields: object) -> Manifest:
    return manifest.model_copy(update={"entry": manifest.entry.model_copy(update=fields)})


def git(folder: Path, *words: str) -> bytes:
    """What a git command prints. Paths are taken as they are spelt."""
    if not shutil.which("git"):
        raise HarnessError("This needs git. Install it.")
    done = subprocess.run(["git", "--literal-pathspecs", *words], cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise HarnessError(f"`git {words[0]}` failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _merged(path: Path) -> tuple[float, datetime | None]:
    """The place and the time of the commit that brought a folder to this branch. One that none brought comes last."""
    with suppress(HarnessError):
        home = path.parents[1]
        commit = (
            git(home, "log", "--first-parent", "-1", "--format=%H %ct", "--", str(path.absolute())).decode().split()
        )
        if commit and not git(home, "status", "--porcelain", "--", str(path.absolute())):
            place = int(git(home, "rev-list", "--first-parent", "--count", commit[0]))
            return place, min(datetime.fromtimestamp(int(commit[1]), UTC), now())
    return float("inf"), None


def take_in(out: Path, page: str, adopt: Sequence[Path] = ()) -> Receipts:
    """A task's receipts, with new ones for the outside entries that have none. Nothing is written.

    A run without a receipt, or an entry that has changed since, gets one only if it lies under a path in `adopt`.
    """
    receipts, waiting = read_receipts(out / "submissions" / page), []
    for path in folders(out / "submissions" / page, "*/*"):
        receipt, adopted = receipts.of(path), any(path.resolve().is_relative_to(each.resolve()) for each in adopt)
        new = receipt is None or receipt.found
        if not adopted and not (new and path.name.endswith("+outside")):
            continue
        with suppress(HarnessError, OSError):  # the board says what is wrong with it
            manifest = stored.load(path).manifest
            if stored.folder(manifest, out) != path or (not new and stored.is_vouched_for(path, manifest, receipts)):
                continue
            if not manifest.entry.outside:
                receipts.add(path, manifest, hashes(path))
                continue
            if receipt and not adopted and not stored.is_vouched_for(path, manifest, receipts):
                continue
            earlier = bool(receipt and receipt.found and not manifest.setting.phase)
            if not (earlier or adopted):
                check_outside(manifest)
            waiting.append((*_merged(path), earlier, path, manifest))
    # Only between entries that came at once does the sender's own numbering count.
    for _, merged, earlier, path, manifest in sorted(waiting, key=lambda each: (each[0], each[-1].entry.number)):
        number = max(receipts.next_number(manifest), manifest.entry.number if earlier and not merged else 0)
        taken = with_entry(manifest, uses=[], number=number, received=merged or (None if earlier else now()))
        receipts.add(path, taken, hashes(path))
    return receipts


def as_taken_in(submission: stored.Submission, path: Path, receipts: Receipts, task: Task) -> stored.Submission:
    """The submission with its receipt's marks, number and time, or an error if no receipt vouches for it."""
    manifest, receipt = submission.manifest, receipts.of(path)
    vouched, faults = stored.is_vouched_for(path, manifest, receipts), Faults()
    if receipt and not receipt.found:
        manifest = with_entry(manifest, uses=receipt.uses, number=receipt.number, received=receipt.received)
    if receipt is None or manifest.entry.outside or task.phases:
        with faults.noted():
            check_outside(manifest, task, any_name=bool(receipt and not receipt.found))
    if receipt and not vouched:
        faults.append("Its predictions are not those that were taken in.")
    if faults or not vouched:
        cure = [] if vouched or task.phases else [f"If you vouch for it, run `harness leaderboard --adopt {path}`."]
        raise HarnessError(" ".join([f"{path}:", *faults, *cure]))
    if manifest.entry.outside:
        sets = {name: record.model_copy(update={"seconds": None}) for name, record in manifest.sets.items()}
        manifest = with_entry(manifest, controls=[]).model_copy(update={"sets": sets})
    return replace(submission, manifest=manifest)
