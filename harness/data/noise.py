"""Injected label noise. A draw depends on the split, the setting and the generator alone."""

from dataclasses import replace

import numpy as np

from harness.data.content import LABEL, tallied
from harness.data.labels import Schema, Split, Votes
from harness.errors import HarnessError
from harness.names import match

USAGE = {
    "symmetric": "R",
    "flip": "R",
    "asymmetric": "R",
    "instance": "R",
    "votes": "P,F",
    "spammer": "S",
}
SPAMMER = "injected-spammer"


def _parse(setting: str) -> tuple[str, list[float]]:
    kind, _, numbers = setting.partition(":")
    kind = match(kind, USAGE, "kind of noise")
    try:
        rates = [float(number) for number in numbers.split(",")]
    except ValueError:
        rates = []
    if len(rates) != len(USAGE[kind].split(",")) or not all(0 <= rate <= 1 for rate in rates):
        example = ",".join("0.2" for _ in USAGE[kind].split(","))
        raise HarnessError(
            f"--noise {setting}: write {kind}:{USAGE[kind]} with shares from 0 to 1, as in {kind}:{example}."
        )
    return kind, rates


def parse_noise(setting: str | None) -> str | None:
    """The canonical spelling of a setting, such as `symmetric:0.4`. None, `none` and a rate of 0 give None."""
    if setting is None or setting.strip().lower() in ("", "none"):
        return None
    kind, rates = _parse(setting)
    return f"{kind}:{','.join(f'{rate:g}' for rate in rates)}" if all(rates) else None


def _move(split: Split, target: np.ndarray) -> Split:
    """Give each item its target class. Its votes for the old and the new class trade places."""
    rows, given = np.arange(len(split)), split.labels[:, 0]
    swap = np.tile(np.arange(split.soft.shape[-1], dtype=LABEL), (len(split), 1))
    swap[rows, given], swap[rows, target] = target, given
    votes = replace(split.votes, label=swap[split.votes.item[:, None], split.votes.label])
    return Split(split.items, votes, np.take_along_axis(split.soft, swap[:, None], -1), target[:, None].astype(LABEL))


def _some(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of exactly that share, rounded."""
    return rng.permutation(count) < round(share * count)


def _hardest_moved(split: Split, rate: float) -> np.ndarray:
    from harness.data.weak_model import out_of_fold

    rows, given = np.arange(len(split)), split.labels[:, 0]
    others = out_of_fold(split)[:, 0].copy()
    own = others[rows, given]
    others[rows, given] = -1
    hardest = np.argsort(own - others.max(1), kind="stable")[: round(rate * len(split))]
    return np.where(np.isin(rows, hardest), others.argmax(1), given)


def _with_votes(split: Split, votes: Votes, touched: np.ndarray, schema: Schema) -> Split:
    """The split with other votes. Untouched items keep their labels, which their file may have rounded or drawn."""
    new = tallied(split.items, votes, schema)
    new.soft[~touched], new.labels[~touched] = split.soft[~touched], split.labels[~touched]
    return new


def _redraw_votes(split: Split, items: float, share: float, schema: Schema, rng: np.random.Generator) -> Split:
    votes = split.votes
    redrawn = _some(len(split), items, rng)[votes.item, None] & (rng.random(votes.label.shape) < share)
    label = np.where(redrawn, rng.integers(schema.shape[1], size=redrawn.shape, dtype=LABEL), votes.label)
    touched = np.bincount(votes.item, (label != votes.label).any(1), len(split)) > 0
    return _with_votes(split, replace(votes, label=label), touched, schema)


def _add_spammer(split: Split, share: float, schema: Schema, rng: np.random.Generator) -> Split:
    votes, touched = split.votes, _some(len(split), share, rng)
    drawn = rng.integers(len(schema.classes), size=touched.sum())
    label = np.eye(len(schema.classes))[drawn] if schema.kind == "multi" else drawn[:, None]
    more = Votes(
        np.concatenate([votes.item, np.flatnonzero(touched)], dtype=np.int32),
        np.concatenate([votes.annotator, np.full(len(drawn), len(votes.names))], dtype=np.int32),
        np.concatenate([votes.label, label.astype(LABEL)]),
        (*votes.names, SPAMMER),
    )
    return _with_votes(split, more, touched, schema)


def check_noise(setting: str, schema: Schema, name: str) -> None:
    """Refuse a setting that has no meaning for the set called `name`."""
    kind, _ = _parse(setting)
    if schema.kind == "multi" and kind not in ("votes", "spammer"):
        raise HarnessError(
            f"{name} is multi-label, so an item has no single class for {kind} noise to move. "
            "Use --noise votes:P,F or spammer:S."
        )


def add_noise(split: Split, setting: str, schema: Schema, rng: np.random.Generator) -> Split:
    """The same items with noisy votes and labels."""
    kind, rates = _parse(setting)
    if kind == "votes":
        return _redraw_votes(split, rates[0], rates[1], schema, rng)
    if kind == "spammer":
        return _add_spammer(split, rates[0], schema, rng)
    if kind == "instance":
        return _move(split, _hardest_moved(split, rates[0]))
    classes, given = len(schema.classes), split.labels[:, 0]
    least, most = {"symmetric": (0, classes - 1), "flip": (1, classes - 1), "asymmetric": (1, 1)}[kind]
    step = (rng.random(len(split)) < rates[0]) * rng.integers(least, most, len(split), endpoint=True)
    return _move(split, (given + step) % classes)
