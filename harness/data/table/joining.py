"""A set's files as one table whose columns are named by role, whatever each file calls them.

Beside the roles it has `stated` for a label beside votes, `checked` for one that a review settled, `ROLE:NAME` for each
column of a plural role, `item` for what a tool tells items apart by, and `file` for facts about a whole file.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from harness.data.content import SEVERAL_VOTES, SPLIT_NAMES
from harness.data.table.audit_sheet import ORIGINAL, SAMPLE, VOTES, is_audit, restore
from harness.data.table.cells import Column, Table, groups, listed
from harness.data.table.checked_labels import AFTER, BEFORE, part_checked
from harness.data.table.columns import ColumnRoles, bare_names, named
from harness.data.table.reading import PLURAL_ROLES, Reading
from harness.errors import HarnessError
from harness.names import fold

LOOSE = "found"
"""Instead of a split, for files that came with no word on what they are. Their names tell."""


class FileFacts(NamedTuple):
    has_ids: bool
    is_audit: bool
    is_multi: bool


def _split_in(name: str) -> str | None:
    splits = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", name.casefold()) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else None


def _without(void: Sequence[str], pair: tuple[Any, Any]) -> Any:
    """A vote, or a list of votes with a status for each, blank where the status is void."""
    votes, status = pair
    if isinstance(votes, tuple) and isinstance(status, tuple) and len(votes) == len(status) > 0:
        return tuple(_without(void, own) for own in zip(votes, status, strict=True))
    return "" if str(status).casefold() in void else votes


def _listed_labels(separator: str, value: Any) -> Any:
    return tuple(parts) if isinstance(value, str) and len(parts := re.split(separator, value)) > 1 else value


def _accepted_together(labels: Column, texts: Column, annotators: Column) -> Column:
    """Labels that someone accepted for a text one at a time are one vote, which stands in the first of those rows."""
    vote, first = groups(texts.codes, annotators.codes)
    accepted: dict[int, list[Any]] = defaultdict(list)
    for at, label in zip(vote.tolist(), labels.at(), strict=True):
        accepted[at] += [label] if isinstance(label, str) and label and label not in accepted[at] else []
    rows = enumerate(zip(vote.tolist(), labels.at(), strict=True))
    return Column.of(
        label if len(accepted[at]) < 2 else tuple(accepted[at]) if row == first[at] else "" for row, (at, label) in rows
    )


def _apply_tool(found: ColumnRoles, columns: dict[str, Column]) -> list[str]:
    """Blank the work that does not count, part joined labels, and tell items apart. Returns the columns used."""
    table, tool = found.table, found.tool
    statuses = {found.of_tool(name): void for name, void in tool.void.items()}
    for name, void in statuses.items():
        status, counted = (
            table[name],
            partial(_without, void[1:] if name == found.of_tool(tool.verdict) == found.one("label") else void),
        )
        if (rows := Column.zipped(status, status).array(lambda own: counted(own) != own[0])).any():  # noqa: B023
            seen = " or ".join(value for value in void if value in str(status.take(rows).values).casefold())
            reason = f"{name} is {seen.replace('()', 'empty')}"
            table.notes.append(f"Left out work in {rows.sum():,} rows, where {reason}: {table.places(rows)}.")
            for role in (role for role in columns if role == "label" or ":" in role):
                columns[role] = Column.zipped(columns[role], status).map(counted)
    if tool.verdict and "label" in columns and "text" in columns and found.one("label") != found.of_tool(tool.verdict):
        columns["label"] = _accepted_together(columns["label"], columns["text"], table[found.one("annotator")])
    for role in {"label", "gold"} & columns.keys() if tool.separator else ():
        columns[role] = columns[role].map(partial(_listed_labels, tool.separator))
    if (apart := bare_names(tool.item, table.columns)) and "id" not in found.stated:
        columns["item"] = Column.zipped(*(table[name] for name in apart))
    return [*statuses, found.of_tool(tool.item)]


def _by_role(found: ColumnRoles, split: str | None, audited: bool) -> Table:
    table, tool, plural = found.table, found.tool, found.plural
    titles = {role: names[0] for role, names in found.roles.items() if role not in PLURAL_ROLES}
    titles |= {"stated": titles.pop("label")} if plural and "label" in titles else {}
    titles |= {f"{plural}:{name}": name for name in found.roles.get(plural or "", ())}
    titles |= {ORIGINAL: ORIGINAL, SAMPLE: SAMPLE} if audited else {}
    for role in ("text", "label", "stated", "annotator", "split") if not tool.answers else ():
        table.check_reaches(titles.get(role, ""))  # a tool may leave out blank answers at the end of a row
    columns = {role: table[name] for role, name in titles.items()}
    part_checked(table, columns, audited)
    used = [*titles.values(), *_apply_tool(found, columns), BEFORE, AFTER]
    titles |= {"checked": AFTER if AFTER in table.columns else titles.get("stated") or titles.get("label", BEFORE)}
    is_multi = audited and any(isinstance(vote, tuple) for own in table[VOTES].values for vote in own)
    columns["file"] = Column.constant(FileFacts("id" in titles, audited, is_multi), len(table))
    if split:
        columns["split"] = Column.constant(split, len(table))
    used += [name[: dot.start()] for name in used for dot in re.finditer(r"\.", name) if name not in table.columns]
    notes = [f"Read {table.name}{f' as {split}' if split else ''}{tool.name and f', from {tool.name}'}: {found}."]
    if unused := [name for name in found.filled if name not in used]:
        notes.append(f"Columns of {table.name} that were not used: {listed(unused, 50)}.")
    return replace(table, columns=columns, titles=titles, notes=notes + table.notes, reach=None)


def roles_in(tables: Sequence[tuple[str, Table]], reading: Reading, whole: bool) -> list[tuple[ColumnRoles, Any]]:
    """Each table's roles, and its split if its role or its name tells. A stated column need not be in every file."""
    names = [{fold(name) for name in table.names()} for _, table in tables]
    splits = [_split_in(table.name) if role == LOOSE else SPLIT_NAMES.get(role) for role, table in tables]
    splits = splits if len({*splits}) > 1 else [None] * len(tables)
    found: dict[int, ColumnRoles] = {}
    passed_over = {BEFORE, AFTER}
    for at in sorted(range(len(tables)), key=lambda at: splits[at] == "test"):
        if not len(table := tables[at][1]):
            raise HarnessError(f"{table.name} has no rows of data under a header. Check that it is the right file.")
        elsewhere, columns = set().union(*names) - names[at], dict[str, Any]()
        for role, stated in reading.columns.items():
            own = [name for name in named(stated) if fold(name) not in elsewhere]
            columns |= {role: own} if own or not named(stated) else {}
        columns = restore(table) | columns if is_audit(table) else columns
        roles = found[at] = ColumnRoles(table, replace(reading, columns=columns), passed_over)
        roles.find_all(needs_text=not whole, needs_label=splits[at] != "test")
        passed_over |= set(roles.free(roles.filled)) - {"id", "text", "label"}
        if len({*splits}) > 1 and not splits[at] and "split" not in roles.roles:
            splits[at] = "train"
    return [(found[at], splits[at]) for at in range(len(tables))]


