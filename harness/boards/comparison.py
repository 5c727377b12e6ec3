"""Two entries side by side: is the difference real, and where does it lie?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.boards.board import precedence
from harness.boards.rows import estimate_of, numbered
from harness.data.labels import Prediction, Schema, SetInfo, Split
from harness.data.loading import load_task
from harness.data.noise import parse_noise
from harness.data.task import Task
from harness.errors import HarnessError
from harness.names import fold, match
from harness.results.board_setting import page_names
from harness.results.manifest import Manifest, Setting
from harness.results.outside_files import receive, splits_of
from harness.results.scores import gold_of
from harness.results.submission import read_manifest
from harness.scoring.f1 import item_counts
from harness.scoring.metrics import lower_is_better
from harness.scoring.paired import ALPHA, differences

if TYPE_CHECKING:
    from harness.results.outside_files import Source

RELABELLED = (
    "{:,} {} labels were corrected too, and both are scored on the corrected ones. "
    "Suggestions that were accepted unread would flatter a."
)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found."""

    a: str
    """The first entry, as it was named."""
    b: str
    """The second."""
    board: str | None
    """The board on which a name was found; none if both are paths."""
    sets: dict[str, dict[str, Any]]
    """For each set that both cover: `split`, `metric`, the scores `a` and `b`, their `difference` with its `interval`
    and `p`, which is `better` (`"a"`, `"b"` or None), the numbers of `seeds`, the F1 of the `classes`, and the `items`
    that differ most. With `before`, `relabelled` counts the scored items whose label was corrected."""

    @property
    def heading(self) -> str:
        return f"a is {self.a}; b is {self.b}." + (f" The board is {self.board}." if self.board else "")

    def verdict(self, name: str) -> list[str]:
        """The result on one set, in a few sentences."""
        one = self.sets[name]
        low, high = one["interval"]
        winner = {"a": self.a, "b": self.b}.get(one["better"])
        return [
            f"{name} ({one['split']}), {one['metric']}: a {one['a']:.4f}, b {one['b']:.4f}",
            f"a - b = {one['difference']:+.4f}, 95% interval {low:+.4f} to {high:+.4f}, p = {one['p']:.2g}",
            f"{winner} is significantly better." if winner else "The difference is not significant.",
            *([RELABELLED.format(one["relabelled"], one["split"])] if one.get("relabelled") else []),
            *(["With one seed, the test cannot tell how much another run would differ."] if 1 in one["seeds"] else []),
        ]

    def __repr__(self) -> str:
        return "\n".join([self.heading, *(line for name in self.sets for line in self.verdict(name))])


def compare(
    a: str | Path,
    b: str | Path,
    task: Source,
    *,
    out: str | Path = ".",
    split: str | None = None,
    profile: str | None = None,
    noise: str | None = None,
    dev: str | None = None,
    protocol: int | None = None,
    items: int = 10,
    before: Source | None = None,
) -> Comparison:
    """Do what `harness compare` does: test whether two entries differ, paired by item and by seed.

    `a` and `b` are names of entries under `out`, or the paths of any predictions. `task` is what `load_task` takes or
    returns. Names are looked for on the plainest and newest board that has both; `profile`, `noise`, `dev` and
    `protocol` choose another. `items` is how many of the items that differ most are listed. `before` is the data
    before its labels were corrected: `b` is then an entry on that, and both are scored on the labels of `task`.
    """
    loaded = task if isinstance(task, Task) else load_task(task)
    asked = {"profile": profile, "dev": dev, "protocol": protocol}
    wanted: dict[str, object] = {key: value for key, value in asked.items() if value}
    wanted["limit"] = loaded.source.get("limit")
    wanted |= {"noise": parse_noise(noise)} if noise else {}
    if before is not None:
        former = before if isinstance(before, Task) else load_task(before)
        paths = [find_entries([str(name)], own, Path(out), wanted)[0] for name, own in ((a, loaded), (b, former))]
        sets = _after_and_before(paths, loaded, former, split, items)
        return Comparison(f"{a} on {loaded.name}", f"{b} on {former.name}", None, sets)
    paths = find_entries([str(a), str(b)], loaded, Path(out), wanted)
    named = [path.parent for path, given in zip(paths, (a, b), strict=True) if path != Path(given)]
    board = f"{named[0].parent.name}/{named[0].name}" if named else None
    return Comparison(str(a), str(b), board, _on_each_set(paths, loaded, split, items))


