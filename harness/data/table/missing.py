"""Marks that say "no label", which must not become classes."""

import shlex

import numpy as np

from harness.data.content import spellings
from harness.data.definition import SetDefinition
from harness.data.table.ballots import DESCRIBING, Ballots
from harness.data.table.cells import Table, listed, shown
from harness.data.table.class_names import class_key, number

MARKS = {"na", "n/a", "nan", "<na>", "-", "--", "\u2013", "\u2014", "?", ".", "null", "none", "-1"}
WORDS = {"null", "none"}  # as often a class as a mark, so among other words they are classes
WHOLE_SPLIT = 10  # labels; fewer could all be of one class by chance


def without_marks(table: Table, found: Ballots, splits: np.ndarray, definition: SetDefinition) -> Ballots:
    """The ballots that are no such mark. `splits` has each row's split. A mark that could be a class is asked about."""
    columns = [ballot for ballot in found.cast.values if ballot.column.startswith(("counts:", "flags:"))]
    declared = [*spellings(definition.classes, definition.values), *(name for own in columns for name in own.labels)]
    plain = found.cast.map(lambda ballot: ballot.labels)
    key = plain.map(lambda labels: class_key(labels[0]) if len(labels) == 1 else "")
    said = {class_key(mark) for mark in definition.missing}
    classes = set(map(class_key, declared))
    dropped, split = key.array(lambda own: own in said and own != ""), splits[found.rows]
    is_vote = found.cast.array(lambda ballot: ballot.column not in DESCRIBING)
    audited = table["file"].array(lambda file: file.is_audit)[found.rows]
    others = {class_key(label) for labels in plain.values for label in labels} - MARKS - said
    numeric = others and all(number(own) is not None or own in ("true", "false") for own in others)
    # In the scales -1/1, -1/0/1, -2 to 2 and +/-, a mark is a step. Among words, -1 is a name like any other.
    is_class = {"-1": not numeric or others <= {"0", "1"} or min(others).startswith("-"), "-": "+" in others}
    for mark in sorted(MARKS.intersection(key.values) - classes - said):
        marked = key.codes == key.values.index(mark)
        if (marked & audited & is_vote).any() or (mark in WORDS and not numeric):
            continue
        for own in (split == at for at in (1, 2)):
            if marked[own].all() and (own.sum() >= WHOLE_SPLIT or not marked[~own].any()):
                dropped, marked = dropped | own, marked & ~own
        if (numeric and mark not in ("-1", "none")) or (is_vote.any() and not (marked & is_vote).any()):
            dropped |= marked
        elif marked.any() and not is_class.get(mark):
            row, label = found.rows[marked.argmax()], plain[int(marked.argmax())][0]
            names = {class_key(name): name for labels in plain.values for name in labels if class_key(name) not in said}
            order = sorted(names, key=lambda own: (numeric and (number(own) or 0), own))
            problem = (
                f"{shown(label)} could be a class or mean that there is no label. Say --missing={shlex.quote(label)}, "
                f"or, if it is a class, --classes={shlex.quote(','.join(names[own] for own in order[:100]))}"
            )
            raise table.fault(row, found.cast[int(marked.argmax())].column, problem)
    if dropped.any():
        marks = listed(dict.fromkeys(shown(labels[0]) for labels in plain.take(dropped).values))
        table.notes.append(f"Took {marks} for no label {dropped.sum():,} times: {table.places(found.rows[dropped])}.")
    return found.take(~dropped)
