"""The message that asks which column is which. Content only shapes the option that it offers."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from harness.data.table.cells import Table, groups, shown
from harness.data.table.class_names import number
from harness.errors import HarnessError

MOST_SHOWN = 60


class OpenQuestion(HarnessError):
    """No name tells which column has a role."""

    def __init__(self, message: str, offered: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.offered = offered
        """The values of --column that the message gives as an example."""


def _varies(table: Table, name: str, within: str) -> bool:
    return len(groups(table[within].codes, table[name].codes)[1]) > len(table[within].values)


def _for_text(table: Table, names: Sequence[str]) -> list[str]:
    def words(name: str) -> int:
        return sum(len(value.split()) for value in table[name].values[:1000] if isinstance(value, str))

    inputs = len(names) == 2 and all(name.casefold().startswith(("input.", "input:")) for name in names)
    return [f"text={names[0]}", f"second={names[1]}"] if inputs else [f"text={max(names, key=words)}"]


def _for_label(table: Table, names: Sequence[str], by_vote: bool) -> list[str]:
    values = {name: set(table[name].values[:1000]) - {""} for name in names if not name.startswith("Unnamed: ")}
    numeric = [name for name in values if all(number(str(value)) is not None for value in values[name])]
    totals = np.sum([table[name].array(lambda value: number(str(value)) or 0, float) for name in numeric], axis=0)
    if len(numeric) > 1 and not by_vote and totals.max() <= min(1.1 * totals.min(), 1000):
        return [f"counts={','.join(numeric)}"]
    for pair in ({"0", "1"}, {"false", "true"}):
        if len(flags := [name for name, own in values.items() if {str(v).lower() for v in own} <= pair]) > 1:
            return [f"flags={','.join(flags)}"]
    fewest = min(names, key=lambda name: len(own) if len(own := values.get(name, ())) > 1 else len(table) + 1)
    alike = [name for name in values if len(values[name] & values.get(fewest, set())) > 1]
    return [f"votes={','.join(alike)}" if len(alike) > 1 and not by_vote else f"label={fewest}"]


def ask(table: Table, problem: str, choices: Mapping[str, Sequence[str]], text: str, annotator: str) -> HarnessError:
    """List the columns with a sample of each. `choices` has, for each open role, the columns that could have it."""
    options: list[str] = []
    for role, names in choices.items():
        names = [name for name in names if not any(option.endswith(f"={name}") for option in options)] or ["NAME"]
        if role == "label" and text and annotator:  # a vote follows neither from the text nor from who gave it
            names = [name for name in names if _varies(table, name, text) and _varies(table, name, annotator)] or names
        if role == "label":
            options += _for_label(table, names, bool(annotator))
        else:
            options += _for_text(table, names) if role == "text" else [f"{role}={names[0]}"]
    offered = {name for names in choices.values() for name in names}
    names = sorted(table.names(), key=lambda name: name not in offered)
    lines = [f"  {name}: {shown(next(filter(None, table[name].values), ''))}" for name in names[:MOST_SHOWN]]
    lines += [f"  and {len(names) - MOST_SHOWN:,} more"] if names[MOST_SHOWN:] else []
    lines += [f"Say which, for example with {' '.join(f'--column {shlex.quote(each)}' for each in options)}"]
    if "label" in choices:
        lines += ["Several columns are votes=A,B if each is an annotator, counts=A,B if each counts a class's votes,"]
        lines += ["or flags=A,B if each is one label of several. If the names above are data, add a header row."]
    return OpenQuestion("\n".join([f"{table.name}: {problem} Its columns are:", *lines]), options)
