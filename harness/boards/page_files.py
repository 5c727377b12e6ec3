"""Writing the files of a leaderboard folder, and never over someone's work."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.boards.board import Board
from harness.boards.render.pages import GENERATED, site
from harness.boards.render.tables import one_line
from harness.boards.shipped import ITEM_VALUES
from harness.files import KEPT, RECORD, atomic, foreign, read_hashes, replace_own, set_aside, sha256_of
from harness.progress import note

EARLIER_PAGES = f"earlier-pages.zip{KEPT}"


def write_pages(
    folder: Path,
    before: Mapping[str, Board],
    after: Mapping[str, Board],
    item_values: Mapping[str, bytes],
    *,
    write: bool = True,
    replace: bool = False,
) -> tuple[list[str], list[str]]:
    """Turn the files of the boards `before` into those of the boards `after`.

    Returns the names of the files that differed, and of those among them that are someone else's and were left.
    """
    files: dict[str, bytes | None] = {name: text.encode() for name, text in site(after.values()).items()}
    files |= {name + ITEM_VALUES: content for name, content in item_values.items()}
    recorded = read_hashes(folder / RECORD)
    former = [] if recorded else [*(site(before.values()) if before else ()), *_named_after_boards(folder)]
    files |= dict.fromkeys(_left_over(folder, {*former, *recorded} - files.keys(), before, after))

    differing = foreign(folder, files, {name: sha256_of(new) for name, new in files.items() if new is not None})
    changed = sorted({*differing, *(name for name in files if not (folder / name).exists())})
    unrecorded = [name for name in differing if name in former and not recorded and _looks_ours(folder / name)]
    earlier = {name: sha256_of(folder / name) for name in unrecorded}
    left = sorted(foreign(folder, differing, earlier | recorded))
    if not write:
        return changed, left
    if unrecorded:
        _keep_copies(folder, unrecorded)
    for name in left if replace else []:
        note(one_line(f"{folder / name} was kept as {set_aside(folder / name).name}."))
    return changed, sorted(replace_own(folder, files, earlier))


def _named_after_boards(folder: Path) -> list[str]:
    """In a folder as release 0.1.0 left it, the files whose names show that they were made for some board."""
    if not _looks_ours(folder / "index.html"):
        return []
    made = re.compile(r"(quick|deep|paper)([_+].+)?\.(csv|svg)|.+-noise-[0-9a-f]{8}\.svg|README\.md")
    return [_name(path, folder) for path in folder.glob("*/*") if made.fullmatch(path.name)]


def _left_over(folder: Path, names: set[str], before: Mapping[str, Board], after: Mapping[str, Board]) -> list[str]:
    """Those of the named files that belong to no board any more. One that cannot be read may yet own its task's."""
    unread = {
        path.parent
        for path in folder.glob("*/*.json")
        if _name(path, folder) in names and _name(path, folder).removesuffix(".json") not in before
    }
    found = [_name(path, folder) for path in folder.rglob("*") if path.is_file() and path.parent not in unread]
    return [name for name in found if name in names and name.removesuffix(ITEM_VALUES) not in after]


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def left_alone(folder: Path, names: Sequence[str]) -> str:
    return one_line(
        f"Not updated in {folder}, because someone else wrote or edited them: {', '.join(names)}. Move them away, or "
        f"run `harness leaderboard --replace`, which keeps each as NAME{KEPT}."
    )


def _looks_ours(path: Path) -> bool:
    """For a folder without a record, as release 0.1.0 left it. Other files than these are named after a board."""
    if path.is_symlink() or not path.is_file():
        return False
    if path.suffix == ".md":
        return path.read_bytes().rstrip().endswith(GENERATED.encode())
    return path.suffix != ".html" or b"<title>Harness leaderboard</title>" in path.read_bytes()


def _keep_copies(folder: Path, names: Sequence[str]) -> None:
    """Without a record, nothing shows whether someone edited these files."""
    archive = folder / EARLIER_PAGES
    if archive.exists():
        set_aside(archive)
    with atomic(archive) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as copies:
        for name in names:
            copies.writestr(name, (folder / name).read_bytes())
    note(one_line(f"The pages in {folder} were upgraded. The zip archive {archive.name} has them as they were."))
