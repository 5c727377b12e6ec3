"""Two entries side by side: is the difference real, and where does it lie?"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness.boards.rows import estimate_of
from harness.data.labels import Prediction, Schema, SetInfo, Split
from harness.data.task import Task
from harness.errors import HarnessError
from harness.names import fold, match
from harness.results.board_setting import page_names
from harness.results.manifest import Manifest
from harness.results.outside_files import receive, splits_of
from harness.results.scores import checked, gold_of
from harness.results.submission import read_manifest
from harness.scoring.f1 import item_counts
from harness.scoring.metrics import lower_is_better
from harness.scoring.paired import ALPHA, differences

Comparison = dict[str, Any]


def find_entries(names: Sequence[str], task: Task, out: Path, wanted: Mapping[str, object]) -> list[Path]:
    """Paths as they are, and names as entries of one board: the plainest whose setting has the `wanted` values."""
    boards: dict[str, dict[Path, Manifest]] = {}
    for path in sorted(path for page in page_names(task) for path in (out / "submissions" / page).glob("*/*")):
        with suppress(HarnessError):
            manifest = read_manifest(path)
            if all(getattr(manifest.setting, key) == value for key, value in wanted.items()):
                boards.setdefault(path.parent.name, {})[path] = manifest
    paths = {name: Path(name) for name in names if Path(name).exists()}
    named = [name for name in names if name not in paths]
    if named and not boards:
        raise HarnessError(f"{named[0]} is no path, and {out / 'submissions'} has no entry for this task and setting.")
    for name in named:
        spellings = {each for own in boards.values() for m in own.values() for each in (m.entry.label, m.entry.system)}
        match(name, sorted(spellings), "entry")
    found = {board: {name: _called(name, own) for name in named} for board, own in boards.items()}
    found = {board: own for board, own in found.items() if all(own.values())}
    if named and len(found) != 1 and "quick" not in found:
        where = f"on several boards ({', '.join(found)})" if found else "on no board together"
        raise HarnessError(f"{' and '.join(named)}: found {where}. Add --profile or --noise, or give their folders.")
    for name, candidates in found.get("quick", next(iter(found.values()), {})).items():
        if len(candidates) > 1:
            raise HarnessError(f"{name} could be {' or '.join(map(str, candidates))}. Give one of these folders.")
        paths[name] = candidates[0]
    return [paths[name] for name in names]


def _called(name: str, entries: Mapping[Path, Manifest]) -> list[Path]:
    exact = [path for path, manifest in entries.items() if fold(manifest.entry.label) == fold(name)]
    return exact or [path for path, manifest in entries.items() if fold(manifest.entry.system) == fold(name)]


def compare(paths: Sequence[Path], task: Task, split: str | None = None, items: int = 10) -> dict[str, Comparison]:
    """For each set that both cover, the first entry against the second."""
    task = receive(paths[0], task, split)[1]  # as it was split for that entry
    both = [receive(path, task, split)[0] for path in paths]
    has_test = all("test" in splits_of(each) for each in both) and all(dataset.test for dataset in task.sets)
    split = split or ("test" if has_test else "dev")
    first, second = (dict(checked(each, task, split, str(path))) for each, path in zip(both, paths, strict=True))
    compared = {
        dataset.info.name: {"split": split} | _one_set(a, second[dataset], gold_of(dataset, split), dataset.info, items)
        for dataset, a in first.items()
        if dataset in second
    }
    if not compared:
        raise HarnessError(f"{paths[0]} and {paths[1]} have no set in common. Compare entries on the same set.")
    return compared


def _one_set(a: Sequence[Prediction], b: Sequence[Prediction], gold: Split, info: SetInfo, items: int) -> Comparison:
    estimates = [estimate_of(seeds, gold, info) for seeds in (a, b)]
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
