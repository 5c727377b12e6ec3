"""The built-in tasks. Only the standard library is imported, so that listing them is instant."""

import tomllib
from importlib.resources import files
from pathlib import Path


def builtin_paths() -> dict[str, Path]:
    """Each built-in task's definition, by name."""
    return {path.stem: path for path in sorted(Path(str(files("harness.tasks"))).glob("*.toml"), key=lambda p: p.stem)}


def builtin_tasks() -> dict[str, str]:
    """Each built-in task's one-line summary, by name."""
    return {name: tomllib.loads(path.read_text("utf-8"))["title"] for name, path in builtin_paths().items()}
