"""What a user may say about a table when its columns do not speak for themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.declaring import comma_list, option
from harness.errors import HarnessError
from harness.names import match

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


def parse_columns(typed: Sequence[str]) -> dict[str, str | list[str]]:
    columns: dict[str, str | list[str]] = {}
    for each in typed:
        role, equals, name = each.partition("=")
        if not equals:
            raise HarnessError(f"--column {each}: write ROLE=NAME, as in --column text={each}.")
        role = match(role, ROLES, "column role")
        columns[role] = [*columns.get(role, []), *comma_list(name)] if role in PLURAL_ROLES else name
    return columns


@dataclass(frozen=True)
class Reading:
    """How to read a table. Whatever is left out is worked out from the table."""

    columns: Mapping[str, str | Sequence[str]] = option(
        {},
        f"Name a column: {', '.join(ROLES)}. {', '.join(PLURAL_ROLES)} take A,B,C. An empty name says there is none.",
        list[str],
        flag="--column",
        metavar="ROLE=NAME",
        parse=parse_columns,
    )
    kind: Kind | None = option(None, "What the labels are.", choices=("single", "ordinal", "multi"))
    classes: Sequence[str] = option((), "Every class, in scale order if ordinal.", metavar="A,B,C", parse=comma_list)
    language: str | None = option(None, "The texts' ISO 639 code, or mul for several.", parse=str.lower)
    encoding: str | None = option(None, "The file's encoding, such as cp1256.")
    sheet: str | None = option(None, "Which sheet of a workbook to read.")
    missing: Sequence[str] = option((), "Marks that mean no label, such as NA.", metavar="A,B", parse=comma_list)
