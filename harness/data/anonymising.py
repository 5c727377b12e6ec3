"""New ids and a new order for a kit's items, so that nothing public depends on a private label.

Files are often sorted by label. The test ids would then give the labels away, and so would the gaps in the train ids.
"""

import hashlib
import json
from dataclasses import replace

import numpy as np

from harness.data.items import Items
from harness.data.labels import Split
from harness.data.task import Task


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _renumbered(split: Split, name: str) -> tuple[Split, np.ndarray]:
    """The split in an order that follows from what is published of its items, and their former positions."""
    items = split.items
    annotators = items.annotators and [sorted(names) for names in items.annotators]
    shown = zip(items.texts, items.second or items.texts, annotators or items.texts, strict=True)
    secret = hashlib.sha256(split.soft.tobytes()).hexdigest()  # it only orders the items that look the same
    order = np.argsort([_hash(each) + _hash([secret, at]) for at, each in enumerate(shown)])
    taken, ids = split.take(order), [f"{name}-{number}" for number in range(1, len(split) + 1)]
    votes, by_item = taken.votes, np.lexsort((taken.votes.annotator, taken.votes.item))
    votes = replace(votes, item=votes.item[by_item], annotator=votes.annotator[by_item], label=votes.label[by_item])
    new = Items.of(taken.items.texts, taken.items.second, ids, annotators and [annotators[at] for at in order])
    return replace(taken, items=new, votes=votes), order


def anonymous(task: Task) -> tuple[Task, list[tuple[str, str, str]]]:
    """The task under an identity that is no hash of its private labels, and each item's set, new id and former id."""
    sets, ids = [], []
    public: list[object] = [task.name, task.version]
    for dataset in task.sets:
        for name in ("train", "dev", "practice", "test"):
            if before := getattr(dataset, name):
                after, order = _renumbered(before, name)
                former = before.items.take(order).ids
                ids += [(dataset.info.name, *pair) for pair in zip(after.items.ids, former, strict=True)]
                changed: dict = {name: after} | ({"test_items": after.items} if name == "test" else {})
                if (truth := getattr(dataset, f"{name}_truth", None)) is not None:
                    changed[f"{name}_truth"] = truth[order]
                dataset = replace(dataset, **changed)
        sets.append(dataset)
        public += [replace(dataset, test=None).digest, dataset.practice and dataset.practice.items.digest]
    return replace(task, sets=tuple(sets), identity=_hash(public)[:10]), ids
