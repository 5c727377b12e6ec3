"""Reading and checking TOML files: tasks, profiles and sweeps."""

import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.names import match


def read_toml(path: Path, kind: str, latest: int = 1) -> dict[str, Any]:
    """The keys of a file. `kind` names it in messages, and `latest` is the last format of that kind that we read."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise HarnessError(f"Could not read the {kind} {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"The {kind} {path} is not valid TOML in UTF-8: {error}.") from error
    if table.get("format", 1) not in range(1, latest + 1):
        raise HarnessError(
            f"{path} states `format = {table['format']}`, and this Harness reads a {kind} up to `format = {latest}`. "
            "Correct it, or upgrade Harness."
        )
    return table


@contextmanager
def naming_faults(where: object, known: Iterable[str]) -> Iterator[None]:
    """Turn pydantic's complaint about a file's keys into one message. A stray key is matched against `known`."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "extra_forbidden":
            match(str(fault["loc"][-1]), known, f"key in {where}:")
        is_name = fault["type"] == "string_pattern_mismatch" and fault["loc"][-1] in ("name", "[key]")
        problem = "use up to 64 letters, digits, hyphens and dots" if is_name else fault["msg"]
        place = ".".join(map(str, fault["loc"]))
        problem = problem.removeprefix("Value error, ").rstrip(".")
        raise HarnessError(f"{where}: `{place}`: {problem}." if place else f"{where}: {problem}.") from error
