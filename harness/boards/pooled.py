"""Each system's gain over its control, pooled over many boards.

Sets differ in their metrics, so a gain is taken as a share of the control's error. Sets on the same texts form one
source, and each source weighs the same. Within a source the items are not drawn anew for each board, so their errors
add up in full, and a seed is one repeat of all its boards. Between sources, both are independent.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from statistics import fmean, median

import numpy as np

from harness.boards.board import Board, Gain, Ranking, Row, newest_first, rounded
from harness.errors import HarnessError
from harness.names import match
from harness.results.manifest import Entry
from harness.scoring.metrics import METRICS
from harness.scoring.paired import Differences

KINDS = {"injected": "Injected noise", "real": "Real wrong labels", "disagreement": "Human disagreement"}
# Of the hashes in two rankings' `texts`. Unrelated sets may share a short text or two.
SAME_TEXTS = 3


@dataclass(frozen=True)
class PooledGain:
    """A system's gain under one kind of noise."""

    value: float
    """The share of the control's error that the system removes. It is negative where the system adds error."""
    margin: float
    """Half the width of its 95% interval, over items and seeds."""

    @property
    def significant(self) -> bool:
        """Whether the interval leaves out 0."""
        return abs(self.value) > self.margin


@dataclass(frozen=True)
class PooledSystem:
    """One line of the overall table."""

    name: str
    """The entry's name on its boards."""
    entry: Entry
    """The system and its budget."""
    control: str
    """The name of the entry that its gains are over."""
    gains: dict[str, PooledGain]
    """By kind of noise. A kind is missing unless the system and its control have all of that kind's `sets`."""
    cost: float | None
    """Its compute time as a multiple of the plain baseline's: the median over the sets timed on one hardware."""


@dataclass(frozen=True)
class PooledGains:
    """What `pooled_gains` returns."""

    systems: list[PooledSystem]
    """In falling order of their mean gain."""
    sets: dict[str, list[tuple[Board, Ranking]]]
    """The sets that were pooled, by kind of noise: `injected`, `real` or `disagreement`."""
    left_out: list[str]
    """The systems that have all the sets of no kind."""


@dataclass(frozen=True)
class _Match:
    """A system and its control on one set."""

    table: Ranking
    row: Row
    control: Row
    gain: Gain
    cost: float | None

    @property
    def control_error(self) -> float:
        """Each built-in metric is a loss, or is at most 1."""
        return self.control.score if self.table.lower_is_better else 1 - self.control.score

    @property
    def ratio(self) -> float:
        """The system's error over the control's."""
        return 1 - self.gain.value / self.control_error

    @property
    def errors(self) -> np.ndarray:
        """The items' and the cells' standard errors of (the system's error - ratio x the control's).

        By the delta method, that sum varies as the ratio does, times the control's error.
        """
        own, control, gain = np.square(np.array([self.row.errors, self.control.errors, self.gain.errors]))
        return np.sqrt(np.maximum(self.ratio * gain + (1 - self.ratio) * (own - self.ratio * control), 0))


def pooled_gains(boards: Iterable[Board], systems: Sequence[str] = (), *, over_baseline: bool = False) -> PooledGains:
    """Pool each system's gain over its control, for injected noise, real wrong labels and human disagreement.

    `boards` must share their protocol and profile; `rank(folder).boards` holds some. Sets without noise, and those
    that are ranked by a metric of your own, are passed over. With `over_baseline`, gains are over the plain baseline.

    All systems are pooled over the same sets. If you name `systems`, those are the sets that all of them have, among
    the ones that ran under that kind of noise. Otherwise they are the sets that give the most results, and a system
    that lacks one has no gain for that kind. Ablations are left out unless they are named.
    """
    boards = newest_first(boards)
    if len({(b.setting.profile, b.setting.protocol, b.setting.profile_version) for b in boards}) > 1:
        names = ", ".join(board.setting.board for board in boards)
        raise HarnessError(f"Boards of different protocols or profiles cannot be pooled. Choose among {names}.")
    sets = [(board, table) for board in boards for table in board.tables if table.noise and table.metric in METRICS]
    matches = _matches([table for _, table in sets], over_baseline)
    if systems:
        matches = {name: matches[name] for name in (match(each, matches, "pooled system") for each in systems)}
    else:
        ablations = {name for name, own in matches.items() if any(each.row.change for each in own.values())}
        matches = {name: own for name, own in matches.items() if name not in ablations}
    shared = {}
    for kind in KINDS:
        covered = {name: frozenset(at for at in own if sets[at][1].noise == kind) for name, own in matches.items()}
        local = [covered[name] for name, own in matches.items() if not all(each.row.shipped for each in own.values())]
        ran = [each for each in covered.values() if each]
        if ran and (chosen := frozenset.intersection(*ran) if systems else _most_results(ran, local)):
            shared[kind] = sorted(chosen)
    gains, used = defaultdict[str, dict[str, PooledGain]](dict), defaultdict[str, list[_Match]](list)
    for kind, places in shared.items():
        whole = {name: [own[at] for at in places] for name, own in matches.items() if own.keys() >= set(places)}
        for name, gain in zip(whole, _pool([*whole.values()]), strict=True):
            gains[name][kind] = gain
            used[name] += whole[name]
    lines = [
        PooledSystem(name, own[0].row.entry, own[0].gain.control, gains[name], _cost(own)) for name, own in used.items()
    ]
    lines.sort(key=lambda line: (-rounded(fmean(gain.value for gain in line.gains.values())), line.name))
    left_out = sorted(matches.keys() - {line.name for line in lines})
    return PooledGains(lines, {kind: [sets[at] for at in chosen] for kind, chosen in shared.items()}, left_out)


