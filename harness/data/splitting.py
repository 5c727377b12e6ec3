"""Cutting splits, and keeping their texts apart."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from harness.data.content import Content, Part
from harness.data.items import Items
from harness.data.labels import ANONYMOUS, Split
from harness.errors import HarnessError

HELD_OUT_SHARE = 0.15
HELD_OUT_MOST = 10_000
CHUNK = 20_000
KEY = "key"  # an optional column that holds `text_keys`, for texts too many to read again


def _hashes(items: Items) -> Iterator[bytes]:
    for start in range(0, len(items), CHUNK):
        part = items.take(slice(start, start + CHUNK))
        pairs = zip(part.texts, part.second or [""] * len(part), strict=True)
        texts = (f"{text.strip()}\0{second.strip()}" for text, second in pairs)
        yield b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)


def text_keys(items: Items) -> np.ndarray:
    """A 64-bit hash of each item's text and second text. Sorting by it is a fixed shuffle."""
    if KEY in items.table.column_names:
        return items.table[KEY].to_numpy()[items.rows]
    return np.frombuffer(b"".join(_hashes(items)), "<u8")


def strata(labels: np.ndarray) -> np.ndarray:
    """Each item's class; with several heads, its rarest label, or one more class if it has none."""
    if labels.shape[1] == 1:
        return labels[:, 0]
    return np.where(labels.any(1), np.where(labels, labels.sum(0), len(labels) + 1).argmin(1), labels.shape[1])


def stratified(classes: np.ndarray, size: int, order: np.ndarray) -> np.ndarray:
    """Sorted positions of `size` items in the classes' own proportions: in each class, those lowest in `order`."""
    by_class = np.lexsort((order, classes))
    counts = np.bincount(classes)
    rank = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    progress = (rank + 0.5) / np.repeat(counts, counts)
    return np.sort(by_class[np.argsort(progress, kind="stable")[:size]])


def _cut(part: Part, keys: np.ndarray, size: int) -> np.ndarray:
    """A mask of about `size` items, stratified, that holds all or none of the items with any one text."""
    distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
    groups = max(1, round(size * len(distinct) / len(keys)))
    return np.isin(group, stratified(strata(part.split.labels[first]), groups, distinct))


def complete(content: Content, dev_size: int | None, limit: int | None, where: str) -> None:
    """Give the content all three splits, with no train text in dev or test, and at most `limit` train items."""
    parts, notes = content.parts, content.notes
    train, keys = parts["train"], text_keys(parts["train"].split.items)
    held_out = [part.split.items for name, part in parts.items() if name != "train"]
    held_out += [content.unlabelled] if content.unlabelled else []
    if held_out and (seen := np.isin(keys, np.concatenate([text_keys(items) for items in held_out]))).any():
        notes.append(f"Dropped {seen.sum():,} train items whose text is also in dev or test.")
        train, keys = train.take(~seen), keys[~seen]
    missing = [name for name in ("test", "dev") if name not in parts and not (name == "test" and content.unlabelled)]
    if (distinct := len(np.unique(keys))) < 2 + len(missing):
        raise HarnessError(f"{where} has too few different texts for train, dev and test: {distinct}. Add more items.")
    usual = min(HELD_OUT_MOST, round(HELD_OUT_SHARE * len(train)))
    for name in missing:
        cut = _cut(train, keys, dev_size if name == "dev" and dev_size and dev_size < len(train) / 2 else usual)
        parts[name], train, keys = train.take(cut), train.take(~cut), keys[~cut]
        notes.append(f"Cut {len(parts[name]):,} {name} items from train.")
    if limit is not None and limit < len(train):
        notes.append(f"Kept a stratified {limit:,} of {len(train):,} train items.")
        train = train.take(stratified(strata(train.split.labels), limit, keys))
    parts["train"] = train


def standalone(*splits: Split) -> list[Split]:
    """The splits, each encoded on its own, with one sorted list of just their annotators."""
    used = [{split.votes.names[at] for at in np.unique(split.votes.annotator) if at != ANONYMOUS} for split in splits]
    number = {name: at for at, name in enumerate(sorted(set().union(*used)))}
    result = []
    for split in splits:
        # ANONYMOUS is -1, so it picks the last entry.
        renumbered = np.array([*(number.get(name, ANONYMOUS) for name in split.votes.names), ANONYMOUS], np.int32)
        votes = replace(split.votes, annotator=renumbered[split.votes.annotator], names=tuple(number))
        result.append(replace(split, items=split.items.alone(), votes=votes))
    return result
