"""Any table of texts and labels. docs/own-data.md states the rules."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.data.content import LABEL, SPLITS, UNKNOWN, Content, Part, majority, tallied, votes_of
from harness.data.definition import SetDefinition
from harness.data.hub_datasets import hub_splits
from harness.data.items import Items
from harness.data.labels import Schema, Split
from harness.data.table.audit_sheet import ORIGINAL, is_audit, restore
from harness.data.table.ballots import Ballot, ballots, one_a_row
from harness.data.table.cells import Table, joined, listed, shown
from harness.data.table.coding import Coder, coder_for, lone_labels
from harness.data.table.columns import FILE_SPLIT, SPLIT_NAMES, ColumnRoles, recognise
from harness.data.table.formats import from_hub_split, open_table
from harness.data.table.grouping import Grouping, group_rows
from harness.errors import HarnessError

MOST_VOTES = 20_000_000


def _one_an_item(found: list[Ballot], groups: Grouping, code: Coder) -> dict[int, Ballot]:
    """A column that describes the item, such as its true label, must agree among the item's rows."""
    chosen: dict[int, Ballot] = {}
    for ballot in found:
        first = chosen.setdefault(groups.item[ballot.row], ballot)
        if code(first) != code(ballot):
            problem = f"the same item has {shown(first.labels)} in {code.table.places[first.row][1]}. Make them agree."
            raise code.table.fault(ballot.row, ballot.column, problem)
    return chosen


def _by_item(found: list[Ballot], groups: Grouping, notes: list[str]) -> list[list[Ballot]]:
    """Each item's votes. Of an annotator's repeated votes on an item, the last counts."""
    cast = [ballot for ballot in found if ballot.weight]
    last = {(groups.item[ballot.row], ballot.annotator or at): ballot for at, ballot in enumerate(cast)}
    if len(last) < len(cast):
        notes.append(f"Dropped {len(cast) - len(last):,} votes that the same annotator gave again later.")
    votes: list[list[Ballot]] = [[] for _ in groups.ids]
    for (item, _), ballot in last.items():
        votes[item].append(ballot)
    return votes


def _items(groups: Grouping, at: Sequence[int], annotators: list[list[str]] | None = None) -> Items:
    second = groups.second and [groups.second[item] for item in at]
    return Items.of([groups.texts[item] for item in at], second, [groups.ids[item] for item in at], annotators)


def _split(groups: Grouping, at: Sequence[int], votes: list[list[Ballot]], code: Coder) -> Split:
    rows = sorted((n, b.annotator or "", code(b), b.weight) for n, item in enumerate(at) for b in votes[item])
    named = [sorted({ballot.annotator for ballot in votes[item] if ballot.annotator}) for item in at]
    items, schema = _items(groups, at, named if any(named) else None), code.schema
    item, names, labels, weights = zip(*rows, strict=True)
    cast = votes_of(item, [name or None for name in names], labels, schema)
    weight = np.array(weights)
    if (weight % 1).any():  # shares do not say how many voted, so each item has one vote, for its top class
        shares = cast.tally(len(at), schema.shape[1], weight)
        top = majority(shares, items)
        cast = votes_of(range(len(at)), [None] * len(at), top.tolist(), schema)
        return Split(items, cast, (shares / shares.sum(-1, keepdims=True)).astype(np.float32), top)
    if weight.sum() > MOST_VOTES:
        raise HarnessError(f"{code.table.name} counts over {MOST_VOTES:,} votes. Give shares instead of counts.")
    each = np.repeat(np.arange(len(cast)), weight.astype(int))
    cast = replace(cast, item=cast.item[each], annotator=cast.annotator[each], label=cast.label[each])
    return tallied(items, cast, schema)


def _override(split: Split, row: int, label: list[int], schema: Schema, decided: bool) -> None:
    """A stated label is the item's label. If a person `decided` it against the votes, it replaces their shares too."""
    outvoted = decided & (split.soft[row, np.arange(len(label)), label] < split.soft[row].max(-1))
    split.labels[row] = label
    split.soft[row, outvoted] = schema.one_hot(np.array(label))[outvoted]


def layout_of(table: Table, definition: SetDefinition, needs_text: bool = True) -> ColumnRoles:
    """The roles of a table's columns, checked against rows that end early."""
    if not len(table):
        raise HarnessError(f"{table.name} has no rows of data under a header. Check that it is the right file.")
    columns = definition.columns | ({"split": FILE_SPLIT} if FILE_SPLIT in table.columns else {})
    layout = recognise(table, replace(definition.reading, columns=columns), needs_text)
    table.check_reaches({layout.one.get(role) for role in ("text", "label", "annotator", "split")})
    return layout


