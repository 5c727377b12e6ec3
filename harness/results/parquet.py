"""Predictions and findings as Parquet: one row for each split, seed and item."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.data.labels import Prediction
from harness.errors import HarnessError
from harness.results.predictions import MAX_SEEDS, Predictions

# A probability is stored as its gap: STEPS x ln(the head's highest probability / this one), rounded. That keeps tiny
# probabilities as precise as large ones (0.025%), down to e^-32, which is below the point where soft_ce clips.
STEPS = 2048
ZERO = 2**16 - 1
# A multi-label task has many numbers for each item, so each label stores one: ODDS_STEPS x its log odds, rounded.
ODDS_STEPS = 128
FEW_VALUES = 256
DEPTHS = {"gaps": 2, "log_odds": 1, "probabilities": 2}
"""The columns that can hold the probabilities, and how deeply their lists nest."""
MAX_VALUES = 100_000_000
MAX_UNPACKED = 2**30

Found = dict[int, dict[str, list[str]]]
"""For each seed, the ids of the train items that were `flagged`, `relabelled` or `discarded`."""


def write_predictions(splits: Mapping[str, Predictions], exact: bool) -> bytes:
    """With `exact`, or so few distinct values that it costs nothing, no probability is rounded."""
    runs = [(split, seed, splits[split]) for split in sorted(splits) for seed in sorted(splits[split].seeds)]
    probabilities = np.concatenate([each.seeds[seed].probabilities for _, seed, each in runs]).astype(np.float64)
    labels = np.concatenate([each.seeds[seed].hard_labels for _, seed, each in runs]).astype(np.int16)
    sizes = [len(each.ids) for _, _, each in runs]
    columns = {
        "split": pa.array(np.repeat([split for split, _, _ in runs], sizes), pa.string()),
        "seed": pa.array(np.repeat([seed for _, seed, _ in runs], sizes), pa.int64()),
        "id": pa.array([name for _, _, each in runs for name in each.ids], pa.string()),
        "labels": _nested(labels),
        "annotator_labels": pa.concat_arrays([_annotator_labels(each, seed) for _, seed, each in runs]),
    }
    name, values = _compact(probabilities)
    unrounded = exact or _few([probabilities])
    if unrounded and not np.array_equal(expanded(name, values), probabilities):
        return _to_bytes(pa.table({**columns, "probabilities": _nested(probabilities)}))
    encodings = {name + ".list.element" * DEPTHS[name]: "BYTE_STREAM_SPLIT"}
    return _to_bytes(pa.table({**columns, name: _nested(values)}), encodings)


@np.errstate(divide="ignore")
def _compact(probabilities: np.ndarray) -> tuple[str, np.ndarray]:
    """A column's name and its whole numbers."""
    if probabilities.shape[1] > 1 and probabilities.shape[2] == 2:
        odds = np.rint(ODDS_STEPS * np.diff(np.log(probabilities))[..., 0])
        return "log_odds", odds.clip(-(2**15), 2**15 - 1).astype(np.int16)
    gaps = np.rint(STEPS * np.log(probabilities.max(-1, keepdims=True) / probabilities))
    return "gaps", np.minimum(gaps, ZERO).astype(np.uint16)


def expanded(name: str, values: np.ndarray) -> np.ndarray:
    """The probabilities that a column stands for."""
    if name == "log_odds":
        return np.exp(-np.logaddexp(0, values[..., None] / np.array([ODDS_STEPS, -ODDS_STEPS], np.float64)))
    if name == "gaps":
        weights = np.where(values == ZERO, 0, np.exp(values.astype(np.float64) / -STEPS))
        return weights / np.maximum(weights.sum(-1, keepdims=True), 1)
    return values


def read_predictions(content: bytes, where: str, only: str | None = None) -> dict[str, Predictions]:
    with _table(content, where) as table:
        splits = {}
        for split, rows in _grouped(table, "split").items():
            if split not in ("dev", "test"):
                raise ValueError(f"the split {split!r} is neither dev nor test")
            if only not in (None, split):
                continue
            runs = {int(seed): run for seed, run in _grouped(rows, "seed").items()}
            first = runs[min(runs)]
            counts = pc.list_value_length(first["annotator_labels"])
            for run in runs.values():
                if not (run["id"].equals(first["id"]) and pc.list_value_length(run["annotator_labels"]).equals(counts)):
                    raise ValueError(f"the seeds of {split} do not all list the same ids and annotators")
            ids = first["id"].cast(pa.string()).to_pylist()
            pairs = None if counts.null_count else counts.to_numpy()
            splits[split] = Predictions(ids, {seed: _prediction(run) for seed, run in runs.items()}, pairs)
        return splits


def write_findings(found: Found) -> bytes:
    rows = [(seed, kind, name) for seed in sorted(found) for kind in sorted(found[seed]) for name in found[seed][kind]]
    return _to_bytes(pa.table(list(zip(*rows, strict=True)), names=["seed", "finding", "id"]))


