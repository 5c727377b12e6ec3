"""Cutting splits, and keeping their texts apart."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from harness.data.content import SPLITS, Content, Part
from harness.data.definition import SetDefinition
from harness.data.items import Items
from harness.data.labels import ANONYMOUS, Split
from harness.data.task import Dataset
from harness.errors import HarnessError

HELD_OUT_SHARE = 0.15
HELD_OUT_MOST = 10_000
CHUNK = 20_000
KEY, FOLDED_KEY = "key", "folded_key"  # optional columns that hold `text_hashes`, for texts too many to read again
SPELLINGS: dict[str, Callable[[str], str]] = {KEY: str.strip, FOLDED_KEY: lambda text: "".join(text.casefold().split())}


def text_hashes(items: Items, kind: str) -> np.ndarray:
    """A 64-bit hash of each item's text and second text: as written (`KEY`), or without case and spaces."""
    if kind in items.table.column_names:
        return items.table[kind].to_numpy()[items.rows]
    spelt, hashes = SPELLINGS[kind], bytearray()
    for start in range(0, len(items), CHUNK):
        part = items.take(slice(start, start + CHUNK))
        for text, second in zip(part.texts, part.second or [""] * len(part), strict=True):
            hashes += blake2b(f"{spelt(text)}\0{spelt(second)}".encode(), digest_size=8).digest()
    return np.frombuffer(hashes, "<u8")


def _hashes(splits: Iterable[Items], kind: str) -> np.ndarray:
    return np.concatenate([text_hashes(items, kind) for items in splits])


def text_keys(*splits: Items, written: np.ndarray | None = None) -> np.ndarray:
    """A number for each item of the splits in turn, shared by texts that differ only in case or spacing.

    It is the hash of the first such text as written, so sorting by it is a fixed shuffle. Keys of different calls
    cannot be compared. `written` are those hashes, if they are at hand.
    """
    _, first, group = np.unique(_hashes(splits, FOLDED_KEY), return_index=True, return_inverse=True)
    return (_hashes(splits, KEY) if written is None else written)[first][group]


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


def _usual_size(train: Sized) -> int:
    return min(HELD_OUT_MOST, round(HELD_OUT_SHARE * len(train)))


def _cut(part: Part, keys: np.ndarray, size: int, stratify: bool = True) -> np.ndarray:
    """A mask of about `size` items that holds all or none of the items with any one text."""
    distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
    groups = max(1, round(size * len(distinct) / len(keys)))
    return (
        np.isin(group, stratified(strata(part.split.labels[first]), groups, distinct)) if stratify else group < groups
    )


def with_private_dev(dataset: Dataset) -> Dataset:
    """The set with its dev split put aside as `practice`, and a new one cut from train."""
    whole, keys = Part(dataset.train, dataset.train_truth), text_keys(dataset.train.items)
    cut = _cut(whole, keys, _usual_size(whole))
    if cut.all():
        raise HarnessError(f"{dataset.info.name} has too few train items to cut a public dev split. Add more items.")
    kept, held = whole.take(~cut), whole.take(cut)
    train, dev = standalone(kept.split, held.split)
    return replace(dataset, train=train, dev=dev, train_truth=kept.truth, dev_truth=held.truth, practice=dataset.dev)


def _drop_overlaps(content: Content, keys: dict[str, np.ndarray], name: str, later: tuple[str, ...]) -> None:
    """Drop one split's items whose text stands in a later split, from the content and from `keys`."""
    held_out = [keys[other] for other in later if other in keys]
    if name in keys and held_out and (seen := np.isin(keys[name], np.concatenate(held_out))).any():
        content.notes.append(f"Dropped {seen.sum():,} {name} items whose text is also in {' or '.join(later)}.")
        content.parts[name], keys[name] = content.parts[name].take(~seen), keys[name][~seen]


def complete(
    content: Content, spec: SetDefinition, limit: int | None, where: str, exact: bool = False, stratify: bool = True
) -> bool:
    """Give the content all three splits, with no train text in dev or test, and at most `limit` train items.

    Texts that differ only in case or spacing count as one, unless `exact`. Returns whether any were counted so.
    """
    parts, notes = content.parts, content.notes
    splits = {name: parts[name].split.items for name in SPLITS if name in parts}
    splits |= {"test": content.unlabelled} if content.unlabelled else {}
    written = _hashes(splits.values(), KEY)
    counted = written if exact else text_keys(*splits.values(), written=written)
    by_split = dict(zip(splits, np.split(counted, np.cumsum([*map(len, splits.values())])[:-1]), strict=True))
    if spec.reader == "table":  # the other readers' dev splits are official, and stay whole
        _drop_overlaps(content, by_split, "dev", ("test",))
        if "dev" in parts and not parts["dev"]:
            del parts["dev"]
    _drop_overlaps(content, by_split, "train", ("dev", "test"))
    train, keys, dev_size = parts["train"], by_split["train"], spec.dev_size
    missing = [name for name in ("test", "dev") if name not in parts and not (name == "test" and content.unlabelled)]
    if (distinct := len(np.unique(keys))) < 2 + len(missing):
        raise HarnessError(f"{where} has too few different texts for train, dev and test: {distinct}. Add more items.")
    usual, content.cut = _usual_size(train), tuple(missing)
    for name in missing:
        size = dev_size if name == "dev" and dev_size and dev_size < len(train) / 2 else usual
        cut = _cut(train, keys, size, stratify)
        parts[name], train, keys = train.take(cut), train.take(~cut), keys[~cut]
        notes.append(f"Cut {len(parts[name]):,} {name} items from train.")
    if limit is not None and limit < len(train):
        notes.append(f"Kept a stratified {limit:,} of {len(train):,} train items.")
        train = train.take(stratified(strata(train.split.labels), limit, keys))
    parts["train"] = train
    return not np.array_equal(counted, written)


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
