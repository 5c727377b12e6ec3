"""The Stanford Sentiment Treebank's zip of trees, at sentence level."""

import re
import zipfile
from pathlib import Path

import numpy as np

from harness.data.content import SPLITS, Content, Part, plainly_labelled, spellings
from harness.data.definition import SetDefinition
from harness.data.items import Items

_LEAF = re.compile(r"\(\d ([^()]+)\)")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*", "``": '"', "''": '"', "`": "'"}


def sentence(tree: str) -> str:
    text = " ".join(_LEAF.findall(tree))
    for escape, plain in _ESCAPES.items():
        text = text.replace(escape, plain)
    return text


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    """A sentence whose rating belongs to no class is left out: that is how SST-2 drops the neutral ones."""
    content, number = Content(definition.label_schema, {}), spellings(definition.classes, definition.values)
    with zipfile.ZipFile(paths["all"][0]) as archive:
        for name in SPLITS:
            lines = archive.read(f"trees/{name}.txt").decode().splitlines()
            trees = {str(line): tree for line, tree in enumerate(lines, 1) if tree[1] in number}
            items = Items.of([sentence(tree) for tree in trees.values()], ids=list(trees))
            labels = np.array([number[tree[1]] for tree in trees.values()])
            content.parts[name] = Part(plainly_labelled(items, labels, content.schema))
    return content
