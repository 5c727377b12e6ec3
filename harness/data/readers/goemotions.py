"""GoEmotions: the official aggregated splits, and optionally the raw ratings of the train comments."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from harness.data.content import SPLITS, Content, Part, encode, plainly_labelled, spellings, tallied, votes_of
from harness.data.definition import SetDefinition
from harness.data.items import Items
from harness.data.labels import Split

UNCLEAR = "example_very_unclear"


def _official(path: Path, content: Content, number: dict[str, int]) -> Split:
    with path.open(encoding="utf-8", newline="") as stream:
        texts, emotions, ids = zip(*csv.reader(stream, delimiter="\t"), strict=True)
    codes = {own: encode([number[each] for each in own.split(",")], content.schema) for own in set(emotions)}
    return plainly_labelled(Items.of(texts, ids=ids), np.array([codes[own] for own in emotions]), content.schema)


def _rated(official: Items, paths: list[Path], content: Content, number: dict[str, int]) -> Split:
    """The official comments that have a rating, with their raters' votes."""
    text = dict(zip(official.ids, official.texts, strict=True))
    ratings: dict[str, dict[str, list[int]]] = defaultdict(dict)
    unclear = 0
    for path in paths:
        with path.open(encoding="utf-8", newline="") as stream:
            rows = csv.reader(stream)
            comment, rater, flag = map(next(rows).index, ("id", "rater_id", UNCLEAR))
            for row in (row for row in rows if row[comment] in text):
                if row[flag] == "True":
                    unclear += 1
                    continue
                chosen = [number[str(emotion)] for emotion, value in enumerate(row[flag + 1 :]) if value == "1"]
                ratings[row[comment]][row[rater]] = encode(chosen, content.schema)
    if unclear:
        content.notes.append(f"Dropped {unclear:,} ratings that mark their comment as very unclear.")
    ids = [comment for comment in text if comment in ratings]
    items = Items.of([text[comment] for comment in ids], None, ids, [sorted(ratings[comment]) for comment in ids])
    votes = [(at, *vote) for at, comment in enumerate(ids) for vote in sorted(ratings[comment].items())]
    item, raters, labels = zip(*votes, strict=True)
    return tallied(items, votes_of(item, raters, labels, content.schema), content.schema)


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    content, number = Content(definition.label_schema, {}), spellings(definition.classes, definition.values)
    content.parts = {name: Part(_official(paths[name][0], content, number)) for name in SPLITS}
    if "ratings" in paths:
        content.parts["train"] = Part(_rated(content.parts["train"].split.items, paths["ratings"], content, number))
    return content
