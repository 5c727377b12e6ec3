"""Which cells of the user's tables a review changes. `data/table/checked_labels.py` reads them back."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from harness.auditing.audited_set import AuditedSet
from harness.data.content import SPLITS, has_several_votes, spellings, spelt
from harness.data.definition import SetDefinition
from harness.data.table.audit_sheet import guarded, is_audit
from harness.data.table.ballots import FLAGS
from harness.data.table.cells import Column, Table
from harness.data.table.checked_labels import AFTER, BEFORE, BLANK, raised
from harness.data.table.class_names import class_key
from harness.data.table.columns import ColumnRoles
from harness.data.table.grouping import group_rows
from harness.data.table.joining import LOOSE, joined, roles_in
from harness.data.table.rewriting import Edits, as_text

Cells = Callable[[int, list[str]], dict[str, Any]]
"""From a row and the names of its checked classes to the row's new cells, by column."""


def _list_writer(column: Column) -> Callable[[list[str]], str]:
    """Writes several labels in one text as the column does: with its brackets, quotes and separator."""
    texts = [value for value in column.values if isinstance(value, str) and value not in ("", "[]")]
    brackets = "[{}]" if all(text.startswith("[") for text in texts) else "{}"
    quote = next((text[1] for text in texts if text.startswith(("['", '["'))), "")
    marks = (re.search("[,;|] ?", re.sub(r"""(["']).*?\1""", "", text)) for text in texts)
    mark = next((found[0] for found in marks if found), ", ")

    def written(names: list[str]) -> str:
        if not names or re.search(r"""[,;|"'\\]""", "".join(names)):
            return json.dumps(names, ensure_ascii=False)
        return brackets.format(mark.join(f"{quote}{name}{quote}" for name in names))

    return written


def _label_cells(table: Table, title: str, whole: AuditedSet, spec: SetDefinition) -> Cells:
    column, schema = table[title], whole.info.schema
    parts = (part for value in column.values for part in (value if isinstance(value, tuple) else [value]))
    seen = {class_key(part): part for part in reversed(list(parts)) if isinstance(part, str)}
    ways = spellings(schema.classes, spec.values).items()
    own = {schema.classes[at]: way for way, at in ways}
    own |= {schema.classes[at]: seen[key] for way, at in ways if (key := class_key(way)) in seen and way not in own}
    own |= {name: seen[key] for name in spec.classes if (key := class_key(name)) in seen}
    listing = _list_writer(column)

    def cells(row: int, names: list[str]) -> dict[str, Any]:
        old, names = column[row], [own[name] for name in names]
        if isinstance(old, tuple):
            return {title: tuple(names)}
        is_list = schema.kind == "multi" or (str(old).startswith("[") and str(old).endswith("]"))
        text = listing(names) if is_list else names[0]
        return {title: guarded(text) if is_audit(table) else text}

    return cells


def _flag_cells(table: Table, titles: Sequence[str]) -> Cells:
    def spelt_as(title: str, on: bool) -> str:
        values = (value for name in (title, *titles) for value in sorted(table[name].values, reverse=True))
        return next((value for value in values if FLAGS.get(class_key(value)) is on), str(int(on)))

    flags = {title: [spelt_as(title, False), spelt_as(title, True)] for title in titles}
    return lambda row, names: {
        title: flags[title][on]
        for title in titles
        if (on := class_key(title) in map(class_key, names)) != bool(raised([title], (table[title][row],)))
    }


def _own_label(roles: ColumnRoles, whole: AuditedSet) -> list[str]:
    """The columns that hold an item's label and nobody's vote among others, if there are such."""
    split, table = whole.split, roles.table
    is_crowd = has_several_votes(split) or (bool(split.votes.names) and len(split.votes) > len(split))
    titles = roles.roles.get("label") or roles.roles.get("flags", [])
    is_stated = roles.plural and "label" in roles.roles
    is_plain = not roles.tool.name and AFTER not in table.columns and set(titles) <= table.columns.keys()
    return titles if is_plain and (is_stated or not is_crowd) else []


def _in_place(roles: ColumnRoles, rows: dict[int, int], whole: AuditedSet, now: np.ndarray, spec: Any) -> Edits:
    table, titles, edits = roles.table, _own_label(roles, whole), Edits()
    is_flags, earlier = "label" not in roles.roles, table[BEFORE]
    cells = _flag_cells(table, titles) if is_flags else _label_cells(table, titles[0], whole, spec)
    is_kept = (whole.checked == now).all(1) & (whole.stated | (np.bincount(whole.split.votes.item) == 1))
    for row, item in rows.items():
        label = spelt(whole.checked[item], whole.info.schema)
        new = {} if is_kept[item] else cells(row, [label] if isinstance(label, str) else label)
        if not earlier[row]:
            old = tuple(table[title][row] for title in titles)
            new[BEFORE] = as_text(raised(titles, old) if is_flags else old[0]) or BLANK
        for title, value in new.items():
            edits.setdefault(title, {})[int(table.numbers[row])] = value
    return edits


def _beside(table: Table, rows: dict[int, int], whole: AuditedSet) -> Edits:
    labels = {int(table.numbers[row]): spelt(whole.checked[item], whole.info.schema) for row, item in rows.items()}
    return {AFTER: {number: own if isinstance(own, str) else tuple(own) for number, own in labels.items()}}


def edits_of(
    tables: Sequence[tuple[str, Table]], spec: SetDefinition, before: AuditedSet, after: AuditedSet, in_place: bool
) -> Iterator[Edits]:
    """For each table of the set `before`, what makes it the set `after`. Unless `in_place`, no cell is replaced."""
    found = roles_in(tables, spec.reading, whole=True)
    grouping = group_rows(joined(found, any(role == LOOSE for role, _ in tables)))
    ids, is_new = after.split.items.ids, (after.checked != before.checked).any(1)
    decided = {(after.splits[at], ids[at]): at for at in np.flatnonzero(is_new).tolist()}
    keys = zip(grouping.split.tolist(), grouping.ids, strict=True)
    items = np.array([decided.get((SPLITS[split], id_), -1) for split, id_ in keys])[grouping.item]
    now = np.where(before.is_checked[:, None], before.checked, before.split.labels)
    for (roles, _), own in zip(found, np.split(items, np.cumsum([len(table) for _, table in tables])), strict=False):
        rows = {row: int(own[row]) for row in np.flatnonzero(own >= 0).tolist()}
        if in_place and _own_label(roles, after):
            edits = _in_place(roles, rows, after, now, spec)
        else:
            edits = _beside(roles.table, rows, after) if rows else {}
        for cells in (edits.get(title, {}) for title in (BEFORE, AFTER) if roles.table.grid.delimiter):
            cells.update({number: guarded(as_text(value)) for number, value in cells.items()})
        yield edits
