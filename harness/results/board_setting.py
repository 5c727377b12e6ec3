"""From a task to a board's setting, and back."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.data.catalog import builtin_paths
from harness.data.loading import load_task, with_exact_texts
from harness.data.lookup import resolve
from harness.data.table.asking import OpenQuestion
from harness.data.table.reading import parse_columns
from harness.data.task import Task
from harness.errors import HarnessError
from harness.results.manifest import Setting, slug


def setting_of(task: Task, out: Path, **options: Any) -> Setting:
    """The board under `out` that a run on `task` belongs on, given the options that make a board of their own."""
    source = task.source.get("source")
    if str(source).partition("/")[0] in builtin_paths():
        source = task.name
    elif isinstance(source, str) and Path(source).is_absolute():
        with suppress(ValueError):  # on Windows, no relative path leads to another drive
            source = Path(os.path.relpath(source, out.resolve())).as_posix()
        source = source if "/" in source else f"./{source}"
    return Setting.model_validate(
        {
            "task": task.name,
            "version": task.version,
            "identity": task.identity,
            "page": task.board_name,
            "source": source if isinstance(source, str) else None,
            "reading": task.source.get("reading") or {},
            **{name: value for name, value in options.items() if name in Setting.model_fields},
            "options": options.get("options", {})
            | {name: options[name] for name in options.keys() - Setting.model_fields.keys()},
            "limit": task.source.get("limit"),
            "metric": task.source.get("metric"),
        }
    )


def task_of(setting: Setting, out: Path, sets: Collection[str] = (), source: str | None = None) -> Task:
    """Load a board's task, from `source` or from where its setting says. Of a built-in suite, only `sets` is read."""
    source = source or _source(setting, out)
    members = [f"{source}/{name}" for name in sorted(sets)] if source in builtin_paths() else []
    parts = [
        load_for(setting, each, setting.metric, reading_for(setting, source))
        for each in (members if members and setting.task not in sets else [source])
    ]
    parts = [as_recorded(setting, part, "The entry") for part in parts]
    datasets = sorted((d for part in parts for d in part.sets), key=lambda d: parts[0].members.index(d.info.name))
    return replace(parts[0], sets=tuple(datasets))


def load_for(setting: Setting, source: Any, metric: Any, reading: dict[str, Any]) -> Task:
    """Load an entry's task. Release 0.1.0 guessed some columns that are now asked about, and recorded no answer.

    For its entries the offered answer is tried, which is safe since their identity then shows whether it was right.
    """
    try:
        return load_task(source, limit=setting.limit, metric=metric, reading=reading)
    except OpenQuestion as question:
        if setting.protocol == 1:
            with suppress(HarnessError):
                answered = reading | {"columns": reading.get("columns", {}) | parse_columns(question.offered)}
                task = load_task(source, limit=setting.limit, metric=metric, reading=answered)
                return as_recorded(setting, task, "The entry")
        raise


def reading_for(setting: Setting, source: object) -> dict[str, Any]:
    """An entry's reading options, unless the task states its identity: it could then not show that they changed it."""
    if setting.reading and isinstance(source, str | Path):
        origin = resolve(source)
        if origin.builtin or origin.definition.identity:
            return {}
    return setting.reading


def as_recorded(setting: Setting, task: Task, where: str) -> Task:
    """The task with the splits that an entry was made on. Those of release 0.1.0 may hold near-duplicate texts."""
    if setting.identity != task.identity and (former := with_exact_texts(task)).identity == setting.identity:
        task = former
    check_identity(setting, task, where)
    return task


def page_names(task: Task) -> set[str]:
    """The folders under submissions/ that may hold a task's entries: today's, and that of release 0.1.0."""
    is_builtin = task.identity not in task.board_name
    return {slug(each.board_name) for each in ([task] if is_builtin else [task, with_exact_texts(task)])}


def check_identity(setting: Setting, task: Task, where: str) -> None:
    if (setting.identity, setting.version) != (task.identity, task.version):
        raise HarnessError(
            f"{where} was made for {setting.task} version {setting.version} ({setting.identity}), but this is "
            f"{task.name} version {task.version} ({task.identity}). Give that task with --task, or predict again."
        )


def _source(setting: Setting, out: Path) -> str:
    if setting.source is None:
        raise HarnessError(f"{setting.task} was not read from a file. Save its data, and give the file with --task.")
    if setting.source in builtin_paths():
        return setting.source
    path = (out / setting.source).resolve()
    if path.is_relative_to((out / "submissions").resolve()):
        raise HarnessError(f"{path} lies among the submissions, which may not bring their own task. Use --task.")
    return str(path) if path.exists() or "," in setting.source or setting.source.startswith(".") else setting.source
