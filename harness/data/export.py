"""Writing a task as files that load back equal, with or without its test labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from harness.data.content import spelt, tallied
from harness.data.definition import FORMAT
from harness.data.items import Items
from harness.data.labels import ANONYMOUS, Schema, Split
from harness.data.readers.exported import Line
from harness.data.task import Dataset, Task
from harness.files import write_text


def _lines(items: Items, split: Split | None, truth: np.ndarray | None, schema: Schema) -> Iterator[Line]:
    fields: list[dict[str, Any]] = [{"id": id_, "text": text} for id_, text in zip(items.ids, items.texts, strict=True)]
    for key, values in (("second", items.second), ("annotators", items.annotators)):
        for own, value in zip(fields, values or [], strict=False):
            own[key] = value
    if split is not None:
        votes, plain = split.votes, tallied(items, split.votes, schema)
        for item, who, label in zip(votes.item, votes.annotator, votes.label, strict=True):
            fields[item].setdefault("votes", []).append(
                (None if who == ANONYMOUS else votes.names[who], spelt(label, schema))
            )
        for item in np.flatnonzero((plain.soft != split.soft).any((1, 2))):
            fields[item]["soft"] = [[float(str(share)) for share in head] for head in split.soft[item]]
        for item in np.flatnonzero((plain.labels != split.labels).any(1)):
            fields[item]["label"] = spelt(split.labels[item], schema)
    for own, label in zip(fields, [] if truth is None else truth, strict=False):
        own["gold"] = spelt(label, schema)
    return (Line(**own) for own in fields)


def _write_set(dataset: Dataset, folder: Path, test_labels: bool) -> dict[str, Any]:
    info = dataset.info
    splits = {
        "train": (dataset.train.items, dataset.train, dataset.train_truth),
        "dev": (dataset.dev.items, dataset.dev, dataset.dev_truth),
        "test": (dataset.test_items, dataset.test if test_labels else None, None),
    }
    if test_labels and dataset.practice:
        splits["practice"] = (dataset.practice.items, dataset.practice, None)
    files = {name: f"{info.name}-{name}.jsonl" for name in splits}
    for name, split in splits.items():
        lines = (line.model_dump_json(exclude_defaults=True) + "\n" for line in _lines(*split, info.schema))
        write_text(folder / files[name], "".join(lines))
    return {
        "reader": "items",
        "kind": info.schema.kind,
        "classes": list(info.schema.classes),
        "language": info.language,
        "metric": info.metric,
        "max_tokens": info.max_tokens,
        "files": files,
    }


def export_task(task: Task, folder: Path, *, test_labels: bool = True) -> Path:
    """Write the task's loaded sets and `task.toml`, whose path is returned. It states the task's identity.

    Without `test_labels`, a test item keeps its id, texts and annotators' names, and nothing else.
    """
    facts = ("name", "version", "title", "citation", "bibtex", "licence", "identity")
    rules = ("extra_metrics", "max_entries", "counts", "teams")
    definition = {"format": FORMAT} | {key: getattr(task, key) for key in (*facts, *rules) if getattr(task, key)}
    if task.phases:
        definition["phases"] = [phase.model_dump(exclude_none=True) for phase in task.phases]
    definition["sets"] = {dataset.info.name: _write_set(dataset, folder, test_labels) for dataset in task.sets}
    write_text(folder / "task.toml", tomlkit.dumps(definition))
    return folder / "task.toml"
