"""The built-in tasks. Nothing heavy is imported, so that listing them is instant."""

from importlib.resources import files
from pathlib import Path

from harness.toml_files import read_toml


def builtin_paths() -> dict[str, Path]:
    """Each built-in task's definition, by name."""
    return {path.stem: path for path in sorted(Path(str(files("harness.tasks"))).glob("*.toml"), key=lambda p: p.stem)}


def builtin_tasks() -> dict[str, str]:
    """Each built-in task's one-line summary, by name."""
    return {name: read_toml(path, "task file")["title"] for name, path in builtin_paths().items()}
