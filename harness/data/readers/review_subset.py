"""The published 7,000-review subsets of Yelp and Amazon, whose train file differs in form from dev and test."""

import json
import re
from pathlib import Path

import numpy as np

from harness.data.content import Content, Part, plainly_labelled, spellings
from harness.data.definition import SetDefinition
from harness.data.items import Items
from harness.data.readers.reviews import unescaped

# Dev and test run the title straight into the text, so train is made to match.
_PREFIXES = re.compile(r"\A(?:Title: (.*)\n)?Text: ")


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    content, number = Content(definition.label_schema, {}), spellings(definition.classes, definition.values)
    for name, (path,) in paths.items():
        records = json.loads(path.read_bytes())
        if isinstance(records, list):
            records = {str(at): record for at, record in enumerate(records)}
        texts = [r["ori"] if "ori" in r else _PREFIXES.sub(r"\1", r["sentence"]) for r in records.values()]
        items = Items.of([unescaped(text) for text in texts], ids=list(records))
        labels = np.array([number[record["label"]] for record in records.values()])
        content.parts[name] = Part(plainly_labelled(items, labels, content.schema))
    return content
