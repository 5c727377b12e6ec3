"""Where a file of any format, a frame or a Hub split becomes a table, for tasks and for predicting alike."""

from collections.abc import Iterator
from itertools import batched, count
from typing import Any

import pyarrow as pa

from harness.data.table import data_files
from harness.data.table.cells import BATCH, MOST_DEPTH, Column, Table, encoded, listed, table_of
from harness.data.table.data_files import DOCUMENTS, GRIDS, SUFFIXES, WORKBOOKS, DataFile, check_size
from harness.data.table.documents import from_records, read_json
from harness.data.table.grids import read_delimited, read_workbook
from harness.data.table.reading import Reading
from harness.errors import HarnessError


def _arrow_records(parts: Any) -> Iterator[tuple[str, int, Any]]:
    rows = (row for batch in parts for row in batch.to_pylist(maps_as_pydicts="lossy"))
    return (("row", number, row) for number, row in zip(count(1), rows))


def _read_parquet(file: DataFile, reading: Reading, size: int | None) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with file.stream() as stream:
        try:
            parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            sizes = (parquet.metadata.row_group(at).total_byte_size for at in range(parquet.num_row_groups))
            check_size(file, 0 if size else sum(sizes))
            records = _arrow_records(parquet.iter_batches(4096))
            yield from (from_records(file.name, batch) for batch in (batched(records, size) if size else [records]))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            raise HarnessError(f"{file} is not a readable Parquet file ({error}). Write it again.") from error


def open_tables(file: DataFile, reading: Reading, size: int | None = None) -> Iterator[Table]:
    """A file's cells: in one table or, for a file of any length, in tables of about `size` rows."""
    readers = {GRIDS: read_delimited, DOCUMENTS: read_json, WORKBOOKS: read_workbook, SUFFIXES: _read_parquet}
    if file.suffix not in SUFFIXES:
        raise HarnessError(f"{file} is not in a format that Harness reads. Save it as one of {listed(SUFFIXES)}.")
    if not size:
        with file.stream() as stream:
            stream.seek(data_files.MOST_BYTES)  # a packed file's size is known only by unpacking it
            check_size(file, data_files.MOST_BYTES + len(stream.read(1)))
    return next(read for suffixes, read in readers.items() if file.suffix in suffixes)(file, reading, size)


def from_frame(frame: Any) -> Table:
    """The cells of a pandas frame. A named index counts as columns."""
    if not hasattr(frame, "itertuples"):
        raise HarnessError(f"A task is a name, a path or a pandas frame, not a {type(frame).__name__}.")
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    slices = (frame.iloc[start : start + 100_000] for start in range(0, max(len(frame), 1), 100_000))
    parts = (dict(enumerate(part.astype(object).where(part.notna(), None).to_numpy().T.tolist())) for part in slices)
    try:
        columns = encoded("the frame", parts)
    except RecursionError as error:
        raise HarnessError(f"The frame nests values more than {MOST_DEPTH} deep. Give flat values.") from error
    origins = Column.constant(("the frame", "row"), len(frame))
    return table_of("the frame", frame.columns, columns.values(), origins, range(1, len(frame) + 1))


def from_hub_split(name: str, split: Any) -> Table:
    """The cells of one split of a `datasets` data set, with class numbers turned back into their names."""
    check_size(name, split.data.nbytes)
    table = from_records(name, _arrow_records(split.data.table.to_batches(BATCH)))
    for column, feature in split.features.items():
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            by_number = {str(at): name.strip() for at, name in enumerate(names)}

            def named(value: Any, by_number: dict[str, str] = by_number) -> Any:  # -1, a hidden label, becomes a blank
                return tuple(map(named, value)) if isinstance(value, tuple) else by_number.get(value, "")

            table.columns[column] = table[column].map(named)
    return table
