"""What `harness show TASK` says: sizes, class balance, votes per item and agreement."""

from dataclasses import asdict
from typing import Any

from harness.crowd.agreement import agreement, krippendorff_alpha
from harness.data.labels import ANONYMOUS, Schema, Split
from harness.data.loading import load_task
from harness.data.task import Dataset


def _describe_split(split: Split, schema: Schema) -> dict[str, Any]:
    shares = split.labels.mean(0) if schema.kind == "multi" else split.hard[:, 0].mean(0, dtype=float)
    return {
        "items": len(split),
        "votes_per_item": len(split.votes) / len(split),
        "annotators": len(set(split.votes.annotator[split.votes.annotator != ANONYMOUS].tolist())),
        "agreement": agreement(split.votes, schema),
        "alpha": krippendorff_alpha(split.votes, schema),
        "balance": dict(zip(schema.classes, shares.tolist(), strict=True)),
    }


def _describe_set(dataset: Dataset) -> dict[str, Any]:
    info = dataset.info
    splits = {"train": dataset.train, "dev": dataset.dev, "test": dataset.test}
    private = {"items": len(dataset.test_items)}
    return {
        "kind": info.schema.kind,
        "classes": list(info.schema.classes),
        "language": info.language,
        "metric": info.metric,
        "true_labels": dataset.train_truth is not None,
        "splits": {name: _describe_split(split, info.schema) if split else private for name, split in splits.items()},
    }


def describe_task(name: Any, **options: Any) -> dict[str, Any]:
    """A task's facts as plain JSON values. The arguments are those of `load_task`."""
    task = load_task(name, **options)
    facts = {key: getattr(task, key) for key in ("name", "version", "identity", "title", "citation", "licence")}
    return facts | {
        "sets": {dataset.info.name: _describe_set(dataset) for dataset in task.sets},
        "published": [asdict(figure) for figure in task.published],
        "notes": list(task.notes),
    }
