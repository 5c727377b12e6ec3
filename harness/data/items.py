"""Items: the texts of a split, without their labels."""

import hashlib
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa


# Arrays are built from buffers because `pa.array` imports pandas, which takes longer than loading most tasks.
def _integers(values: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values, np.int64))])


def _offsets(parts: Sequence[Sized]) -> pa.Array:
    return _integers(np.cumsum([0, *map(len, parts)]))


def _strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    buffers = [None, _offsets(encoded).buffers()[1], pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


@dataclass(frozen=True, eq=False)
class Items:
    """Some rows of an Arrow table, which may be memory-mapped. Nothing is copied until a column is asked for.

    The table has the string columns `id` and `text`, the thing judged. It may have `second`, the text's pair or
    context, and `annotators`, a list of the names of those who labelled the item, each once.
    """

    table: pa.Table
    rows: np.ndarray
    """Which rows of the table these items are."""
    origin: tuple[Items, np.ndarray] | None = None
    """The items that these were taken from, and their positions there, so that encodings are shared."""
    before: Items | None = None
    """The same items before their texts were edited, so that those left as they were need no new encoding."""

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        second: Sequence[str] | None = None,
        ids: Sequence[str] | None = None,
        annotators: Sequence[Sequence[str]] | None = None,
    ) -> Items:
        """Items from Python lists. Ids default to positions."""
        columns = {
            "id": _strings([str(row) for row in range(len(texts))] if ids is None else ids).cast(pa.string()),
            "text": _strings(texts),
        }
        if second is not None:
            columns["second"] = _strings(second)
        if annotators is not None:
            names = _strings([name for own in annotators for name in own]).cast(pa.string())
            columns["annotators"] = pa.ListArray.from_arrays(_offsets(annotators).cast(pa.int32()), names)
        return cls(pa.table(columns), np.arange(len(texts)))

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> pa.ChunkedArray:
        """One column, for these items."""
        column = self.table[name]
        if not len(self):
            return column.slice(0, 0)
        # Arrow's take joins all of a column's chunks first, which would read a whole memory-mapped file.
        starts = np.cumsum([0, *(len(chunk) for chunk in column.chunks)])
        order = np.argsort(self.rows, kind="stable")
        rows = self.rows[order]
        cuts = np.searchsorted(rows, starts)
        parts = [
            column.chunk(n).take(_integers(rows[cuts[n] : cuts[n + 1]] - starts[n]))
            for n in np.flatnonzero(np.diff(cuts))
        ]
        taken = pa.chunked_array(parts, column.type)
        return taken if np.array_equal(rows, self.rows) else taken.take(_integers(np.argsort(order)))

    @cached_property
    def ids(self) -> list[str]:
        """Each item's id, which is unique within its split."""
        return self.column("id").to_pylist()

    @cached_property
    def texts(self) -> list[str]:
        """The texts that were judged."""
        return self.column("text").to_pylist()

    @cached_property
    def second(self) -> list[str] | None:
        """Each text's pair or context, where the task has one."""
        return self.column("second").to_pylist() if "second" in self.table.column_names else None

    @cached_property
    def annotators(self) -> list[list[str]] | None:
        """Who labelled each item, where the task publishes that."""
        return self.column("annotators").to_pylist() if "annotators" in self.table.column_names else None

    @property
    def root(self) -> tuple[Items, np.ndarray]:
        """The whole split that these items belong to, and their positions in it."""
        return self.origin or (self, np.arange(len(self)))

    def take(self, positions: np.ndarray | slice) -> Items:
        """Some of the items, by position or mask. They share the whole split's encodings."""
        whole, at = self.root
        return Items(self.table, self.rows[positions], (whole, at[positions]))

    def alone(self) -> Items:
        """The same items as a split of their own, which is encoded without the rest."""
        return replace(self, origin=None)

    def with_annotators(self, names: Sequence[str], item: np.ndarray, annotator: np.ndarray) -> Items:
        """All of a table's items with who labelled them, from each vote's item, in order, and its place in `names`."""
        offsets = _integers(np.searchsorted(item, np.arange(len(self) + 1))).cast(pa.int32())
        lists = pa.ListArray.from_arrays(offsets, _strings(names).cast(pa.string()).take(_integers(annotator)))
        return Items(self.table.append_column("annotators", lists), self.rows)

    def with_texts(self, texts: Sequence[str], second: Sequence[str] | None = None) -> Items:
        """The same items with other texts, such as cleaned or augmented ones."""
        return replace(Items.of(texts, second or self.second, self.ids, self.annotators), before=self)

    @cached_property
    def edited(self) -> np.ndarray:
        """Which items have texts that `with_texts` changed."""
        before = self.before or self
        now, then = (zip(each.texts, each.second or [""] * len(each), strict=True) for each in (self, before))
        return np.array([new != old for new, old in zip(now, then, strict=True)], bool)

    @cached_property
    def digest(self) -> str:
        """A hash of what an encoder reads: the texts and second texts, in order."""
        digest = hashlib.sha256()
        for start in range(0, len(self), 20_000):
            part = self.take(slice(start, start + 20_000))
            for texts in (part.texts, part.second or []):
                digest.update(np.array([len(texts), *map(len, texts)], "<i8").tobytes())
                digest.update("".join(texts).encode())
        return digest.hexdigest()