def find_entries(names: Sequence[str], task: Task, out: Path, wanted: Mapping[str, object]) -> list[Path]:
    """Paths as they are, and names as entries of one board: the newest and plainest with the `wanted` setting."""
    boards: dict[str, dict[Path, Manifest]] = {}
    for path in sorted(path for page in page_names(task) for path in (out / "submissions" / page).glob("*/*")):
        with suppress(HarnessError):
            manifest = read_manifest(path)
            if all(getattr(manifest.setting, key) == value for key, value in wanted.items()):
                boards.setdefault(manifest.setting.board, {})[path] = manifest
    paths = {name: Path(name) for name in names if Path(name).exists()}
    named = [name for name in names if name not in paths]
    if named and not boards:
        raise HarnessError(f"{named[0]} is no path, and {out / 'submissions'} has no entry for this task and setting.")
    for name in named:
        spellings = {each for own in boards.values() for m in own.values() for each in (m.entry.label, m.entry.system)}
        match(name, sorted(spellings), "entry")
    found = {board: {name: _called(name, own) for name in named} for board, own in boards.items()}
    found = {board: own for board, own in found.items() if all(own.values())}
    if not named:
        return [paths[name] for name in names]
    settings = {board: next(iter(boards[board].values())).setting for board in found}
    best = _plainest(settings)
    if len(best) != 1:
        where = f"on several boards ({', '.join(found)})" if found else "on no board together"
        raise HarnessError(f"{' and '.join(named)}: found {where}. Add --profile or --noise, or give their folders.")
    for name, candidates in found[best[0]].items():
        if len(candidates) > 1:
            raise HarnessError(f"{name} could be {' or '.join(map(str, candidates))}. Give one of these folders.")
        paths[name] = candidates[0]
    return [paths[name] for name in names]


def _plainest(settings: Mapping[str, Setting]) -> list[str]:
    """The boards of the newest protocol, task and profile; of those only the plain `quick` one, if it is there."""
    latest = max(((setting.protocol, setting.version) for setting in settings.values()), default=None)
    newest: dict[str, str] = {}
    for board in sorted(settings, key=lambda board: precedence(settings[board])):
        if (settings[board].protocol, settings[board].version) == latest:
            unversioned = settings[board].model_copy(update={"protocol": 1, "version": 1, "profile_version": 1})
            newest.setdefault(", ".join(unversioned.conditions), board)
    return [newest["quick"]] if "quick" in newest else list(newest.values())


def _called(name: str, entries: Mapping[Path, Manifest]) -> list[Path]:
    exact = [path for path, manifest in entries.items() if fold(manifest.entry.label) == fold(name)]
    return exact or [path for path, manifest in entries.items() if fold(manifest.entry.system) == fold(name)]


def _on_each_set(paths: Sequence[Path], task: Task, split: str | None, items: int) -> dict[str, dict[str, Any]]:
    """For each set that both cover, the first entry against the second."""
    task = receive(paths[0], task, split)[1]  # as it was split for that entry
    both = [receive(path, task, split)[0] for path in paths]
    has_test = all("test" in splits_of(each) for each in both) and all(dataset.test for dataset in task.sets)
    split = split or ("test" if has_test else "dev")
    first, second = (numbered(each, task, split, str(path)) for each, path in zip(both, paths, strict=True))
    compared = {
        dataset.info.name: {"split": split} | _one_set(a, second[dataset], gold_of(dataset, split), dataset.info, items)
        for dataset, a in first.items()
        if dataset in second
    }
    if not compared:
        raise HarnessError(f"{paths[0]} and {paths[1]} have no set in common. Compare entries on the same set.")
    return compared


