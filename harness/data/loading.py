"""From a name, a file or a frame to a task."""

from __future__ import annotations

import csv
import hashlib
import json
import tarfile
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.content import Content, has_several_votes, relabelled
from harness.data.definition import Definition, SetDefinition, reading_keys
from harness.data.downloads import adopt, checksum, find, locate
from harness.data.items import Items
from harness.data.labels import SetInfo
from harness.data.language import guess_language
from harness.data.lookup import Origin, ad_hoc, resolve
from harness.data.noise import parse_noise
from harness.data.splitting import complete, standalone
from harness.data.table.reading import Reading
from harness.data.task import Dataset, Published, Task
from harness.errors import HarnessError
from harness.files import cache_folder
from harness.names import match
from harness.scoring.metrics import METRICS, OWN, check_metric
from harness.scoring.own_metric import metric_name

if TYPE_CHECKING:
    from pandas import DataFrame

READERS = {"table": "table.reader", "items": "readers.exported", "review-subset": "readers.review_subset"}
"""The modules that are not named after their reader."""


def read_set(origin: Origin, spec: SetDefinition, whole: bool = False) -> tuple[Content, dict[str, str]]:
    """A set's content, and the checksum of each of its files. If `whole`, a table keeps every item with a vote."""
    if spec.hub and (origin.home / spec.hub).is_dir():
        spec = spec.model_copy(update={"hub": str((origin.home / spec.hub).resolve())})
    paths = {role: [locate(file, origin.home, origin.source) for file in files] for role, files in spec.files.items()}
    pairs = [pair for role, files in spec.files.items() for pair in zip(files, paths[role], strict=True)]
    hashes = {file.path if file.url else path.name: checksum(file, path) for file, path in pairs}
    if spec.hub and spec.revision:
        hashes[spec.hub] = spec.revision
    if not (paths or spec.hub):
        raise HarnessError(f'{origin.source} names no data. Add [files] with all = "my.csv".')
    reader = import_module(f"harness.data.{READERS.get(spec.reader, f'readers.{spec.reader}')}")
    if spec.reader == "table":  # it checks its input cell by cell; the others expect one published layout
        return reader.read(spec, paths, whole), hashes
    try:
        content = reader.read(spec, paths)
        content.parts["train"]
    except (LookupError, ValueError, TypeError, csv.Error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise HarnessError(
            f"The files of {origin.source} are not in the `{spec.reader}` layout ({error!r}). "
            "Restore them; for a table of your own, leave `reader` out."
        ) from error
    return content, hashes


def language_of(items: Items, spec: SetDefinition, notes: list[str]) -> str:
    """The stated language, or a guess, which is noted."""
    language = spec.language or guess_language(items)
    if not spec.language:
        found = "English" if language == "en" else "not plainly English, so they get multilingual encoders"
        notes.append(f"The texts are {found}; --language says otherwise.")
    return language


def _dataset(name: str, spec: SetDefinition, content: Content, metric: str | None, hashes: dict[str, str]) -> Dataset:
    parts, schema = content.parts, content.schema
    # Corrections come after the splits were drawn, so that a corrected file has the splits of its original.
    train, dev = standalone(parts["train"].corrected(schema), parts["dev"].corrected(schema))
    test = standalone(parts["test"].corrected(schema))[0] if "test" in parts else None
    if test and (truth := parts["test"].truth) is not None:
        test = relabelled(test, truth, schema)
    test_items = test.items if test else content.unlabelled
    assert test_items is not None
    language = language_of(train.items, spec, content.notes)
    metric = metric or spec.metric or ("soft_ce" if has_several_votes(train) else "f1_macro")
    for scored in filter(None, (dev, test)):
        metric = check_metric(metric, scored, schema)
    truths = (train.labels, dev.labels) if spec.clean else (parts["train"].truth, parts["dev"].truth)
    info = SetInfo(name, schema, language, metric, spec.max_tokens)
    practice = parts["practice"].split if "practice" in parts else None
    return Dataset(info, train, dev, test_items, test, *truths, hashes, content.columns, content.cut, practice)


def _identity(origin: Origin, sets: list[Dataset], limit: int | None, near_duplicates: bool) -> str:
    """Pinned files stand for their content, so a suite's identity is known from one member."""
    definition = origin.definition
    if definition.identity and limit is None:
        return definition.identity
    pins = [spec.pin for spec in definition.sets.values()]
    if near_duplicates and not origin.builtin:  # the same files then give other splits than by exact texts
        pins.append(["near-duplicates"])
    content = definition.identity or (pins if all(pins) else [dataset.digest for dataset in sets])
    return hashlib.sha256(json.dumps([definition.version, content, limit], sort_keys=True).encode()).hexdigest()[:10]


def _published(definition: Definition) -> tuple[Published, ...]:
    found = []
    for figures in definition.published:
        scores: list[tuple[str, str | None, float]] = [(name, None, value) for name, value in figures.sets.items()]
        scores += [(definition.name, parse_noise(noise), value) for noise, value in figures.noise.items()]
        found += [Published(figures.system, s, figures.metric, v, figures.source, noise) for s, noise, v in scores]
    return tuple(found)


def _load(
    origin: Origin,
    limit: int | None,
    metric: str | None,
    given: Content | None = None,
    exact: bool = False,
    stratify: bool = True,
) -> Task:
    if exact and origin.builtin:
        origin = replace(origin, definition=origin.definition.model_copy(update={"version": 1}))
    definition, sets, notes, near_duplicates = origin.definition, [], [], False
    exact = exact or bool(definition.identity)  # a kit's splits are final
    for name in origin.asked:
        spec = definition.sets[name]
        content, hashes = (given, {}) if given else read_set(origin, spec)
        near_duplicates |= complete(content, spec, limit, origin.source, exact, stratify)
        sets.append(_dataset(name, spec, content, metric, hashes))
        notes += [f"{name}: {note}" if len(definition.sets) > 1 else note for note in content.notes]
    identity = _identity(origin, sets, limit, near_duplicates)
    board = definition.name if origin.builtin else f"{definition.name}-{identity}"
    options = {"limit": limit, "metric": metric and sets[0].info.metric}
    return Task(
        name=definition.name,
        version=definition.version,
        title=definition.title,
        sets=tuple(sets),
        members=tuple(definition.sets),
        identity=identity,
        board_name=f"{board}-limit-{limit}" if limit else board,
        source={"source": origin.source} | {key: value for key, value in options.items() if value},
        citation=definition.citation,
        bibtex=definition.bibtex,
        licence=definition.licence,
        published=_published(definition),
        extra_metrics=definition.extra_metrics,
        max_entries=definition.max_entries,
        counts=definition.counts,
        phases=definition.phases,
        teams=definition.teams,
        notes=tuple(notes),
    )


def _load_frame(frame: DataFrame, limit: int | None, metric: str | None, keys: dict[str, Any], stratify: bool) -> Task:
    """A frame is also saved in the cache, so that its board can be rebuilt later."""
    from harness.data.export import export_task
    from harness.data.table.formats import from_frame
    from harness.data.table.reader import from_tables

    origin = ad_hoc("frame", "the frame", keys)
    content = from_tables([("all", from_frame(frame))], origin.definition.sets["frame"])
    task = _load(origin, limit, metric, content, stratify=stratify)
    info = task.sets[0].info
    saved = export_task(task, cache_folder("data") / f"frame-{task.identity}-{info.metric}-{info.language}")
    return replace(task, board_name=f"frame-{task.identity}", source={"source": str(saved)})


def load_task(
    source: str | Path | DataFrame | Task,
    *,
    limit: int | None = None,
    metric: Any = None,
    reading: Reading | Mapping[str, Any] | None = None,
    stratify: bool = True,
) -> Task:
    """Load a built-in task, `suite/member`, a task's TOML, a data file, `hf:owner/name` or a pandas frame.

    `limit` keeps a fixed, stratified part of train, and `metric` replaces the main metric: a name, or a
    [file or function of your own](research.md). `reading` says how to read
    a data file, as in `{"columns": {"text": "body"}, "kind": "ordinal"}`. A task that is loaded already passes through.
    Unless `stratify` is false, a split that is cut from train keeps the classes' shares.
    """
    if limit is not None and limit < 2:
        raise HarnessError(f"--limit {limit}: keep at least 2 train items.")
    keys, metric = reading_keys(reading), metric and metric_name(metric)
    if isinstance(source, Task):
        asked = {
            "limit": limit,
            "metric": metric if metric in (None, *OWN) else match(metric, METRICS, "metric"),
            "reading": keys,
        }
        if other := [name for name, value in asked.items() if value and value != source.source.get(name)]:
            raise HarnessError(f"The task was loaded with another `{other[0]}`. Give that option to load_task.")
        return source
    if not isinstance(source, str | Path):
        return _load_frame(source, limit, metric, keys, stratify)
    task = _load(resolve(source, keys), limit, metric, stratify=stratify)
    return replace(task, source=task.source | {"reading": keys}) if keys else task


def with_exact_texts(task: Task) -> Task:
    """The task as release 0.1.0 split it, where texts counted as one only if they were spelt alike."""
    options = task.source
    origin = resolve(options["source"], options.get("reading"))
    return replace(_load(origin, options.get("limit"), options.get("metric"), exact=True), source=options)


def fetch(source: str, given: str | Path | None = None) -> str:
    """Do what `harness fetch` does: download a task's missing files, or take them from the file or folder `given`.

    Returns a line on the result.
    """
    origin = resolve(source)
    files = [file for name in origin.asked for file in origin.definition.sets[name].all_files if file.url]
    if given is not None:
        if not files:
            raise HarnessError(f"{origin.source} has no files that can be downloaded by hand. Leave --from out.")
        taken = adopt(files, Path(given))
        if missing := [str(file.url) for file in files if find(file, origin.source) is None]:
            raise HarnessError(
                f"{given} holds {len(taken)} of the {len(files)} files of {origin.source}, going by their checksums. "
                "Download these unchanged, and run the command again:\n  " + "\n  ".join(missing)
            )
    items = sum(len(own.train) + len(own.dev) + len(own.test_items) for own in load_task(source).sets)
    return f"{origin.source} is ready: {items:,} items."
