"""Any tables of texts and labels. docs/own-data.md states the rules."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness.data.content import SPLIT_NAMES, SPLITS, UNKNOWN, Content, Part
from harness.data.definition import SetDefinition
from harness.data.hub_datasets import hub_splits
from harness.data.table.audit_sheet import SAMPLE
from harness.data.table.ballots import ballots, with_checked
from harness.data.table.cells import Table, listed
from harness.data.table.class_names import number
from harness.data.table.data_files import DataFile, files_at
from harness.data.table.formats import from_hub_split, open_tables
from harness.data.table.grouping import group_rows
from harness.data.table.joining import LOOSE, joined, roles_in
from harness.data.table.missing import without_marks
from harness.data.table.tallying import Tally, classes_of
from harness.errors import HarnessError


def _check_splits(content: Content, where: str) -> None:
    """A split of a few items may hold only rare classes. A larger one that does spells the classes otherwise."""
    multi, classes = content.schema.kind == "multi", content.schema.classes
    used = {
        name: (part.split.soft[..., 1] if multi else part.split.soft[:, 0]).any(0)
        for name, part in content.parts.items()
    }
    for name, own in used.items():
        if "train" in used and len(content.parts[name]) > 2 and own.any() and not (own & used["train"]).any():
            raise HarnessError(
                f"{where}: {name} has the classes {listed(np.compress(own, classes))}, and train has none of them but "
                f"{listed(np.compress(used['train'], classes))}. Spell them alike, or name a mark with --missing."
            )


def from_tables(tables: Sequence[tuple[str, Table]], definition: SetDefinition, whole: bool = False) -> Content:
    """Each table comes with its split, or `all`. If `whole`, every item with a vote is kept, even without a text."""
    found = roles_in(tables, definition.reading, whole)
    table, roles = joined(found, any(role == LOOSE for role, _ in tables)), found[0][0]
    grouping = group_rows(table)
    cast = without_marks(table, ballots(table, definition.reading), grouping.row_split, definition)
    schema = classes_of(table, cast, len(grouping.ids), definition, lambda problem: roles.ask(problem, ["label"]))
    cast = with_checked(table, cast, schema.kind == "multi", definition.reading)
    tally, notes = Tally(table, grouping, cast, schema, definition), table.notes
    content = Content(schema, {}, notes=notes, has_text="text" in table.columns, columns=roles.roles)
    if not (usable := grouping.texts.array() | whole).all():
        notes.append(f"Dropped {(~usable).sum():,} items with no text: {table.places(grouping.first[~usable])}.")
    for position, name in enumerate(SPLITS):
        members = usable & (grouping.split == position)
        at, bare = np.flatnonzero(members & tally.has_votes), np.flatnonzero(members & ~tally.has_votes)
        if name == "test" and len(bare) and not len(at):
            content.unlabelled = tally.items(bare)
            notes.append(f"The {len(bare):,} test items have no labels, so only dev can be scored.")
        elif len(bare):
            notes.append(f"Dropped {len(bare):,} items with no vote: {table.places(grouping.first[bare])}.")
        if len(at):
            stated, original, truth = (tally.known(column, at) for column in ("stated", "original", "gold"))
            content.original[name] = np.where((stated != UNKNOWN) & (original != UNKNOWN), original, stated)
            if 0 < (known := (truth[:, 0] != UNKNOWN).sum()) < len(at) and not whole:
                notes.append(f"Only {known:,} of {len(at):,} {name} items have a gold label, so their votes are used.")
            if SAMPLE in table.columns:
                content.drawn[name] = table[SAMPLE].array(lambda own: number(str(own)) or 0, int)[grouping.first[at]]
            is_known = known == len(at) or (whole and known)
            checked = tally.known("checked", at) if "checked" in table.columns else None
            content.parts[name] = Part(tally.split(at), truth if is_known else None, checked)
    if "checked" in table.columns:
        notes.append(f"{(tally.described['checked'] >= 0).sum():,} labels were checked in an audit.")
    _check_splits(content, table.name)
    if not (content.parts if whole else "train" in content.parts):
        raise HarnessError(f"{table.name} has no train item with a text and a vote ({roles}). Check those columns.")
    return content


def files_in(paths: dict[str, list[Path]]) -> list[tuple[str, Path, DataFile]]:
    """The data files at a set's paths, each after its role and its path. A zip holds several."""
    home = os.path.commonpath([path.absolute().parent for own in paths.values() for path in own])
    return [
        (LOOSE if role == "all" and path.suffix.lower() == ".zip" else role, path, file)
        for role, own in paths.items()
        for path in own
        for file in files_at(path, path.absolute().relative_to(home).as_posix() if role == LOOSE else path.name)
    ]


def open_all(definition: SetDefinition, paths: dict[str, list[Path]]) -> list[tuple[str, Table]]:
    """A table for each of a set's files, with the file's role."""
    if definition.hub:
        splits = hub_splits(definition)
        known = [name for name in splits if name in SPLIT_NAMES] or list(splits)[:1]
        return [(name, from_hub_split(f"{definition.hub} ({name})", splits[name])) for name in known]
    return [(role, table) for role, _, file in files_in(paths) for table in open_tables(file, definition.reading)]


def read(definition: SetDefinition, paths: dict[str, list[Path]], whole: bool = False) -> Content:
    return from_tables(open_all(definition, paths), definition, whole)
