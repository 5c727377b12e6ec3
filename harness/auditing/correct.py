"""`harness correct` and `harness.correct`: a copy of the user's data with a review's labels."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from pandas import DataFrame

from harness.auditing.audited_set import AuditedSet, load_whole
from harness.auditing.corrected_cells import edits_of
from harness.auditing.decisions import Paths, with_decisions
from harness.data.definition import reading_keys
from harness.data.downloads import locate
from harness.data.lookup import Origin, ad_hoc, resolve
from harness.data.table.checked_labels import AFTER, BEFORE
from harness.data.table.formats import from_frame
from harness.data.table.reader import files_in, open_all
from harness.data.table.reading import Reading
from harness.data.table.rewriting import rewritten, rewritten_frame
from harness.data.table.workbook_cells import with_members
from harness.errors import HarnessError
from harness.files import atomic


@dataclass(frozen=True, eq=False)
class Correction:
    """What `correct` made."""

    copy: str | DataFrame = field(repr=False)
    """The corrected data, as `audit`, `run` and `load_task` take it: a path, paths with commas, or a frame."""
    changed: int
    """How many checked labels differ from the given label or, where there are votes, from their majority."""
    confirmed: int
    """How many do not."""
    added: tuple[str, ...]
    """The column that marks the checked rows: `label_before_audit`, `label_after_audit`, or both."""

    def __str__(self) -> str:
        columns = {
            BEFORE: f"The labels are corrected in place, and the column {BEFORE} keeps what the checked rows had.",
            AFTER: f"The votes are as they were, and the column {AFTER} has the checked labels.",
        }
        where = shlex.quote(self.copy) if isinstance(self.copy, str) else "the frame"
        checked = self.changed + self.confirmed
        counts = f"Labels checked: {checked:,}. Of those, {self.changed:,} changed from the given label"
        counts += " or the majority of the votes." if AFTER in self.added else "."
        return "\n".join([counts, *(columns[name] for name in self.added), f"The copy is {where}."])


class _Files:
    """A source's files, and where their copies go."""

    def __init__(self, origin: Origin) -> None:
        self.origin, self.spec = origin, origin.definition.sets[origin.asked[0]]
        files = self.spec.files.items()
        self.paths: dict[str, list[Path]] = {
            role: [locate(file, origin.home, origin.source).absolute() for file in own] for role, own in files
        }
        every, source = [path for own in self.paths.values() for path in own], Path(origin.source)
        self.home = source if source.is_dir() else Path(os.path.commonpath([path.parent for path in every]))
        self.is_defined, self.is_single = source.suffix.lower() == ".toml", every == [source]
        self.is_listed = not source.exists()
        self.suffix = re.split(r"(?i)(\.\w+(?:\.gz)?)$", source.name)[1] if self.is_single else ""
        self.stem = source.name.removesuffix(self.suffix) if self.is_single or source.is_dir() else self.home.name
        self.stem = origin.definition.name if self.is_defined else re.sub(r"-corrected(-\d+)?$", "", self.stem)

    def target(self, out: str | Path | None) -> Path:
        if out is None:
            names = (f"{self.stem}-corrected{f'-{n}' if n > 1 else ''}{self.suffix}" for n in count(1))
            return next(Path(name) for name in names if not os.path.lexists(name))
        if os.path.lexists(out := Path(out).expanduser()):
            raise HarnessError(f"{out} exists, and a copy replaces nothing. Give --out a new name.")
        if not out.name.lower().endswith(self.suffix.lower()):
            raise HarnessError(f"The copy keeps its original's format. Give --out a name that ends in {self.suffix}.")
        return out

    def copy_of(self, path: Path, root: Path) -> Path:
        return root if self.is_single else root / path.relative_to(self.home)

    def source(self, root: Path) -> str:
        """How to ask for the copies under `root`."""
        listed = [self.copy_of(path, root) for path in self.paths.get("found", [])] if self.is_listed else [root]
        return ",".join(map(str, listed))

    def write(self, root: Path, before: AuditedSet, after: AuditedSet, in_place: bool) -> tuple[str, list[str]]:
        tables, files = open_all(self.spec, self.paths), files_in(self.paths)
        every_edit = list(edits_of(tables, self.spec, before, after, in_place))
        new: dict[Path, dict[str, bytes]] = {path: {} for _, path, _ in files}
        for (_, path, file), (_, table), edits in zip(files, tables, every_edit, strict=True):
            new[path] |= {file.member: rewritten(file, table, edits, self.spec.encoding)} if edits else {}
        for path, members in new.items():
            (copy := self.copy_of(path, root)).parent.mkdir(parents=True, exist_ok=True)
            content = members.get("") or path.read_bytes()
            copy.write_bytes(with_members(content, members) if any(members) else content)
        if self.is_defined:
            keys = self.origin.definition.model_dump(mode="json", exclude_defaults=True, exclude={"identity"})
            names = {role: [p.relative_to(self.home).as_posix() for p in own] for role, own in self.paths.items()}
            keys["sets"][self.origin.asked[0]]["files"] = names
            (root / "task.toml").write_bytes(tomlkit.dumps(keys).encode())
        return self.source(root), [title for edits in every_edit for title in edits]


