"""The options that say how to read a task."""

from typing import Annotated, cast

from typer import Option

from harness.data.table import reading
from harness.errors import HarnessError
from harness.names import match

_PLURAL = ", ".join(reading.PLURAL_ROLES)
Column = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help=f"Name a column: {', '.join(reading.ROLES)}. {_PLURAL} take A,B,C."),
]
Kind = Annotated[str | None, Option("--kind", help="What the labels are: single, ordinal or multi.")]
Classes = Annotated[str | None, Option("--classes", metavar="A,B,C", help="Every class, in scale order if ordinal.")]
Language = Annotated[str | None, Option("--language", help="The texts' ISO 639 code, or mul for several.")]
Encoding = Annotated[str | None, Option("--encoding", help="The file's encoding, such as cp1256.")]
Sheet = Annotated[str | None, Option("--sheet", help="Which sheet of a workbook to read.")]
Limit = Annotated[int | None, Option("--limit", help="Train on this many items, stratified. It has its own board.")]
Metric = Annotated[str | None, Option("--metric", help="Tune and rank by this metric instead of the task's own.")]


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def reading_of(
    column: list[str] | None = None,
    kind: str | None = None,
    classes: str | None = None,
    language: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> reading.Reading:
    """The options' values as `load_task` takes them."""
    columns: dict[str, str | list[str]] = {}
    for option in column or []:
        role, equals, name = option.partition("=")
        if not equals:
            raise HarnessError(f"--column {option}: write ROLE=NAME, as in --column text={option}.")
        role = match(role, reading.ROLES, "column role")
        columns[role] = [*columns.get(role, []), *_split(name)] if role in reading.PLURAL_ROLES else name
    chosen = cast(reading.Kind, match(kind, ("single", "ordinal", "multi"), "--kind")) if kind else None
    return reading.Reading(columns, chosen, _split(classes or ""), language and language.lower(), encoding, sheet)
