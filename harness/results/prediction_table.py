"""A plain table of predictions: an id, and a probability for each class or a label."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from harness.data.labels import Prediction, Schema, SetInfo
from harness.data.table.audit_sheet import GUARDED
from harness.data.table.cells import Table, from_json, listed, shown
from harness.data.table.class_names import class_key
from harness.data.task import Task
from harness.errors import Faults, HarnessError
from harness.names import fold
from harness.results.predictions import MAX_SEEDS, Predictions, positions
from harness.scoring.metrics import metric_named

ROLES = ("id", "label", "set", "split", "seed")
PREFIXES = ("p_", "prob_", "")


def read_table(table: Table, task: Task, split: str | None, faults: Faults) -> dict[str, dict[str, Predictions]]:
    """Predictions by set and split. Where the table does not say which split, that is the empty string.

    Bad columns and cells are added to `faults` and get stand-in values, so that the caller can go on checking.
    """
    role = {name.casefold(): name for name in table.columns if name.casefold() in ROLES}
    if "id" not in role or not len(table):
        raise HarnessError(
            f"{table.name} needs a header with `id` and a column for each class or `label`, and a row for each item. "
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
    infos = {dataset.info.name: dataset.info for dataset in task.sets}
    predictions: dict[str, dict[str, Predictions]] = defaultdict(dict)
    for (name, side), by_seed in groups.items():
        if name in infos and split in (None, side or split):
            first, *others = by_seed.values()
            names = [ids[row] for row in first]
            for run, rows in zip(list(by_seed)[1:], others, strict=True):
                order = positions([ids[row] for row in rows], names, f"{table.name}, seed {run}")
                by_seed[run] = [rows[at] for at in order]
            read = {seed: prediction_in(table, rows, infos[name], role, faults) for seed, rows in by_seed.items()}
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
    return class_key(_unguarded(label))


def _class_columns(
    table: Table, rows: Sequence[int], schema: Schema, role: dict[str, str], faults: Faults
) -> dict[int, str]:
    """The column of each class that has one, by the class's number."""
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
            faults.append(
                f"{table.name}: the column {column!r} is {'no class' if at is None else 'a class given twice'}. "
                f"Give one column for each of {listed(schema.classes, 30)}."
            )
        else:
            columns[at] = column
    return columns


def prediction_in(table: Table, rows: Sequence[int], info: SetInfo, role: dict[str, str], faults: Faults) -> Prediction:
    schema = info.schema
    columns, labels = _class_columns(table, rows, schema, role, faults), None
    if "label" in role and (not columns or any(table[role["label"]].at(rows))):
        labels = _labels(table, rows, role["label"], schema, faults)
    if labels is not None and not columns and not metric_named(info.metric).needs_probabilities:
        return Prediction(schema.one_hot(labels).astype(np.float64), labels)
    shares = np.full((len(rows), len(schema.classes)), 1 / len(schema.classes))
    read = {at: _numbers(table, rows, column, faults) for at, column in columns.items()}
    if missing := [name for at, name in enumerate(schema.classes) if at not in columns]:
        other = (
            ": labels alone are not enough" if metric_named(info.metric).needs_probabilities else ", or only `label`"
        )
        faults.append(f"{table.name} has no probabilities for {listed(missing)}. Give a column for each class{other}.")
    else:
        for row, values in enumerate(zip(*(read[at] for at in sorted(read)), strict=True)):
            if None not in values:
                shares[row] = values
    return Prediction(np.stack([1 - shares, shares], -1) if schema.kind == "multi" else shares[:, None], labels)


def _labels(table: Table, rows: Sequence[int], column: str, schema: Schema, faults: Faults) -> np.ndarray:
    number = {_spelling(name): at for at, name in enumerate(schema.classes)}
    labels, cells, bad = np.zeros((len(rows), schema.shape[0]), int), table[column].map(from_json), {}
    for at, row in enumerate(rows):
        given = cells[row] if isinstance(cells[row], tuple) else re.split("[,;|]", str(cells[row]))
        names = [name for name in map(str, given) if name.strip()]
        for name in names if schema.kind == "multi" else [str(table[column][row])]:
            if (chosen := number.get(_spelling(name.strip()))) is None:
                bad[row] = name
            else:
                labels[at, chosen if schema.kind == "multi" else 0] = 1 if schema.kind == "multi" else chosen
    _note_cells(table, column, bad, f"is no class. Use {listed(schema.classes, 30)}.", faults)
    return labels


def _numbers(table: Table, rows: Sequence[int], column: str, faults: Faults) -> list[float | None]:
    """No probability reaches a thousand, so a comma can only be a decimal one."""
    cells, bad = table.texts(column).at(), {}
    numbers: list[float | None] = [None] * len(rows)
    for at, row in enumerate(rows):
        try:
            numbers[at] = float(cells[row].replace(",", ".").removesuffix("%")) / (100 if "%" in cells[row] else 1)
        except ValueError:
            bad[row] = cells[row]
    _note_cells(table, column, bad, "is no number. Give a probability.", faults)
    return numbers


def _note_cells(table: Table, column: str, bad: dict[int, str], problem: str, faults: Faults) -> None:
    """One fault for all of a column's bad cells, which are given by row."""
    if bad:
        first, *others = bad
        more = listed((f"{table.numbers[row]} ({shown(bad[row])})" for row in others), 5)
        faults.append(str(table.fault(first, column, f"{shown(bad[first])} {problem}")))
        faults[-1] += f" The same goes for row {more}." if others else ""


def table_rows(info: SetInfo, ids: Sequence[str], prediction: Prediction) -> Iterator[dict[str, object]]:
    """The rows from which `read_table` reads this prediction."""
    multi = info.schema.kind == "multi"
    for name, heads, label in zip(ids, prediction.probabilities, prediction.hard_labels, strict=True):
        shares = zip(info.schema.classes, (heads[:, 1] if multi else heads[0]).tolist(), strict=True)
        chosen = [info.schema.classes[at] for at in (np.flatnonzero(label) if multi else label)]
        stated = {} if prediction.labels is None else {"label": json.dumps(chosen) if multi else chosen[0]}
        yield {"id": name, **stated, **{f"p_{each}": share for each, share in shares}}
