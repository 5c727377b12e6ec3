"""What `--task` refers to: a built-in task or one of its members, a definition, data files or a Hub data set."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.data.catalog import builtin_paths
from harness.data.content import SPLIT_NAMES
from harness.data.definition import FORMAT, Definition, define, read_definition
from harness.data.hub_datasets import PREFIX
from harness.data.table.data_files import tables_among
from harness.errors import HarnessError
from harness.names import fold, match


@dataclass(frozen=True)
class Origin:
    definition: Definition
    asked: tuple[str, ...]
    """The sets to load."""
    home: Path
    """The folder that local paths start from."""
    source: str
    """The canonical way to ask for this."""
    builtin: bool = False


def ad_hoc(name: str, source: str, keys: dict[str, Any]) -> Origin:
    """A task of one table that has no definition."""
    safe = re.sub(r"[^\w-]+", "-", name).strip("-")[:48] or "data"
    definition = define({"format": FORMAT, "name": safe, "title": name} | keys, "the reading options")
    return Origin(definition, (safe,), Path(), source)


def _builtin(source: str) -> Origin:
    paths = builtin_paths()
    name, _, member = source.partition("/")
    for suite in paths if fold(name) not in map(fold, paths) else ():
        for own in read_definition(paths[suite]).sets:
            if fold(own) == fold(name):
                raise HarnessError(f"'{source}' is a member of a suite. Ask for {suite}/{own}.")
    path = paths[match(name, paths, "task")]
    definition = read_definition(path)
    asked = (match(member, definition.sets, f"set of {path.stem}:"),) if member else tuple(definition.sets)
    canonical = path.stem if len(asked) == len(definition.sets) else f"{path.stem}/{asked[0]}"
    return Origin(definition, asked, path.parent, canonical, builtin=True)


def _listed(text: str) -> list[Path]:
    """The files in `a.csv,b.csv`. A later one may also be named from a folder above the first."""
    first, *others = (Path(name.strip()).expanduser() for name in text.split(",") if name.strip())
    homes = [*first.parents, Path()] if first.is_absolute() else [Path(), *first.parents]
    files = [first, *(next((home / name for home in homes if (home / name).is_file()), name) for name in others)]
    for file in files:
        if not file.is_file():
            raise HarnessError(f"{file} does not exist. Give data files with commas between them, or their folder.")
    return list(dict.fromkeys(Path(os.path.normpath(file.absolute())) for file in files))


def _several(text: str, path: Path, keys: dict[str, Any]) -> Origin:
    """A folder's data files, with those in its subfolders `train`, `dev` and `test`, or a list of files."""
    if path.is_dir():
        home = path.resolve()
        found = [*home.glob("*"), *(file for file in home.glob("*/*") if fold(file.parent.name) in SPLIT_NAMES)]
        names = tables_among([file.relative_to(home).as_posix() for file in found if file.is_file()], path)
        name, source = home.name, str(home)
    else:
        files = _listed(text)
        home = Path(os.path.commonpath([file.parent for file in files]))
        names = [file.relative_to(home).as_posix() for file in files]
        name, source = files[0].stem, str(home / ",".join(names))
    return ad_hoc(name, source, keys | {"files": {"found": [str(home / each) for each in names]}})


def resolve(source: str | Path, keys: dict[str, Any] | None = None) -> Origin:
    """Find a task without loading it. `keys` are reading options, which override a definition's own."""
    text, keys = str(source), keys or {}
    if text.startswith(PREFIX):
        hub = text.removeprefix(PREFIX).removeprefix("//datasets/")
        return ad_hoc(hub.rpartition("/")[2], text, keys | {"hub": hub})
    path = Path(text).expanduser()
    is_builtin = not path.suffix and fold(text.partition("/")[0]) in map(fold, builtin_paths())
    if is_builtin or not (path.suffix or path.exists() or path.is_absolute()):
        origin = _builtin(text)
        if keys:
            raise HarnessError(f"{origin.source} is built in, so it takes no reading options: {', '.join(keys)}.")
        return origin
    if (path / "task.toml").is_file():
        path /= "task.toml"
    if path.is_dir() or ("," in text and not path.exists()):
        return _several(text, path, keys)
    if not path.is_file():
        raise HarnessError(f"{path} does not exist. Give a data file, a TOML, or a name from `harness list tasks`.")
    path = path.absolute()
    if path.suffix.lower() != ".toml":
        return ad_hoc(Path(path.name.removesuffix(".gz")).stem, str(path), keys | {"files": {"all": str(path)}})
    definition = read_definition(path, keys)
    return Origin(definition, tuple(definition.sets), path.parent, str(path))
