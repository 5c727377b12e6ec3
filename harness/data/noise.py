"""Injected label noise. A draw depends on the split, the setting and the generator alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.data.content import LABEL, tallied
from harness.data.labels import Schema, Split, Votes
from harness.errors import HarnessError
from harness.names import match
from harness.user_code import calling, names_code, own_function

SPAMMER = "injected-spammer"


def _move(split: Split, target: np.ndarray) -> Split:
    """Give each item and head its target class. Its votes for the old and the new class trade places."""
    target = target.reshape(split.labels.shape).astype(LABEL)
    swap = np.tile(np.arange(split.soft.shape[-1], dtype=LABEL), (*target.shape, 1))
    rows, heads = np.arange(len(split)).reshape(-1, 1), np.arange(split.soft.shape[1])
    swap[rows, heads, split.labels], swap[rows, heads, target] = target, split.labels
    votes = replace(split.votes, label=swap[split.votes.item[:, None], heads, split.votes.label])
    return Split(split.items, votes, np.take_along_axis(split.soft, swap, -1), target)


def _some(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of exactly that share, rounded."""
    return rng.permutation(count) < round(share * count)


def _step(split: Split, rng: np.random.Generator, rate: float, least: int, most: int) -> Split:
    """With probability `rate`, move a label on by `least` to `most` classes."""
    step = (rng.random(len(split)) < rate) * rng.integers(least, most, len(split), endpoint=True)
    return _move(split, (split.labels[:, 0] + step) % split.soft.shape[-1])


def _move_hardest(split: Split, schema: Schema, rng: np.random.Generator, rate: float) -> Split:
    from harness.data.weak_model import out_of_fold

    rows, given = np.arange(len(split)), split.labels[:, 0]
    others = out_of_fold(split)[:, 0].copy()
    own = others[rows, given]
    others[rows, given] = -1
    hardest = np.argsort(own - others.max(1), kind="stable")[: round(rate * len(split))]
    return _move(split, np.where(np.isin(rows, hardest), others.argmax(1), given))


def _with_votes(split: Split, votes: Votes, touched: np.ndarray, schema: Schema) -> Split:
    """The split with other votes. Untouched items keep their labels, which their file may have rounded or drawn."""
    new = tallied(split.items, votes, schema)
    new.soft[~touched], new.labels[~touched] = split.soft[~touched], split.labels[~touched]
    return new


def _redraw_votes(split: Split, schema: Schema, rng: np.random.Generator, items: float, share: float) -> Split:
    votes = split.votes
    redrawn = _some(len(split), items, rng)[votes.item, None] & (rng.random(votes.label.shape) < share)
    label = np.where(redrawn, rng.integers(schema.shape[1], size=redrawn.shape, dtype=LABEL), votes.label)
    touched = np.bincount(votes.item, (label != votes.label).any(1), len(split)) > 0
    return _with_votes(split, replace(votes, label=label), touched, schema)


def _add_spammer(split: Split, schema: Schema, rng: np.random.Generator, share: float) -> Split:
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


@dataclass(frozen=True)
class NoiseKind:
    """All about one kind of noise."""

    add: Callable[..., Split]
    """From a split, its schema, a generator and the rates to the noisy split."""
    rates: str = "R"
    """A letter for each rate that follows the colon."""
    suits_multi: bool = False


KINDS = {
    "symmetric": NoiseKind(lambda split, schema, rng, rate: _step(split, rng, rate, 0, len(schema.classes) - 1)),
    "flip": NoiseKind(lambda split, schema, rng, rate: _step(split, rng, rate, 1, len(schema.classes) - 1)),
    "asymmetric": NoiseKind(lambda split, schema, rng, rate: _step(split, rng, rate, 1, 1)),
    "instance": NoiseKind(_move_hardest),
    "votes": NoiseKind(_redraw_votes, "PF", suits_multi=True),
    "spammer": NoiseKind(_add_spammer, "S", suits_multi=True),
}


OWN: dict[str, NoiseKind] = {}
"""The user's own kinds that this process was given, each by a name that ends in a hash of its source."""


def _load_own(source: Any) -> str:
    name, function = own_function(source, "noise")

    def add(split: Split, schema: Schema, rng: np.random.Generator, rate: float) -> Split:
        with calling("noise", name[:-7]):
            labels = np.asarray(
                function(split.take(np.arange(len(split))), rate, rng)
            )  # a copy, to do with as it likes
        shaped = labels.shape in (split.labels.shape, split.labels.shape[: 1 + (schema.kind == "multi")])
        if not (shaped and np.isin(labels, np.arange(schema.shape[1])).all()):
            raise HarnessError(
                f"The noise {name[:-7]} must return class numbers below {schema.shape[1]}, as items x heads: "
                f"{split.labels.shape}. It returned {labels.dtype} of shape {labels.shape}."
            )
        return _move(split, labels)

    OWN[name] = NoiseKind(add, suits_multi=True)
    return name


def _kind(name: str) -> NoiseKind:
    return OWN.get(name) or KINDS[name]


def _usage(kind: str) -> str:
    return f"{kind}:{','.join(_kind(kind).rates)}"


def _parse(setting: str) -> tuple[str, list[float]]:
    kind, _, numbers = setting.partition(":")
    if kind not in OWN and re.fullmatch(r".+-[0-9a-f]{6}", kind):
        raise HarnessError(f"{kind} is a user's own noise, which runs only when asked. Name its file with --noise.")
    kind = kind if kind in OWN else match(kind, KINDS, "kind of noise")
    try:
        rates = [float(number) for number in numbers.split(",")]
    except ValueError:
        rates = []
    if len(rates) != len(_kind(kind).rates) or not all(0 <= rate <= 1 for rate in rates):
        example = ",".join("0.2" for _ in _kind(kind).rates)
        raise HarnessError(f"--noise {setting}: write {_usage(kind)} with shares from 0 to 1, as in {kind}:{example}.")
    return kind, rates


def parse_noise(setting: Any) -> str | None:
    """The canonical spelling of a setting, such as `symmetric:0.4`. `none`, `clean` and a rate of 0 give None.

    `mine.py:0.3` and `(function, 0.3)` are loaded, and go by the name returned from now on.
    """
    if setting is None or str(setting).strip().lower() in ("", "none", "clean"):
        return None
    if names_code(setting):
        raise HarnessError("Give your own noise a rate, as in --noise mine.py:0.3, or in Python noise=(function, 0.3).")
    source, rate = setting if isinstance(setting, tuple) else str(setting).rpartition(":")[::2]
    setting = f"{_load_own(source)}:{rate}" if names_code(source) else str(setting)
    kind, rates = _parse(setting)
    return f"{kind}:{','.join(f'{rate:g}' for rate in rates)}" if all(rates) else None


def check_noise(setting: str, schema: Schema, name: str) -> None:
    """Refuse a setting that has no meaning for the set called `name`."""
    kind, _ = _parse(setting)
    if schema.kind == "multi" and not _kind(kind).suits_multi:
        suitable = " or ".join(_usage(other) for other in KINDS if KINDS[other].suits_multi)
        raise HarnessError(
            f"{name} is multi-label, so an item has no single class for {kind} noise to move. Use --noise {suitable}."
        )


def add_noise(split: Split, setting: str, schema: Schema, rng: np.random.Generator) -> Split:
    """The same items with noisy votes and labels."""
    kind, rates = _parse(setting)
    return _kind(kind).add(split, schema, rng, *rates)