def joined(found: Sequence[tuple[ColumnRoles, str | None]], loose: bool) -> Table:
    """One table of them all. `loose` files that label the same items, and name no annotator, are each an annotator."""
    tables = [_by_role(roles, split, is_audit(roles.table)) for roles, split in found]
    if len(tables) == 1:
        return tables[0]
    for role in ("text", "second"):
        if len({role in table.columns for table in tables}) > 1:
            lacking = next(roles for roles, _ in found if role not in roles.roles)
            raise lacking.ask(f"it has no column for the {role}, which the other files have.", [role])
    titles = {role: name for table in reversed(tables) for role, name in table.titles.items()}
    keys = dict.fromkeys(key for table in tables for key in table.columns)
    columns = {key: Column.joined([table[key] for table in tables]) for key in keys}
    origins, numbers = Column.joined([t.origins for t in tables]), np.concatenate([t.numbers for t in tables])
    notes = [note for table in tables for note in table.notes]
    whole = Table(listed(table.name for table in tables), columns, origins, numbers, notes, titles)
    if loose and "label" in columns and "annotator" not in {*columns, *found[0][0].stated}:
        item, _ = groups(*(whole[key].codes for key in ("text" if "text" in columns else "id", "second", "split")))
        if np.mean(np.bincount(item[groups(item, origins.codes)[1]]) > 1) >= SEVERAL_VOTES:
            columns["annotator"] = origins.map(lambda origin: _annotator_in(origin[0]))
            notes.append("The files label the same items, so each is one annotator's; --column annotator= undoes that.")
    return whole


def _annotator_in(name: str) -> str:
    """A file's name without the word for its split, so that `ann_train` and `ann_test` are one annotator."""
    words = re.split(r"[\W_]+", name := re.sub(r"(?i)\.\w+(\.gz)?$", "", name))
    return "_".join(word for word in words if word.casefold() not in SPLIT_NAMES) if _split_in(name) else name
