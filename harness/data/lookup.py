"""What `--task` refers to: a built-in task or one of its members, a definition, a data file or a Hub data set."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.data.catalog import builtin_paths
from harness.data.definition import FORMAT, Definition, define, read_definition
from harness.data.hub_datasets import PREFIX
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
    if not path.is_file():
        problem = "is a folder with no task.toml" if path.is_dir() else "does not exist"
        raise HarnessError(f"{path} {problem}. Give a data file, a task's TOML, or a name from `harness list tasks`.")
    path = path.absolute()
    if path.suffix.lower() != ".toml":
        return ad_hoc(path.stem, str(path), keys | {"files": {"all": str(path)}})
    definition = read_definition(path, keys)
    return Origin(definition, tuple(definition.sets), path.parent, str(path))