def _verified(write: Callable[[bool], tuple[Any, list[str]]], after: AuditedSet, reading: Any) -> tuple[Any, list[str]]:
    """A copy that reads back as it should. Where a label's cell cannot be replaced, as a formula's, none is."""

    def attempt(in_place: bool) -> tuple[Any, list[str]]:
        copy, titles = write(in_place)
        again = load_whole(copy, reading)
        if again.fingerprint != after.fingerprint or not np.array_equal(again.checked, after.checked):
            raise ValueError("it would not read back the same")
        return copy, titles

    with suppress(HarnessError, ValueError, TypeError, LookupError):
        return attempt(True)
    try:
        return attempt(False)
    except (HarnessError, ValueError, TypeError, LookupError) as error:
        raise HarnessError(
            f"No copy of {after.title} was made: {str(error).rstrip('.')}. Run `harness audit` with --decisions: the "
            "items.csv of that audit has the corrected labels."
        ) from error


def correct(
    source: str | Path | DataFrame,
    decisions: Paths,
    *,
    reading: Reading | Mapping[str, Any] | None = None,
    out: str | Path | None = None,
) -> Correction:
    """Copy the audited data in its own format, with the labels that a review decided. The source is never changed.

    `decisions` is the path of a file that a report downloaded, or several. `reading` is as in the audit. `out` is the
    copy's path, a new folder if there are several files; by default `NAME-corrected` in the current folder. A frame's
    copy is only returned.
    """
    is_frame, keys, before = not isinstance(source, str | Path), reading_keys(reading), load_whole(source, reading)
    if is_frame and out is not None:
        raise HarnessError("A frame's copy is returned as `copy`, and not written. Leave `out` out.")
    if not before.is_own_table:
        raise HarnessError(
            f"{source} is not a table of your own, so there is no file to copy. Run `harness audit` on it with "
            "--decisions: the items.csv of that audit has the corrected labels, and is a task."
        )
    after = with_decisions(before, decisions)
    if np.array_equal(after.checked, before.checked):
        raise HarnessError(f"These decisions change nothing in {after.title}: it has them all, or there are none.")
    if isinstance(source, str | Path):
        files = _Files(resolve(source, keys))
        with atomic(target := files.target(out)) as scratch:
            _, titles = _verified(lambda in_place: files.write(scratch, before, after, in_place), after, reading)
        copy = files.source(target)
    else:

        def write(in_place: bool) -> tuple[Any, list[str]]:
            spec = ad_hoc("frame", "the frame", keys).definition.sets["frame"]
            (edits,) = edits_of([("all", from_frame(source))], spec, before, after, in_place)
            return rewritten_frame(source, edits), list(edits)

        copy, titles = _verified(write, after, reading)
    given = np.where(after.stated[:, None], after.original, after.split.labels)
    changed = int((after.is_checked & (after.checked != given).any(1)).sum())
    added = tuple(name for name in (BEFORE, AFTER) if name in titles)
    return Correction(copy, changed, int(after.is_checked.sum()) - changed, added)
