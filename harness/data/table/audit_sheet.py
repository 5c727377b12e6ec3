"""An audit's `items.csv` as a table of votes again, however it was corrected since."""

import re
from typing import Any

from harness.data.table.cells import BadCell, Table, from_json, shown
from harness.data.table.class_names import number

VOTES, SOFT, ORIGINAL, SAMPLE = "votes", "soft_label", "original", "sample"
GUARDED = re.compile(r"^'(?='*\s*[=+\-@])")
"""The apostrophe that keeps a spreadsheet from taking a text for a formula."""
CONFIRMED = "confirmed"
"""The verdict on a label that someone checked and kept."""


def guarded(text: str) -> str:
    """A number is no formula, so a label such as -1 needs no guard."""
    return text if number(text) is not None else re.sub(r"^(?='*\s*[=+\-@])", "'", text)


def unguarded(value: Any) -> Any:
    return GUARDED.sub("", value) if isinstance(value, str) else value


def is_audit(table: Table) -> bool:
    return {"label", "suspicion", VOTES} <= table.columns.keys()


def _parsed(text: Any) -> Any:
    if isinstance(value := from_json(text or "[]"), str):
        raise BadCell(f"{shown(text)} is damaged. Restore or clear it, and edit `label`.")
    return value


def _pairs(text: Any) -> tuple[tuple[Any, Any], ...]:
    """An annotator and a label for each vote. An object names its annotators; anything else is anonymous."""
    votes = own if isinstance(own := _parsed(text), tuple) else [own]
    return tuple(pair for vote in votes for pair in (vote.items() if isinstance(vote, dict) else [("", vote)]))


def restore(table: Table) -> dict[str, str]:
    """Undo what writing did to the cells, and give the columns' roles."""
    for name, column in table.columns.items():
        table.columns[name] = column.map(unguarded)
    table.check_reaches(VOTES)
    table.reach = None
    pairs, shares = table.apply(VOTES, _pairs), table.apply(SOFT, _parsed)
    roles = {"label": "label"} | ({} if any(table["text"].values) else {"text": ""})
    one_each = all(len(own) < 2 and not any(isinstance(label, tuple) for _, label in own) for own in pairs.values)
    if one_each and any(len(own) > 1 for own in shares.values):  # the audited file had shares only
        table.columns[SOFT] = shares.map(lambda own: own or "")
        return roles | {"counts": SOFT}
    table.columns[VOTES] = pairs.map(lambda own: tuple(label for _, label in own) or "")
    table.columns["voters"] = pairs.map(lambda own: tuple(name for name, _ in own) or "")
    return roles | {"votes": VOTES, "annotator": "voters"}
