"""An audit's `items.csv` as a table of votes again, however it was corrected since."""

import json
import re
from collections.abc import Iterator

from harness.data.definition import SetDefinition
from harness.data.table.ballots import PAIRS
from harness.data.table.cells import Table, Value, cell, shallow, shown
from harness.data.table.class_names import schema_of

VOTES, SOFT, ORIGINAL = "votes", "soft_label", "original"
GUARDED = re.compile(r"^'(?='*\s*[=+\-@])")
"""The apostrophe that keeps a spreadsheet from taking a text for a formula."""


def is_audit(table: Table) -> bool:
    return {"label", "suspicion", VOTES} <= table.columns.keys()


def _json(table: Table, column: str) -> Iterator[Value]:
    for row, text in enumerate(table.texts(column)):
        try:
            yield cell(json.loads(text or "[]"))
        except ValueError as error:
            raise table.fault(
                row, column, f"{shown(text)} is damaged. Restore or clear it, and edit `label`."
            ) from error


def _pairs(votes: Value) -> Iterator[tuple[Value, Value]]:
    """An annotator and a label for each vote. An object names its annotators; anything else is anonymous."""
    for vote in votes if isinstance(votes, tuple) else [votes]:
        yield from vote.items() if isinstance(vote, dict) else [("", vote)]


def restore(table: Table, definition: SetDefinition) -> SetDefinition:
    """Undo what writing did to the cells, and say how to read them. A mistyped label cannot become a new class."""
    for name, values in table.columns.items():
        table.columns[name] = [GUARDED.sub("", value) if isinstance(value, str) else value for value in values]
    with shallow(table.name):
        pairs = [tuple(_pairs(votes)) for votes in _json(table, VOTES)]
        shares = list(_json(table, SOFT)) if SOFT in table.columns else []
    labels = [label for own in pairs for _, label in own]
    kind = definition.kind or ("multi" if any(isinstance(label, tuple) for label in labels) else "single")
    columns: dict[str, str | tuple[str, ...]] = {"label": "label"}
    if kind != "multi" and max(map(len, pairs), default=0) == 1 and any(len(own) > 1 for own in shares):
        table.columns[SOFT], columns["counts"] = [own or "" for own in shares], (SOFT,)  # the file had shares only
        labels = [label for own in shares for label in own]
    else:
        table.columns[PAIRS], columns["votes"] = list(pairs), (PAIRS,)
    if not any(table.columns.get("text", ())):
        columns["text"] = ""
    named = (part for label in labels for part in (label if isinstance(label, tuple) else [label]))
    classes = definition.classes or schema_of(map(str, filter(None, named)), kind, table.name).classes
    return definition.model_copy(update={"columns": columns | definition.columns, "kind": kind, "classes": classes})
