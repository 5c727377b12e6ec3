"""Hedderich et al.'s tables of news headlines. Train has noisy labels, and a second file has the true ones."""

import csv
from pathlib import Path

import numpy as np

from harness.data.content import Content, Part, plainly_labelled, spellings
from harness.data.definition import SetDefinition
from harness.data.items import Items
from harness.data.labels import Split


def _split(path: Path, definition: SetDefinition) -> Split:
    with path.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    number = spellings(definition.classes, definition.values)
    labels = np.array([number[row["label"]] for row in rows])
    return plainly_labelled(Items.of([row["news_title"] for row in rows]), labels, definition.label_schema)


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    train, truth, test = (_split(paths[role][0], definition) for role in ("train", "truth", "test"))
    if train.items.texts != truth.items.texts:
        raise ValueError("`train` and `truth` must list the same headlines in the same order")
    return Content(definition.label_schema, {"train": Part(train, truth.labels), "test": Part(test)})
