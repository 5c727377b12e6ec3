"""A loaded task and its data sets."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.data.items import Items
from harness.data.labels import SetInfo, Split
from harness.errors import HarnessError
from harness.names import match

if TYPE_CHECKING:
    from harness.data.definition import Counts, Phase


@dataclass(frozen=True)
class Published:
    """A score from a paper. It is shown beside ours and never ranked with them."""

    system: str
    set: str
    metric: str
    value: float
    source: str
    noise: str | None = None
    """The canonical spelling of the injected noise, if any."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """One set with all its labels. Systems never see this: they get what `prepare` makes of it."""

    info: SetInfo
    train: Split
    dev: Split
    test_items: Items
    test: Split | None
    """None where the test labels are private."""
    train_truth: np.ndarray | None = None
    """Train items x heads: the true labels, where they are known."""
    dev_truth: np.ndarray | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file read."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The columns that were read from a table, by role."""
    cut: tuple[str, ...] = ()
    """The splits that the files lack, and that were cut from train."""
    practice: Split | None = None
    """In a kit whose dev labels are private: that dev split. `dev` is then a part of the original train."""

    @property
    def has_noisy_dev(self) -> bool:
        """Whether dev's given labels are known to differ from its true ones."""
        return self.dev_truth is not None and not np.array_equal(
            self.dev.soft, self.info.schema.one_hot(self.dev_truth)
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the classes, texts, votes and labels, however their files were saved."""
        digest = hashlib.sha256(json.dumps([self.info.schema.kind, self.info.schema.classes]).encode())
        arrays = [self.train_truth, self.dev_truth]
        for items in (self.train.items, self.dev.items, self.test_items):
            digest.update(json.dumps([items.digest, items.ids, items.annotators]).encode())
        for split in filter(None, (self.train, self.dev, self.test)):
            digest.update(json.dumps(split.votes.names).encode())
            arrays += [split.votes.item, split.votes.annotator, split.votes.label, split.soft, split.labels]
        for array in arrays:
            digest.update(b"-" if array is None else array.astype("<f8").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Task:
    """One set, or a suite of them, with the facts that a board needs."""

    name: str
    """The suite's name, even when one member was asked for."""
    version: int
    """The version of its definition."""
    title: str
    """A one-line summary."""
    sets: tuple[Dataset, ...]
    """The sets that were asked for."""
    members: tuple[str, ...]
    """The names of all the suite's sets."""
    identity: str
    """A short hash of the content. It is the same for a suite and its members, and differs with `--limit`."""
    board_name: str
    """A safe folder name: a built-in task's own, otherwise the name and the identity."""
    source: dict[str, Any]
    """Plain JSON values such that `load_task(**source)` loads this again."""
    citation: str = ""
    """Whose data it is."""
    bibtex: str = ""
    """The BibTeX entries to cite, with a blank line between them."""
    licence: str = ""
    """The data's licence."""
    published: tuple[Published, ...] = ()
    extra_metrics: tuple[str, ...] = ()
    """Metrics of the `evaluate` library to report beside ours."""
    max_entries: int | None = None
    """How many entries a team may make."""
    counts: Counts = "all"
    """Which of a team's entries is ranked."""
    phases: tuple[Phase, ...] = ()
    """A competition's phases, in order."""
    teams: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each team, the accounts that may send its pull requests."""
    notes: tuple[str, ...] = ()
    """How the files were read and what was dropped."""

    @property
    def has_rules(self) -> bool:
        """Whether its entries must be a team's."""
        return bool(self.phases or self.max_entries or self.counts != "all")

    def phase(self, name: str | None) -> Phase | None:
        """The phase of that name, or None without a name."""
        phases = {phase.name: phase for phase in self.phases}
        if name and not phases:
            raise HarnessError(f"{self.name} has no phases, so it has none named {name}.")
        return phases[match(name, phases, "phase")] if name else None

    def in_phase(self, phase: Phase | None) -> Task:
        """The task as it is in one phase, whose items take the place of test."""
        if phase is None:
            return self
        sets = self.sets
        if phase.split == "dev":
            golds = [dataset.dev if dataset.practice is None else dataset.practice for dataset in sets]
            sets = tuple(
                replace(dataset, test=gold, test_items=gold.items.alone(), practice=None)
                for dataset, gold in zip(sets, golds, strict=True)
            )
        return replace(self, sets=sets, phases=(phase.model_copy(update={"split": "test", "labels": "private"}),))

    def rules(self, phase: Phase | None) -> tuple[int | None, Counts]:
        """How many entries a team may make in a phase, and which of them is ranked."""
        return (phase and phase.max_entries) or self.max_entries, (phase and phase.counts) or self.counts
