"""`--probabilities` and `--embeddings`: the output of a user's own model, lined up with the audited items."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pandas import DataFrame
from scipy.optimize import linear_sum_assignment

from harness.auditing.audited_set import AuditedSet
from harness.auditing.evidence import Predict
from harness.auditing.sheets import per_class
from harness.data.content import SPLIT_NAMES
from harness.data.labels import Prediction
from harness.data.splitting import text_keys
from harness.data.table.audit_sheet import unguarded
from harness.data.table.cells import Table, listed
from harness.data.table.data_files import files_at
from harness.data.table.formats import from_frame, open_tables
from harness.data.table.reading import Reading
from harness.errors import Faults, HarnessError
from harness.progress import note
from harness.results.prediction_table import ROLES, prediction_in
from harness.results.predictions import check_prediction, positions, refuse

type Output = str | Path | DataFrame | ArrayLike
MOST_DIMENSIONS = 8192


def _opened(output: Output, where: str) -> Table | np.ndarray:
    if isinstance(output, DataFrame):
        return from_frame(output)
    if isinstance(output, str | Path):
        if not (path := Path(output).expanduser()).is_file():
            raise HarnessError(f"{where}: {path} is not a file. Give a table with ids, or a .npy array.")
        if path.suffix.lower() != ".npy":
            return next(open_tables(files_at(path, path.name)[0], Reading()))
    try:
        return np.asarray(np.load(path, allow_pickle=False) if isinstance(output, str | Path) else output, np.float32)
    except (ValueError, TypeError, EOFError, OSError) as error:
        raise HarnessError(f"{where} is not a plain array of numbers. Save a dense one with numpy.save.") from error


def _in_order(array: np.ndarray, whole: AuditedSet, where: str) -> np.ndarray:
    if whole.split_names:
        raise HarnessError(
            f"{where}: {whole.title} has several splits, so an array's order is unclear. Give a table with the "
            "columns `id` and `split`, or ignore a column of splits with --column split=."
        )
    if array.ndim < 2 or len(array) != len(whole.split):
        raise HarnessError(
            f"{where} has the shape {array.shape}. Give a row for each of the {len(whole.split):,} labelled items, "
            f"in the order in which they first occur in {whole.title}."
        )
    return array


def _rows(table: Table, whole: AuditedSet, where: str) -> tuple[list[int], dict[str, str]]:
    """Each item's row, and the columns that hold no output. Rows of items that are not audited are passed over."""
    role = {name.casefold(): name for name in table.columns if name.casefold() in ROLES}
    if "id" not in role:
        raise HarnessError(f"{where} needs a column `id`, and has {listed(table.columns)}. Add it, or give an array.")
    given, expected = table.texts(role["id"]).map(unguarded).at(), whole.split.items.ids
    if whole.split_names and "split" in role:
        splits = (SPLIT_NAMES.get(name.casefold()) for name in table.texts(role["split"]).at())
        given = [f"{split} {id_}" for split, id_ in zip(splits, given, strict=True)]
        expected = [f"{split} {id_}" for split, id_ in whole.keys]
    elif len(set(expected)) < len(expected):
        raise HarnessError(f"{where} needs a column `split`, since the splits of {whole.title} share ids.")
    # Surplus ids are shown where some are missing too: ids that count from 0 instead of 1 would be off by one.
    audited = set(expected)
    kept = [row for row, id_ in enumerate(given) if id_ in audited or len(given) <= len(expected)]
    return [kept[at] for at in positions([given[row] for row in kept], expected, where)], role


def _check_columns(array: np.ndarray, whole: AuditedSet, where: str) -> None:
    """An array's columns have no names, so a wrong order shows only in how they fit the labels."""
    given = per_class(whole.split.hard, whole.info.schema)
    fit = (given - given.mean(0)).T @ array
    best = fit[linear_sum_assignment(fit, maximize=True)].sum()
    if best - fit.trace() > best / 5 and best > 0.1 * len(array) * given.var(0).sum():
        raise HarnessError(
            f"{where}: the columns do not seem to be in the order {listed(whole.info.schema.classes, 30)}. Name their "
            "order with --classes, or give a table whose columns are named."
        )


def from_probabilities(output: Output, whole: AuditedSet) -> Predict:
    """An array is items x classes, with the classes in the schema's order; under `multi`, each label's probability."""
    where, schema = "--probabilities", whole.info.schema
    if isinstance(read := _opened(output, where), Table):
        rows, role = _rows(read, whole, where)
        soft = replace(whole.info, metric="soft_ce")  # so that labels alone are refused
        found = prediction_in(read, rows, soft, role, faults := Faults()).probabilities
        faults.refuse()
    elif _in_order(read, whole, where).shape[1:] != (len(schema.classes),):
        raise HarnessError(f"{where} has the shape {read.shape}. Give a column for each of {listed(schema.classes)}.")
    else:
        note(f"The columns of the probabilities are taken to be {listed(schema.classes, 30)}, in that order.")
        found = np.stack([1 - read, read], -1) if schema.kind == "multi" else read[:, None]
    check_prediction(Prediction(found), whole.split.items, schema, where)
    if not isinstance(read, Table):
        _check_columns(read, whole, where)
    if (found.argmax(-1) == whole.split.labels).all():
        note("The probabilities favour every given label. They must come from a model that did not train on the item.")
    return lambda _: found


def from_embeddings(output: Output, whole: AuditedSet) -> Predict:
    """Items x dimensions, which take the place of the encoder's features."""
    from harness.auditing.linear_models import cross_validated

    where, items = "--embeddings", whole.split.items
    if isinstance(read := _opened(output, where), Table):
        rows, role = _rows(read, whole, where)
        try:
            columns = [name for name in read.columns if name not in role.values()]
            features = np.array([read.texts(name).at(rows) for name in columns], np.float32).T
        except ValueError as error:
            raise HarnessError(f"{where}: {error}. Beside `id`, give only columns of numbers.") from error
    else:
        features = _in_order(read, whole, where)
    if features.ndim != 2 or not 0 < features.shape[1] <= MOST_DIMENSIONS:
        raise HarnessError(f"{where} has the shape {features.shape}. Give 1 to {MOST_DIMENSIONS:,} numbers an item.")
    refuse(~np.isfinite(features), items.ids, where, "a value is NaN or infinite")
    has_text = any(map(str.strip, items.texts))
    keys = text_keys(items) if has_text else np.unique(features, return_inverse=True, axis=0)[1].ravel()
    return lambda targets: cross_validated(features, items if has_text else None, targets, keys)