def read_findings(content: bytes, where: str) -> Found:
    found: Found = {}
    with _table(content, where) as table:
        for row in table.group_by(["seed", "finding"], use_threads=False).aggregate([("id", "list")]).to_pylist():
            found.setdefault(row["seed"], {})[row["finding"]] = row["id_list"]
    return found


def _grouped(table: pa.Table, column: str) -> dict[Any, pa.Table]:
    """The rows for each of a column's values, which stand together."""
    runs = pc.run_end_encode(table[column].combine_chunks())
    if len(runs.values) > MAX_SEEDS or len(runs.values.unique()) < len(runs.values):
        raise ValueError(f"its rows are not sorted by {column}, or it has more than {MAX_SEEDS} seeds")
    spans = pairwise([0, *runs.run_ends.to_pylist()])
    return {value: table[start:end] for value, (start, end) in zip(runs.values.to_pylist(), spans, strict=True)}


def _prediction(run: pa.Table) -> Prediction:
    name = next((name for name in DEPTHS if name in run.column_names), "probabilities")
    probabilities = expanded(name, _dense(run[name], DEPTHS[name]))
    theirs = run["annotator_labels"]
    return Prediction(
        probabilities, _dense(run["labels"], 1), None if theirs.null_count else _dense(pc.list_flatten(theirs), 1)
    )


def _annotator_labels(predictions: Predictions, seed: int) -> pa.Array:
    labels = predictions.seeds[seed].annotator_labels
    if labels is None or predictions.pairs is None:
        return pa.nulls(len(predictions.ids), pa.list_(pa.list_(pa.int16())))
    offsets = np.concatenate([[0], np.cumsum(predictions.pairs)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, _nested(labels.astype(np.int16)))


def _nested(array: np.ndarray) -> pa.Array:
    """An array as a column of lists, or of lists of lists."""
    column = pa.array(array.ravel())
    for size in reversed(array.shape[1:]):
        column = pa.ListArray.from_arrays(np.arange(0, len(column) + 1, size, dtype=np.int32), column)
    return column


def _dense(column: pa.ChunkedArray, depth: int) -> np.ndarray:
    shape = [len(column)]
    for _ in range(depth):
        sizes = pc.unique(pc.list_value_length(column)).to_pylist()
        if len(sizes) != 1 or not sizes[0]:
            raise ValueError("its rows differ in length")
        shape.append(sizes[0])
        column = pc.list_flatten(column)
    return column.to_numpy().reshape(shape)


def _to_bytes(table: pa.Table, encodings: dict[str, str] | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        compression_level=9,
        use_dictionary=["split", "seed", "finding", "labels.list.element"],
        column_encoding=encodings,
        write_statistics=False,
        store_schema=False,
        write_page_checksum=True,
    )
    return sink.getvalue().to_pybytes()


def _unpacked(content: bytes, where: str) -> pa.Table:
    """The file's table, unless it would take more memory than we are prepared to give it."""

    def check(values: int, size: int) -> None:
        if values > MAX_VALUES or size > MAX_UNPACKED:
            raise HarnessError(f"{where} unpacks to more than {MAX_VALUES:,} values or 1 GiB. Submit fewer seeds.")

    footer = pq.read_metadata(pa.BufferReader(content))
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    columns = [group.column(column) for group in groups for column in range(group.num_columns)]
    check(sum(column.num_values for column in columns), sum(column.total_uncompressed_size for column in columns))
    # The footer counts a repeated text once, so such texts are measured before they are written out for each row.
    coded = {c.path_in_schema for c in columns if "BYTE" in c.physical_type and set(c.encodings) - {"PLAIN", "RLE"}}
    if coded - {"split", "finding", "id"}:
        raise ValueError(f"it has text in {', '.join(sorted(coded))}")
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=coded, page_checksum_verification=True)
    table = file.read(use_threads=False)
    for name in coded:
        lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in table[name].chunks)
        check(0, sum(pc.sum(each).as_py() or 0 for each in lengths))
        table = table.set_column(table.column_names.index(name), name, table[name].cast(pa.string()))
    return table


@contextmanager
def _table(content: bytes, where: str) -> Iterator[pa.Table]:
    try:
        yield _unpacked(content, where)
    except (pa.ArrowException, OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise HarnessError(f"{where} is damaged: {error}. Restore it, or run or submit the entry again.") from error


def as_stored(splits: Mapping[str, Predictions]) -> dict[str, Predictions]:
    """The predictions of a run as they will read back, which is how every score sees them."""
    if _few([seed.probabilities for each in splits.values() for seed in each.seeds.values()]):
        return dict(splits)

    def rounded(seed: Prediction) -> Prediction:
        probabilities = expanded(*_compact(seed.probabilities.astype(np.float64)))
        return Prediction(probabilities, seed.hard_labels, seed.annotator_labels)

    return {
        split: Predictions(each.ids, {number: rounded(seed) for number, seed in each.seeds.items()}, each.pairs)
        for split, each in splits.items()
    }


def _few(probabilities: list[np.ndarray]) -> bool:
    return len(np.unique(np.concatenate(probabilities))) <= FEW_VALUES
