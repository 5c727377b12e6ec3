"""What a user may say about a table when its columns do not speak for themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["single", "ordinal", "multi"]

ROLES = {
    "text": "the text that was judged",
    "second": "its pair or context",
    "id": "the item's id",
    "split": "train, dev or test",
    "gold": "the true label",
    "label": "one vote, or a list of votes",
    "annotator": "who gave the vote in `label`",
    "votes": "one column for each annotator",
    "counts": "one column for each class, with a count or share of the votes",
    "flags": "one 0/1 column for each label of a multi-label task",
}
PLURAL_ROLES = ("votes", "counts", "flags")


@dataclass(frozen=True)
class Reading:
    """How to read a table. Whatever is left out is worked out from the table."""

    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """Column names by role (see ROLES). An empty name says that the table has no such column."""
    kind: Kind | None = None
    classes: Sequence[str] = ()
    """Every class, in scale order if ordinal."""
    language: str | None = None
    """An ISO 639 code, or `mul`."""
    encoding: str | None = None
    sheet: str | None = None
    """Which sheet of a workbook."""
