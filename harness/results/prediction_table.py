"""A plain table of predictions: an id, and a probability for each class."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from harness.data.labels import Prediction, Schema
from harness.data.table.audit_sheet import GUARDED
from harness.data.table.cells import Table, from_json, listed
from harness.data.task import Task
from harness.errors import HarnessError
from harness.names import fold
from harness.results.parquet import MAX_SEEDS
from harness.results.predictions import Predictions, positions

ROLES = ("id", "label", "set", "split", "seed")
PREFIXES = ("p_", "prob_", "")


def read_table(table: Table, task: Task, split: str | None = None) -> dict[str, dict[str, Predictions]]:
    """Predictions by set and split. Where the table does not say which split, that is the empty string."""
    role = {name.casefold(): name for name in table.columns if name.casefold() in ROLES}
    if "id" not in role or not len(table):
        raise HarnessError(
            f"{table.name} needs a header with `id` and a column for each class, and a row for each item. "
            f"It has {len(table)} rows, and the columns {listed(table.columns)}."
        )
    if "set" not in role and len(task.sets) > 1:
        raise HarnessError(f"{table.name} needs a column `set` ({listed(task.members)}), or name one member as --task.")
    sets = _chosen(table, role.get("set"), task.members, task.sets[0].info.name)
    splits = _chosen(table, role.get("split"), ("dev", "test"), "")
    seeds = table.texts(role["seed"]).at() if "seed" in role else ["0"] * len(table)
    ids = table.texts(role["id"]).map(_unguarded).at()
    groups: dict[tuple[str, str], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, seed in enumerate(seeds):
        if not re.fullmatch(r"[0-9]{1,15}", seed):
            raise table.fault(row, role["seed"], f"{seed!r} is no seed. Give a whole number.")
        groups[sets[row], splits[row]][int(seed)].append(row)
        if len(groups[sets[row], splits[row]]) > MAX_SEEDS:
            raise table.fault(row, role["seed"], f"there are more than {MAX_SEEDS} seeds. Give fewer.")
    schemas = {dataset.info.name: dataset.info.schema for dataset in task.sets}
    predictions: dict[str, dict[str, Predictions]] = defaultdict(dict)
    for (name, side), by_seed in groups.items():
        if name in schemas and split in (None, side or split):
            first, *others = by_seed.values()
            names = [ids[row] for row in first]
            for run, rows in zip(list(by_seed)[1:], others, strict=True):
                order = positions([ids[row] for row in rows], names, f"{table.name}, seed {run}")
                by_seed[run] = [rows[at] for at in order]
            read = {seed: prediction_in(table, rows, schemas[name], role) for seed, rows in by_seed.items()}
            predictions[name][side] = Predictions(names, read)
    if not predictions:
        raise HarnessError(f"{table.name} has no row for this task and split. Check --task and --split.")
    return dict(predictions)


def _chosen(table: Table, column: str | None, known: Sequence[str], default: str) -> list[str]:
    if column is None:
        return [default] * len(table)
    by_fold, values = {fold(name): name for name in known}, table.texts(column).at()
    for row, value in enumerate(values):
        if fold(value) not in by_fold:
            raise table.fault(row, column, f"{value!r} is unknown. Use one of {listed(known)}.")
    return [by_fold[fold(value)] for value in values]


def _unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking a text such as `-1` for a formula."""
    return GUARDED.sub("", text)


def _spelling(label: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", _unguarded(label).casefold())


def prediction_in(table: Table, rows: Sequence[int], schema: Schema, role: dict[str, str]) -> Prediction:
    number = {_spelling(name): at for at, name in enumerate(schema.classes)}
    columns: dict[int, str] = {}
    for column, cells in table.columns.items():
        if column in role.values() or column.startswith("Unnamed: ") or not any(values := cells.take(rows).values):
            continue
        spellings = [_spelling(column.casefold().removeprefix(prefix)) for prefix in PREFIXES]
        at = next((number[spelling] for spelling in spellings if spelling in number), None)
        if at is None and (column == "text" or not all(re.fullmatch(r"[-+.,\deE %]*", str(own)) for own in values)):
            continue  # texts or remarks
        if at is None or at in columns:
            raise HarnessError(
                f"{table.name}: the column {column!r} is {'no class' if at is None else 'a class given twice'}. "
                f"Give one column for each of {listed(schema.classes, 30)}."
            )
        columns[at] = column
    if missing := [name for at, name in enumerate(schema.classes) if at not in columns]:
        raise HarnessError(f"{table.name} has no probabilities for {listed(missing)}. Give a column for each class.")
    shares = np.stack([_numbers(table, rows, columns[at]) for at in range(len(columns))], -1)
    probabilities = np.stack([1 - shares, shares], -1) if schema.kind == "multi" else shares[:, None]
    if "label" not in role or not any(table[role["label"]].at(rows)):
        return Prediction(probabilities)
    labels, cells = np.zeros(probabilities.shape[:2], int), table[role["label"]].map(from_json)
    for at, row in enumerate(rows):
        given = cells[row] if isinstance(cells[row], tuple) else re.split("[,;|]", str(cells[row]))
        names = [name for name in map(str, given) if name.strip()]
        for name in names if schema.kind == "multi" else [str(table[role["label"]][row])]:
            if (chosen := number.get(_spelling(name.strip()))) is None:
                raise table.fault(row, role["label"], f"{name!r} is no class. Use {listed(schema.classes, 30)}.")
            labels[at, chosen if schema.kind == "multi" else 0] = 1 if schema.kind == "multi" else chosen
    return Prediction(probabilities, labels)


def _numbers(table: Table, rows: Sequence[int], column: str) -> np.ndarray:
    """No probability reaches a thousand, so a comma can only be a decimal one."""
    cells, numbers = table.texts(column).at(), np.empty(len(rows))
    for at, row in enumerate(rows):
        try:
            numbers[at] = float(cells[row].replace(",", ".").removesuffix("%")) / (100 if "%" in cells[row] else 1)
        except ValueError as error:
            raise table.fault(row, column, f"{cells[row][:50]!r} is no number. Give a probability.") from error
    return numbers