def comparable(boards: Iterable[Board]) -> list[list[Board]]:
    """Groups of boards that differ only in task and noise. The newest protocol comes first, and then the larger."""
    groups = defaultdict(list)
    for board in newest_first(boards):
        setting = board.setting.model_copy(update={"version": 1})
        groups[tuple(word for word in setting.conditions if word != setting.noise)].append(board)
    return sorted(groups.values(), key=lambda group: (-group[0].setting.protocol, -len(group)))


def _matches(tables: Sequence[Ranking], over_baseline: bool) -> dict[str, dict[int, _Match]]:
    """By system, then by the table's place. A system keeps to one control: its own, unless no board has that."""
    found: dict[str, dict[tuple[bool, str], dict[int, _Match]]] = defaultdict(lambda: defaultdict(dict))
    for at, table in enumerate(tables):
        controls = {row.entry.label: row for row in table.rows if row.is_run_of(row.entry.system) and row.errors}
        for row in table.rows:
            gain = row.over_baseline if over_baseline else row.main_gain
            if not (gain and gain.errors and row.errors) or gain.control not in controls:
                continue
            plain = controls.get(row.over_baseline.control) if row.over_baseline else None
            met = _Match(table, row, controls[gain.control], gain, time_ratio(row, plain))
            name = row.entry.label + (" (outside)" if row.entry.outside and not row.entry.team else "")
            own = found[name][met.control.entry.system in row.entry.controls[:1], gain.control]
            if met.control_error > 0:  # there is no share of nothing
                own[at] = met
    return {name: own[max(own, key=lambda key: (key[0], len(own[key])))] for name, own in found.items()}


def _most_results(covered: Sequence[frozenset[int]], local: Sequence[frozenset[int]]) -> frozenset[int]:
    """The sets with the most pairs of a set and a system that has them all. A user's own systems count first."""

    def results(sets: frozenset[int]) -> list[int]:
        return [*(len(sets) * sum(sets <= own for own in each) for each in (local, covered)), -len(sets)]

    candidates = {first & second for first, second in combinations_with_replacement(set(covered), 2)}
    return max(sorted(candidates, key=sorted), key=results)


def sources(tables: Sequence[Ranking]) -> list[list[int]]:
    """The tables' places, in groups that are scored on the same texts."""
    groups: list[list[int]] = []
    for at, table in enumerate(tables):
        texts = set(table.texts)
        enough = min(SAME_TEXTS, len(texts))
        same = [group for group in groups if any(len(texts.intersection(tables[i].texts)) >= enough for i in group)]
        groups = [*(group for group in groups if group not in same), [*(i for group in same for i in group), at]]
    return groups


def _pool(systems: Sequence[Sequence[_Match]]) -> list[PooledGain]:
    """Each system has a match for each of the same sets."""
    groups = sources([each.table for each in systems[0]])
    parts = [np.array([_of_source([own[at] for at in group]) for own in systems]) for group in groups]
    pooled = Differences.mean([Differences(*part.T) for part in parts])
    return [PooledGain(*map(rounded, pair)) for pair in zip(pooled.difference, pooled.margin, strict=True)]


def _of_source(matches: Sequence[_Match]) -> tuple[float, ...]:
    """The fields of `Differences`, for one system's mean gain on boards of the same texts."""
    value = item_error = cell_variance = 0.0
    by_seed: dict[tuple[int, ...], np.ndarray] = {}  # for each list of seed numbers, each seed's part of the gain
    for each in matches:
        weight = 1 / (len(matches) * each.control_error)
        value += weight * each.gain.value
        of_items, of_cells = weight * each.errors
        item_error += of_items
        cell_variance += of_cells**2
        better = -weight if each.table.lower_is_better else weight
        for row, signed in ((each.row, better), (each.control, -better * each.ratio)):
            scores = [seed[each.table.metric] for seed in row.by_seed.values()]
            if min(scores) != max(scores):
                by_seed[tuple(row.by_seed)] = by_seed.get(tuple(row.by_seed), 0) + signed * np.array(scores)
    item_freedom = max(min(each.table.items for each in matches) - 1, 1)
    seed_variance = sum(parts.var(ddof=1) / len(parts) for parts in by_seed.values())
    seed_freedom = min((len(seeds) - 1 for seeds in by_seed), default=item_freedom)
    return value, item_error**2, item_freedom, seed_variance, seed_freedom, cell_variance


def time_ratio(row: Row, plain: Row | None) -> float | None:
    if plain and plain.seconds and row.seconds is not None and row.hardware == plain.hardware:
        return row.seconds / plain.seconds
    return None


def _cost(matches: Sequence[_Match]) -> float | None:
    ratios = [each.cost for each in matches if each.cost is not None]
    return rounded(median(ratios)) if ratios else None
