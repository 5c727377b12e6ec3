"""Checking the entries in a pull request. Its files are read from git as data, and never checked out."""

from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from harness.data.task import Task
from harness.errors import Faults, HarnessError
from harness.results import submission as stored
from harness.results.archive import MAX_BYTES, MAX_FILES
from harness.results.board_setting import page_names
from harness.results.intake import check_outside, git, take_in, with_entry
from harness.results.manifest import Manifest, slug
from harness.results.outside_files import receive, visible_scores
from harness.results.receipts import Receipts, now
from harness.results.submit import EntryReport, check_limit


def screen(commit: str, sender: str, task: str | Path | None = None, out: str | Path = ".") -> list[EntryReport]:
    """Do what `harness screen` does: check what merging `commit` would change in the repository checked out at `out`.

    `sender` is the account that opened the pull request. With `task`, the public part of a kit, it may hold nothing but
    entries. Without it, the entries are for built-in tasks, and files outside `submissions/` are left to the reviewer.
    """
    out, reports, entries = Path(out), [], set()
    commit = git(out, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}").decode().strip()
    changed = git(out, "diff", "--name-only", "-z", "--no-renames", f"HEAD...{commit}").decode(errors="replace")
    for path in map(PurePosixPath, filter(None, changed.split("\0"))):
        inside = path.parts[0].casefold() == "submissions"
        if inside and len(path.parts) > 4:
            entries.add(PurePosixPath(*path.parts[:4]))
        elif inside or task:
            reports.append(
                EntryReport(str(path), Faults(["It is no part of an entry. Commit only your entry's folder."]))
            )
    receipts: dict[str, Receipts] = {}
    for folder in sorted(entries):
        reports.append(report := EntryReport(str(folder)))
        with report.faults.noted(), TemporaryDirectory() as scratch:
            copy = _copied(out, commit, folder, Path(scratch))
            try:
                _check(report, copy, folder, sender, task, out, receipts)
            except HarnessError as error:
                raise HarnessError(str(error).replace(str(copy), str(folder))) from error
    return reports


def _copied(out: Path, commit: str, folder: PurePosixPath, copy: Path) -> Path:
    listing = git(out, "ls-tree", "-l", "-z", commit, "--", f"{folder}/").decode(errors="replace")
    files = [
        (*facts.split(), name) for facts, _, name in (line.partition("\t") for line in listing.split("\0") if line)
    ]
    if not files:
        raise HarnessError("It removes an entry. Ask the organiser to do that.")
    if any(mode not in ("100644", "100755") for mode, *_ in files):
        raise HarnessError("It holds a link or a folder. Leave only plain files in it.")
    if len(files) > MAX_FILES or sum(int(file[3]) for file in files) > MAX_BYTES:
        raise HarnessError(f"It holds more than {MAX_FILES} files or 256 MiB. Leave only the predictions in it.")
    for _, _, blob, _, name in files:
        if name.endswith((".json", ".parquet")):
            (copy / PurePosixPath(name).name).write_bytes(git(out, "cat-file", "blob", blob))
    return copy


def _check(
    report: EntryReport,
    copy: Path,
    folder: PurePosixPath,
    sender: str,
    source: str | Path | None,
    out: Path,
    receipts: dict[str, Receipts],
) -> None:
    manifest, faults, exists = (
        with_entry(stored.read_manifest(copy), received=now()),
        report.faults,
        (out / folder).exists(),
    )
    setting, report.team = manifest.setting, manifest.entry.team
    if (home := stored.folder(manifest, Path()).as_posix()) != str(folder):
        faults.append(f"It is not where its manifest puts it, which is {home}.")
    if exists and (setting.phase or not report.team or home != str(folder)):
        faults.append("It changes an entry that is final, or is someone else's. Choose another --name.")
    if source and setting.phase and (Path(source) / slug(setting.phase)).is_dir():
        source = Path(source) / slug(setting.phase)
    try:
        submission, task = receive(copy, source, setting.split)
    except HarnessError:
        with faults.noted():
            check_outside(manifest)
        raise
    with faults.noted():
        check_outside(manifest, task)
    with faults.noted():
        _check_sender(manifest, task, sender)
    if slug(setting.page) not in page_names(task):
        raise HarnessError(f"The entries for {task.name} lie in submissions/{slug(task.board_name)}.")
    if faults:
        return
    page = receipts[slug(setting.page)] = receipts.get(slug(setting.page)) or take_in(out, slug(setting.page))
    check_limit(manifest, task, page)
    page.add(out / folder, with_entry(manifest, number=page.next_number(manifest)), {})
    phase, said = task.phase(setting.phase), ["is in order."]
    for name, own in ({} if phase else visible_scores(submission, task, None, str(folder))).items():
        said.append("{}, {}: {:.4f}.".format(name, *next(iter(own.items()))))
    if phase and phase.is_over(now()):
        said.append("The phase has closed, so it would be listed and not ranked.")
    if exists:
        said.append(f"It replaces the team's entry: after merging, run `harness leaderboard --adopt {folder}`.")
    report.outcome = " ".join(said)


def _check_sender(manifest: Manifest, task: Task, sender: str) -> None:
    """A team that the task does not list is one person, and has the name of their account."""
    own = [team for team, accounts in task.teams.items() if sender.casefold() in map(str.casefold, accounts)]
    own = own if task.teams else [sender]
    if not own:
        raise HarnessError(f"{sender} is in none of the task's `teams`. Ask the organiser to add you.")
    if slug(manifest.entry.team or "") not in map(slug, own):
        whose = f"is an entry of {manifest.entry.team}" if manifest.entry.team else "names no team"
        raise HarnessError(f"It {whose}, and {sender} sends for {' or '.join(own)}. Give that as --team.")
