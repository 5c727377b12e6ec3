"""A folder of the files that teams have sent, and the table that says when each came."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from harness.data.table.cells import listed
from harness.data.table.data_files import files_at
from harness.data.table.formats import open_tables
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.results.lewidi_files import official_files
from harness.results.submission import MANIFEST
from harness.results.submit import moment


@dataclass(frozen=True)
class Sent:
    """One entry, as it lies in the inbox."""

    path: Path
    team: str
    name: str
    received: datetime


def _visible(folder: Path) -> list[Path]:
    aside = re.compile(r"\.|~\$|(__MACOSX|Thumbs\.db|desktop\.ini)$")
    return [path for path in sorted(folder.iterdir()) if not aside.match(path.name)]


def _title(path: Path) -> str:
    return unicodedata.normalize("NFC", path.name if path.is_dir() else path.stem)[:150]


def _key(name: str) -> str:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold()).as_posix()


def read_inbox(folder: Path, received: datetime, times: Path | None) -> list[Sent]:
    """`TEAM.csv` is an entry, as is each file or folder in `TEAM/`, unless they are the parts of one submission."""
    if not folder.is_dir():
        raise HarnessError(f"{folder} is no folder. Give the folder that holds a file or a folder for each team.")
    found = []
    for path in _visible(folder):
        if times and path.resolve() == times.resolve():
            continue
        inner = _visible(path) if path.is_dir() else []
        whole = not inner or any(each.name == MANIFEST or official_files({each.name: b""}, "") for each in inner)
        found += [(path, _title(path), "entry")] if whole else [(each, _title(path), _title(each)) for each in inner]
    if not found:
        raise HarnessError(
            f"{folder} is empty. Put each team's file in it, as TEAM.csv, or its files in a folder TEAM."
        )
    keys = {path: _key(path.relative_to(folder).as_posix()) for path, _, _ in found}
    known = _times(times, set(keys.values())) if times else {}
    if times and (missing := [str(path) for path, key in keys.items() if key not in known]):
        raise HarnessError(f"{times} has no time for {listed(missing)}. Add a row for each.")
    return [Sent(path, team, name, known.get(keys[path], received)) for path, team, name in found]


def _times(path: Path, files: set[str]) -> dict[str, datetime]:
    (table,) = open_tables(files_at(path, str(path))[0], Reading())
    column = {name.casefold(): name for name in table.columns}
    if not {"file", "received"} <= column.keys():
        raise HarnessError(f"{path} needs the columns `file` and `received`. It has {listed(table.columns)}.")
    known: dict[str, datetime] = {}
    names, given = (table.texts(column[role]).at() for role in ("file", "received"))
    for row, (name, time) in enumerate(zip(names, given, strict=True)):
        if _key(name) in known:
            raise table.fault(
                row, column["file"], f"{name!r} has a time already. Keep the one of the file that is there."
            )
        if _key(name) in files:
            known[_key(name)] = moment(time, table.place(row))
    return known
