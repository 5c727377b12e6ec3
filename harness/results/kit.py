"""An organiser's kit: a public part for participants, and a private part with the test labels."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from harness.data.catalog import builtin_paths
from harness.data.export import export_task
from harness.data.items import Items
from harness.data.loading import load_task
from harness.data.task import Dataset, Task
from harness.errors import HarnessError
from harness.files import atomic, write_text
from harness.names import match
from harness.progress import note
from harness.results.scores import gold_of, items_of
from harness.results.spreadsheet import csv_text

INSTRUCTIONS = Template("""\
# $name

$sets

`task.toml` defines the task. Each line of a `.jsonl` file is an item: its `id`, its `text` and, in train and dev, its
`votes` as pairs of annotator and label. The test labels are private.

## Make predictions

With Harness, run a built-in system or your own (`harness new system mine` writes one):

```sh
harness run --system prior --task task.toml
```

It prints your dev scores and the submission's folder. With any other tool, write a table like `baseline.csv`: a row for
each test item, and for each dev item if you want dev scores, with a probability for each class.

## Check them

```sh
harness score baseline.csv --task task.toml
```

This names any row that the organiser would refuse. Then send the table, or a zip of the submission's folder, with your
team's name.

## Rules

$limit $counts
""")
COUNTS = {"all": "Every entry is ranked.", "last": "Its last entry counts.", "best": "Its best entry on test counts."}


def kit(
    task: Any, folder: str | Path, *, max_entries: int | None = None, counts: str | None = None, **loading: Any
) -> tuple[Path, Path]:
    """Do what `harness kit` does: write a shared task's public and private parts, and return their folders.

    `task` and `loading` are as for `load_task`. A team may make `max_entries` entries, of which `all`, the `last` or
    the `best` counts.
    """
    loaded = load_task(task, **loading)
    for line in loaded.notes:
        note(line)
    rule: Any = match(counts, COUNTS, "--counts") if counts else loaded.counts
    return write_kit(replace(loaded, max_entries=max_entries or loaded.max_entries, counts=rule), Path(folder))


def write_kit(task: Task, folder: Path) -> tuple[Path, Path]:
    """Write `folder/public` and `folder/private`, which are the same task but for the test labels."""
    public, private = folder / "public", folder / "private"
    for part in (public, private):
        if part.exists():
            raise HarnessError(f"{part} exists. Remove it, or name another folder.")
    home, original = Path(task.source["source"]).parent, task
    if task.source["source"].partition("/")[0] not in builtin_paths():
        task = _anonymous(task)
    task = replace(task, extra_metrics=tuple(Path(name).name for name in original.extra_metrics))
    with atomic(public) as shown, atomic(private) as hidden:
        for part in (shown, hidden):
            export_task(task, part, test_labels=part is hidden)
            for name in original.extra_metrics:
                (shutil.copytree if (home / name).is_dir() else shutil.copy)(home / name, part / Path(name).name)
        write_text(shown / "baseline.csv", csv_text(_baseline(task)))
        write_text(shown / "README.md", _instructions(task))
        write_text(hidden / "ids.csv", csv_text(_ids(original, task)))
        write_text(hidden / ".gitignore", "*\n")
    return public, private


def _order(dataset: Dataset) -> np.ndarray:
    """An order of the test items that depends on nothing but what is published of them."""
    items = gold_of(dataset, "test").items
    shown = zip(items.texts, items.second or items.texts, items.annotators or items.texts, strict=True)
    return np.argsort([hashlib.sha256(json.dumps(each).encode()).hexdigest() for each in shown], kind="stable")


def _anonymous(task: Task) -> Task:
    """Test items in a new order with new ids, since files are often sorted by label, under an identity that is not
    a hash of their labels either."""
    sets = []
    for dataset in task.sets:
        test = gold_of(dataset, "test").take(_order(dataset))
        ids = [f"test-{number}" for number in range(1, len(test) + 1)]
        items = Items.of(test.items.texts, test.items.second, ids, test.items.annotators)
        sets.append(replace(dataset, test=test.with_items(items), test_items=items))
    public = [task.name, task.version, *(replace(dataset, test=None).digest for dataset in sets)]
    return replace(task, sets=tuple(sets), identity=hashlib.sha256(json.dumps(public).encode()).hexdigest()[:10])


def _ids(original: Task, published: Task) -> Iterator[dict[str, object]]:
    for before, after in zip(original.sets, published.sets, strict=True):
        same = after.test_items is before.test_items
        former = before.test_items if same else before.test_items.take(_order(before))
        for new, old in zip(after.test_items.ids, former.ids, strict=True):
            yield {"set": after.info.name, "id": new, "original id": old}


def _baseline(task: Task) -> Iterator[dict[str, object]]:
    """The mean train distribution for every item."""
    for dataset in task.sets:
        schema, mean = dataset.info.schema, dataset.train.soft.mean(0, np.float64)
        mean = (mean / mean.sum(-1, keepdims=True)).round(6)
        shares = zip(schema.classes, mean[:, 1] if schema.kind == "multi" else mean[0], strict=True)
        columns = {f"p_{name}": float(share) for name, share in shares}
        for split in ("dev", "test"):
            where = ({"set": dataset.info.name} if len(task.sets) > 1 else {}) | {"split": split}
            yield from ({**where, "id": name, **columns} for name in items_of(dataset, split).ids)


def _instructions(task: Task) -> str:
    sets = [
        f"- {each.info.name}: {len(each.train):,} train, {len(each.dev):,} dev and {len(each.test_items):,} test "
        f"items, ranked by `{each.info.metric}`."
        for each in task.sets
    ]
    limit = f"A team may make {f'up to {task.max_entries}' if task.max_entries else 'any number of'} entries."
    return INSTRUCTIONS.substitute(name=task.name, sets="\n".join(sets), limit=limit, counts=COUNTS[task.counts])