def from_table(table: Table, definition: SetDefinition, whole: bool = False) -> Content:
    """If `whole`, every item with a vote is kept, even without a text or with one that another split has."""
    audited = is_audit(table)
    definition = restore(table, definition) if audited else definition
    layout = layout_of(table, definition, needs_text=not whole)
    groups, notes = group_rows(table, layout), table.notes
    stated_column = layout.one.get("label") if layout.many else None
    found = [ballots(table, layout, definition.kind)]
    describing = (layout.one.get("gold"), stated_column, ORIGINAL if audited else None)
    found += [list(one_a_row(table, c, definition.kind)) if c and c in table.columns else [] for c in describing]
    code = coder_for(table, layout, definition, [ballot for own in found for ballot in own])
    cast, *per_item = ([b for b in own if b.labels or code.schema.kind == "multi"] for own in found)
    gold, stated, original = (_one_an_item(own, groups, code) for own in per_item)
    if cast and gold and not {tuple(code(b)) for b in gold.values()} & {tuple(code(b)) for b in cast}:
        problem = "no gold label equals any vote. Spell the classes alike, or ignore the column with --column gold=."
        raise table.fault(next(iter(gold.values())).row, layout.one["gold"], problem)
    votes = _by_item(cast, groups, notes)
    for item, ballot in (gold | stated).items():
        votes[item] = votes[item] or [ballot]

    content = Content(code.schema, {}, notes=notes, has_text="text" in layout.one)
    notes.insert(0, f"Read {table.name}: {layout}.")
    notes.insert(1, f"Classes ({code.schema.kind}): {listed(code.schema.classes, 30)}.")
    notes += [] if definition.classes else lone_labels(table, cast)
    if not whole and (blank := [row for row, text in zip(groups.first, groups.texts, strict=True) if not text]):
        notes.append(f"Dropped {len(blank):,} items with no text: {table.some_places(blank)}.")
    for number, name in enumerate(SPLITS):
        members = [item for item in np.flatnonzero(groups.split == number).tolist() if whole or groups.texts[item]]
        at = [item for item in members if votes[item]]
        if name == "test" and members and not at:
            content.unlabelled = _items(groups, members)
            notes.append(f"The {len(members):,} test items have no labels, so only dev can be scored.")
        elif bare := [groups.first[item] for item in members if not votes[item]]:
            notes.append(f"Dropped {len(bare):,} items with no vote: {table.some_places(bare)}.")
        if not at:
            continue
        split = _split(groups, at, votes, code)
        content.original[name] = np.full(split.labels.shape, UNKNOWN, LABEL)
        for row, item in enumerate(at):
            if item in stated:
                label, content.original[name][row] = code(stated[item]), code(original.get(item, stated[item]))
                _override(split, row, label, code.schema, item not in original or label != code(original[item]))
        truth = [code(gold[item]) for item in at if item in gold]
        if 0 < len(truth) < len(at):
            notes.append(f"Only {len(truth):,} of {len(at):,} {name} items have a gold label, so their votes are used.")
        content.parts[name] = Part(split, np.array(truth, LABEL) if len(truth) == len(at) else None)
    if whole and content.parts:
        return content
    if "train" not in content.parts:
        raise HarnessError(f"{table.name} has no train item with a text and a vote ({layout}). Check those columns.")
    return content


def open_all(definition: SetDefinition, paths: dict[str, list[Path]]) -> Table:
    """One table of all a set's files. Where they are given by split, a column says which each row is from."""
    if definition.hub:
        splits = hub_splits(definition)
        known = [name for name in splits if name in SPLIT_NAMES] or list(splits)[:1]
        tables = [(name, from_hub_split(f"{definition.hub} ({name})", splits[name])) for name in known]
    else:
        tables = [(role, open_table(path, definition.reading)) for role, own in paths.items() for path in own]
    if len({role for role, _ in tables}) > 1:
        for role, table in tables:
            table.columns[FILE_SPLIT] = [SPLIT_NAMES.get(role, "train")] * len(table)
    return joined([table for _, table in tables])


def read(definition: SetDefinition, paths: dict[str, list[Path]], whole: bool = False) -> Content:
    return from_table(open_all(definition, paths), definition, whole)
