"""`submissions/<task>/receipts.json`: what was taken in, from whom and when.

Anyone can write a manifest. So a board believes an entry only as far as its receipt, which lies outside its folder.
"""

# ruff: noqa: RUF012  (pydantic copies defaults)

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from harness.data.definition import Moment
from harness.errors import HarnessError
from harness.files import sha256_of, write_text
from harness.results.manifest import Manifest, Record, slug

RECEIPTS = "receipts.json"
EARLIEST = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    """The one place where the clock is read. A time reaches a board only by way of the receipts."""
    return datetime.now(UTC).replace(microsecond=0)


class Receipt(Record):
    """One entry as it was taken in."""

    folder: str
    """Where it lies, as `board/entry`."""
    sha256: dict[str, str]
    """The hash of each of its Parquet files."""
    found: bool = False
    """Whether it was simply there when the receipts began, as an earlier release's entries are."""
    uses: list[str] = []
    """Its marks."""
    team: str | None = None
    """Whose it is."""
    towards: str | None = None
    """The phase, or else the split, towards whose limit it counts."""
    number: int = 0
    """Its place among those entries of its team, from 1."""
    received: Moment | None = None
    """When it came."""


class Receipts(Record):
    """All the receipts of one task. That of a team's replaced or removed entry stays, since it still counts."""

    format: Literal[1]
    """The version of this format."""
    released: dict[str, Moment] = {}
    """For each phase whose hidden scores may be shown, the closing time that had passed."""
    receipts: list[Receipt]
    """By folder. The last one of a folder is in force."""

    def of(self, path: Path) -> Receipt | None:
        place = _place(path)
        return next((each for each in reversed(self.receipts) if each.folder == place), None)

    def of_team(self, manifest: Manifest) -> list[Receipt]:
        """Those that count towards the same limit as this entry."""
        team, towards = slug(manifest.entry.team or ""), manifest.setting.phase or manifest.setting.split
        return [each for each in self.receipts if each.team and (slug(each.team), each.towards) == (team, towards)]

    def next_number(self, manifest: Manifest) -> int:
        return 1 + max((each.number for each in self.of_team(manifest)), default=0) if manifest.entry.team else 0

    def add(self, path: Path, manifest: Manifest, sha256: dict[str, str]) -> None:
        """Vouch for an entry as this manifest gives it. Under its former number, it replaces its former receipt."""
        entry, former = manifest.entry, self.of(path)
        if former and (former.found or former.number == entry.number):
            self.receipts.remove(former)
        new = Receipt(
            folder=_place(path), sha256=sha256, **entry.model_dump(include={"uses", "team", "number", "received"})
        )
        new.towards = entry.team and (manifest.setting.phase or manifest.setting.split)
        self.receipts.append(new)
        own = sorted(self.of_team(manifest), key=lambda each: (each.received or EARLIEST, each.number))
        for each, number in zip(own, sorted(each.number for each in own), strict=True):
            each.number = number  # an entry may be taken in after a later one

    def write(self, home: Path) -> None:
        self.receipts.sort(key=lambda each: each.folder)
        text = self.model_dump_json(indent=1, exclude_defaults=True) + "\n"
        if not (home / RECEIPTS).is_file() or (home / RECEIPTS).read_text("utf-8") != text:
            write_text(home / RECEIPTS, text)


def _place(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def hashes(path: Path) -> dict[str, str]:
    """Of the Parquet files in an entry's folder."""
    return {file.name: sha256_of(file) for file in sorted(path.glob("*.parquet")) if file.is_file()}


def folders(root: Path, pattern: str) -> list[Path]:
    """The folders that match, but for hidden ones."""
    found = (path for path in sorted(root.glob(pattern)) if path.is_dir())
    return [path for path in found if not any(part.startswith(".") for part in path.relative_to(root).parts)]


def read_receipts(home: Path) -> Receipts:
    """The receipts in a task's folder under `submissions/`. If there are none yet, they begin with what is there."""
    if not (home / RECEIPTS).exists():
        found = [Receipt(folder=_place(path), sha256=hashes(path), found=True) for path in folders(home, "*/*")]
        return Receipts(format=1, receipts=found)
    try:
        return Receipts.model_validate_json((home / RECEIPTS).read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        problem = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        raise HarnessError(f"{home / RECEIPTS} is damaged, or from a later release ({problem}). Restore it.") from error
