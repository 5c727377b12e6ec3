"""Matching the names that people type."""

import difflib
import re
from collections.abc import Iterable

from harness.errors import HarnessError


def fold(name: str) -> str:
    """The form in which names are compared: without case, hyphens, underscores or spaces."""
    return re.sub(r"[-_\s]", "", name).casefold()


def match(name: str, known: Iterable[str], kind: str) -> str:
    """The known name that `name` spells, or an error that offers the nearest ones."""
    by_fold = {fold(candidate): candidate for candidate in known}
    if fold(name) in by_fold:
        return by_fold[fold(name)]
    nearest = [by_fold[near] for near in difflib.get_close_matches(fold(name), by_fold)]
    cure = f"Did you mean {' or '.join(nearest)}?" if nearest else f"Choose from: {', '.join(by_fold.values())}."
    raise HarnessError(f"Unknown {kind} '{name}'. {cure}")
