"""The column that a corrected copy gains, read back: the labels as they were given, and beside them the checked ones.

So a copy has its original's votes, and with them the same classes and the same drawn splits.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from harness.data.table.audit_sheet import CONFIRMED, unguarded
from harness.data.table.ballots import FLAGS
from harness.data.table.cells import Column, Table, from_json
from harness.data.table.class_names import class_key

BEFORE = "label_before_audit"
"""Where labels were corrected in place: what stood there, in the rows that were checked."""
AFTER = "label_after_audit"
"""Where the votes were left as they are: the checked label."""
BLANK = "(blank)"
"""In BEFORE, for a cell that was empty."""


def _as_before(pair: tuple[Any, Any]) -> Any:
    before, now = pair
    if before == "":
        return now
    return "" if before == BLANK else from_json(before) if isinstance(now, tuple) else before


def _flag_as_before(title: str, pair: tuple[Any, Any]) -> Any:
    before, now = pair
    return now if before == "" else str(int(title in from_json(before)))


def raised(titles: Sequence[str], flags: tuple[Any, ...]) -> tuple[str, ...]:
    return tuple(title for title, flag in zip(titles, flags, strict=True) if FLAGS.get(class_key(str(flag))))


def part_checked(table: Table, columns: dict[str, Column], audited: bool) -> None:
    """Among a table's `columns` by role, put back the given labels and add `checked`, if any label was checked."""
    before, checked = table[BEFORE].map(unguarded), table[AFTER].map(unguarded)
    role, now = "stated" if "stated" in columns else "label", None
    flags = {name: name.removeprefix("flags:") for name in columns if name.startswith("flags:")}
    marked = before.array()
    if audited:
        marked |= table["verdict"].array(lambda verdict: verdict == CONFIRMED)
    if marked.any() and role in columns:
        now = columns[role]
        columns[role] = Column.zipped(before, now).map(_as_before)
    elif marked.any() and flags:
        now = Column.zipped(*(columns[name] for name in flags)).map(partial(raised, list(flags.values())))
        for name, title in flags.items():
            columns[name] = Column.zipped(before, columns[name]).map(partial(_flag_as_before, title))
    if now:
        rows = zip(checked.at(), now.at(), marked.tolist(), strict=True)
        checked = Column.of(label if is_marked and after == "" else after for after, label, is_marked in rows)
    if any(label != "" for label in checked.values):
        columns["checked"] = checked
