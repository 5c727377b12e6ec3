"""From a name, a file or a frame to a task."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.catalog import builtin_paths
from harness.data.definition import Definition, SetDefinition, read_definition
from harness.data.model import SetInfo
from harness.data.noise import parse_noise
from harness.data.parts import Content, relabelled
from harness.data.reading import Reading
from harness.data.sources import file_hash, locate
from harness.data.splitting import complete, standalone
from harness.data.task import Dataset, Published, Task
from harness.names import match

if TYPE_CHECKING:
    from pandas import DataFrame


def _short_hash(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:10]


def _published(definition: Definition) -> tuple[Published, ...]:
    found = []
    for figures in definition.published:
        scores: list[tuple[str, str | None, float]] = [(name, None, value) for name, value in figures.sets.items()]
        scores += [(definition.name, parse_noise(noise), value) for noise, value in figures.noise.items()]
        found += [Published(figures.system, s, figures.metric, v, figures.source, noise) for s, noise, v in scores]
    return tuple(found)


def _dataset(name: str, spec: SetDefinition, content: Content, hashes: dict[str, str]) -> Dataset:
    parts = content.parts
    train, dev = standalone(parts["train"].split, parts["dev"].split)
    test = standalone(parts["test"].split)[0] if "test" in parts else None
    if test and (truth := parts["test"].truth) is not None:
        test = relabelled(test, truth, content.schema)
    test_items = test.items if test else content.unlabelled
    assert test_items is not None
    info = SetInfo(name, content.schema, spec.language or "mul", spec.metric or "soft_ce", spec.max_tokens)
    truths = (train.labels, dev.labels) if spec.clean else (parts["train"].truth, parts["dev"].truth)
    return Dataset(info, train, dev, test_items.alone(), test, *truths, hashes)


def load_task(
    source: str | Path | DataFrame,
    *,
    limit: int | None = None,
    metric: str | None = None,
    reading: Reading | Mapping[str, Any] | None = None,
) -> Task:
    builtin = builtin_paths()
    is_file = str(source).endswith(".toml")
    name, _, member = ("", "", "") if is_file else str(source).partition("/")
    path = Path(source).resolve() if is_file else builtin[match(name, builtin, "task")]
    definition = read_definition(path)
    asked = [match(member, definition.sets, "set")] if member else list(definition.sets)
    sets, notes = [], []
    for name in asked:
        spec = definition.sets[name]
        paths = {role: [locate(f, path.parent, definition.name) for f in files] for role, files in spec.files.items()}
        content = import_module(f"harness.data.readers.{spec.reader}").read(spec, paths)
        complete(content, spec.dev_size, limit, name)
        hashes = {p.name: file_hash(p) for ps in paths.values() for p in ps}
        dataset = _dataset(name, spec, content, hashes)
        sets.append(replace(dataset, info=replace(dataset.info, metric=metric or dataset.info.metric)))
        notes += content.notes
    pins = [f.sha256 for spec in definition.sets.values() for f in spec.all_files]
    identity = definition.identity or _short_hash(definition.version, pins if all(pins) else [s.digest for s in sets])
    return Task(
        definition.name,
        definition.version,
        definition.title,
        tuple(sets),
        tuple(definition.sets),
        identity,
        f"{definition.name}-{identity}" if is_file else definition.name,
        {"source": str(path) if is_file else definition.name + (f"/{asked[0]}" if member else "")},
        definition.citation,
        definition.licence,
        _published(definition),
        definition.extra_metrics,
        definition.max_entries,
        definition.counts,
        tuple(notes),
    )
