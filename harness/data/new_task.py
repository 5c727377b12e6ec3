"""The task file that `harness new task` writes."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from harness.data.definition import FORMAT, define, reading_keys
from harness.data.loading import load_task
from harness.data.lookup import resolve
from harness.data.table.reading import PLURAL_ROLES, ROLES, Reading
from harness.errors import HarnessError
from harness.files import write_text

ADVICE = {
    "version": "Raise it when you correct the data.",
    "kind": "single, ordinal or multi",
    "classes": "In scale order if ordinal.",
    "language": "An ISO 639 code, or mul. Only en gets English encoders.",
    "metric": "The metric that tunes and ranks.",
}
# Examples of the keys that the data decides where a definition leaves them out.
FOUND = {"kind": "single", "classes": ["no", "yes"], "language": "en", "metric": "f1_macro"}


def task_template(name: str, folder: Path, data: Path | None = None, reading: Reading | None = None) -> str:
    """A definition to be saved in `folder`. With a data file, it states how that file is read now."""
    files: dict[Any, Any] = resolve(data.resolve()).definition.sets.popitem()[1].files if data else {}
    role = next(iter(files), "all")
    paths = [Path(os.path.relpath(file.path, folder.resolve())).as_posix() for file in files.get(role, ())]
    file = paths if len(paths) > 1 else paths[0] if paths else f"{name}.csv"
    keys = {"format": FORMAT, "name": name, "version": 1, "title": "", "citation": "", "licence": ""}
    keys |= {"max_tokens": 128} | reading_keys(reading)
    spec = define(keys | {"files": {"all": file}}, "the new task").sets[name]
    columns = dict(spec.columns)
    if data:
        (dataset,) = load_task(data.resolve(), reading=reading).sets
        info = dataset.info
        keys |= {"kind": info.schema.kind, "classes": info.schema.classes, "language": info.language}
        keys |= {"metric": info.metric}
        if len(paths) == 1:  # several files may each name their columns otherwise
            columns |= {role: tuple(own) if role in PLURAL_ROLES else own[0] for role, own in dataset.columns.items()}

    def line(key: str, value: object, comment: str | None) -> str:
        return tomlkit.dumps({key: value}).rstrip() + (f"  # {comment}" if comment else "")

    lines = [line(key, value, ADVICE.get(key)) for key, value in keys.items() if key != "columns"]
    if left_out := [f"# {line(key, value, ADVICE[key])}" for key, value in FOUND.items() if key not in keys]:
        lines += ["", "# Left out, these are found from the data.", *left_out]
    lines += ["", "[files]", line(role, file, "Or train, dev and test. A missing split is cut from train.")]
    lines += ["", "[columns]"]
    lines += [("" if role in columns else "# ") + line(role, columns.get(role, ""), ROLES[role]) for role in ROLES]
    return "\n".join(lines) + "\n"


def write_template(name: str, path: Path, data: Path | None = None, reading: Reading | None = None) -> None:
    """Write the definition of a new task, never over an existing file."""
    if path.exists():
        raise HarnessError(f"{path} exists already. Remove it, or choose another name.")
    write_text(path, task_template(name, path.parent, data, reading))
