"""Opening a table of any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from harness.data.table.cells import MOST_BYTES, Table, batches, from_records, listed, shallow, unique_names
from harness.data.table.documents import read_json
from harness.data.table.grids import read_delimited, read_workbook
from harness.data.table.reading import Reading
from harness.errors import HarnessError

if TYPE_CHECKING:
    from pandas import DataFrame


def _numbered(name: str, records: list[dict[str, Any]]) -> Table:
    return from_records(name, ((f"row {number}", record) for number, record in enumerate(records, 1)))


def _check_size(name: object, size: int) -> None:
    if size > MOST_BYTES:
        raise HarnessError(f"{name} holds more than {MOST_BYTES >> 30} GB, the limit for a table. Use a part of it.")


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file, shallow(path):
            yield file
    except (pa.ArrowException, OSError) as error:
        raise HarnessError(f"{path} is not a readable Parquet file ({error}). Write it again.") from error


def read_parquet(path: Path, reading: Reading) -> Table:
    with _parquet(path) as file:
        _check_size(path, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        return _numbered(path.name, file.read().to_pylist(maps_as_pydicts="lossy"))


def parquet_tables(path: Path, size: int) -> Iterator[Table]:
    """Every row of a Parquet file, `size` at a time."""
    with _parquet(path) as file:
        rows = (row for batch in file.iter_batches(size) for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for batch in batches(((f"row {number}", row) for number, row in enumerate(rows, 1)), size):
            yield from_records(path.name, batch, keep_blank=True)


OPENERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    ".parquet": read_parquet,
}


def opener(path: Path) -> Callable[[Path, Reading], Table]:
    """What reads the format that a file's suffix names."""
    if path.suffix.lower() not in OPENERS:
        raise HarnessError(f"{path} is not in a format that Harness reads. Save it as one of {listed(OPENERS)}.")
    return OPENERS[path.suffix.lower()]


def open_table(path: Path, reading: Reading) -> Table:
    """The cells of a whole file."""
    read = opener(path)
    _check_size(path, path.stat().st_size)
    with shallow(path):
        return read(path, reading)


def from_frame(frame: DataFrame) -> Table:
    """The cells of a pandas frame. A named index counts as columns."""
    if not hasattr(frame, "itertuples"):
        raise HarnessError(f"A task is a name, a path or a pandas frame, not a {type(frame).__name__}.")
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    names = unique_names(list(frame.columns))
    return _numbered("the frame", [dict(zip(names, row, strict=True)) for row in rows])


def from_hub_split(name: str, split: Any) -> Table:
    """The cells of one split of a `datasets` data set, with class numbers turned back into their names."""
    _check_size(name, split.data.nbytes)
    records = split.data.table.to_pylist()
    for column, feature in split.features.items():
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            by_number = dict(enumerate(names))  # -1, a hidden label, becomes a blank
            for record in records:
                value = record[column]
                record[column] = list(map(by_number.get, value)) if isinstance(value, list) else by_number.get(value)
    return _numbered(name, records)
