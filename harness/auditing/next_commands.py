"""The commands that a report offers for the decisions file that it has just downloaded."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from harness.data.table.columns import named

AGAIN, COPY = "To audit again, with what you checked:", "To get a copy of your data with the corrected labels:"


class Command(NamedTuple):
    purpose: str
    start: str
    """What stands before the file's name."""
    end: str = ""


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "columns":
            yield from (f"--column={role}={','.join(named(names))}" for role, names in value.items())
        elif value is True:
            yield flag
        elif value:
            yield f"{flag}={','.join(value) if isinstance(value, list) else value}"


def next_commands(
    source: object, reading: Mapping[str, Any], options: Mapping[str, Any], can_copy: bool
) -> list[Command]:
    """With the options of this audit. If a frame or an array was given, they are calls in Python."""
    if not all(isinstance(value, str | Path | bool | None) for value in (source, *options.values())):
        again = Command(AGAIN, 'harness.audit(data, decisions="', '")  # and your other arguments')
        copy = Command(COPY, 'harness.correct(data, "', f'", reading={reading}).copy' if reading else '").copy')
    else:
        data = shlex.join([str(source), *_flags(reading)])
        again = Command(AGAIN, f"harness audit {data} {shlex.join([*_flags(options), '--decisions'])} ")
        copy = Command(COPY, f"harness correct {data} ")
    return [again, copy] if can_copy else [again]