def _after_and_before(
    paths: Sequence[Path], task: Task, former: Task, split: str | None, items: int
) -> dict[str, dict[str, Any]]:
    """An entry on corrected data against one on the data as it was, if both predicted the same items."""
    (new, task), (old, former) = receive(paths[0], task, split), receive(paths[1], former, split)
    if len(task.sets) > 1 or len(former.sets) > 1:
        raise HarnessError("--before compares one set with one set. Name a member of the suite.")
    if not (new.manifest.entry.outside or old.manifest.entry.outside):
        conditions = [", ".join(each.manifest.setting.conditions) for each in (new, old)]
        if conditions[0] != conditions[1]:
            raise HarnessError(f"The entries were run differently ({' and '.join(conditions)}). Run both alike.")
    (dataset,), (earlier,) = task.sets, former.sets
    split = split or ("test" if dataset.test and "test" in splits_of(new) and "test" in splits_of(old) else "dev")
    gold, given, schema = gold_of(dataset, split), gold_of(earlier, split), dataset.info.schema
    now, then = (sorted(zip(own.items.ids, own.items.texts, strict=True)) for own in (gold, given))
    if now != then or schema != earlier.info.schema:
        raise HarnessError(
            f"{task.name} and {former.name} have different {f'{split} items' if now != then else 'classes'}, so their "
            "scores cannot be compared. Make the corrected file with `harness correct`, which keeps the splits."
        )
    first = numbered(new, task, split, str(paths[0]))[dataset]
    second = old.predictions[earlier.info.name][split].aligned(gold.items, schema, str(paths[1])).seeds
    relabelled = (gold.labels[np.argsort(gold.items.ids)] != given.labels[np.argsort(given.items.ids)]).any(1)
    facts = {"split": split, "relabelled": int(relabelled.sum())}
    return {dataset.info.name: facts | _one_set(first, second, gold, dataset.info, items)}


def _one_set(
    first: Mapping[int, Prediction], second: Mapping[int, Prediction], gold: Split, info: SetInfo, items: int
) -> dict[str, Any]:
    a, b = list(first.values()), list(second.values())
    estimates = [estimate_of(seeds, gold, info) for seeds in (first, second)]
    tested = differences(estimates)
    difference, margin, p = (float(each[0, 1]) for each in (tested.difference, tested.margin, tested.p))
    return {
        "metric": info.metric,
        "a": estimates[0].score,
        "b": estimates[1].score,
        "difference": difference,
        "interval": [difference - margin, difference + margin],
        "p": p,
        "better": None if p > ALPHA else "a" if (difference < 0) == lower_is_better(info.metric) else "b",
        "seeds": [len(a), len(b)],
        "classes": _classes(a, b, gold, info.schema),
        "items": _furthest_apart(a, b, gold, info.schema, items),
    }


def _classes(a: Sequence[Prediction], b: Sequence[Prediction], gold: Split, schema: Schema) -> list[dict[str, Any]]:
    def counts(labels: np.ndarray) -> np.ndarray:
        totals = item_counts(labels, gold.labels, schema).sum(1)
        return totals[..., 1] if schema.kind == "multi" else totals[:, 0]

    def f1(seeds: Sequence[Prediction]) -> list[float]:
        each = (counts(seed.hard_labels) for seed in seeds)
        return np.mean([2 * hits / np.maximum(said + given, 1) for hits, said, given in each], 0).tolist()

    columns = zip(schema.classes, counts(gold.labels)[2].tolist(), f1(a), f1(b), strict=True)
    return [{"class": name, "items": size, "f1_a": x, "f1_b": y, "change": x - y} for name, size, x, y in columns]


def _furthest_apart(
    a: Sequence[Prediction], b: Sequence[Prediction], gold: Split, schema: Schema, count: int
) -> list[dict[str, Any]]:
    """The items whose probabilities, averaged over seeds, differ most. Each is shown by its head that differs most."""
    first, second = (np.mean([seed.probabilities for seed in seeds], 0) for seeds in (a, b))
    distance = np.abs(first - second).sum(-1)
    found = []
    for at in np.argsort(-distance.max(-1), kind="stable")[:count]:
        head = distance[at].argmax()
        names = [f"not {schema.classes[head]}", schema.classes[head]] if schema.kind == "multi" else schema.classes
        if distance[at, head] > 0:
            label = gold.labels[at, head]
            shares = {"p_gold_a": float(first[at, head, label]), "p_gold_b": float(second[at, head, label])}
            said = {"a": names[first[at, head].argmax()], "b": names[second[at, head].argmax()]}
            found.append(
                {"id": gold.items.ids[at], "gold": names[label], **said, **shares, "text": gold.items.texts[at]}
            )
    return found
