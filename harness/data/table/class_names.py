"""Labels as people type them, and the classes that they mean."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

from harness.data.labels import Schema
from harness.data.table.cells import listed
from harness.data.table.reading import Kind
from harness.errors import HarnessError

MOST_CLASSES = 1000
_DECIMAL = re.compile(r"[+-]?(\d{1,15}([.,]\d{0,20})?|\.\d{1,20})(e[+-]?\d{1,2})?")


@lru_cache(maxsize=1 << 16)
def class_key(label: str) -> str:
    """The form in which labels are compared: without case, extra spaces or a full stop, and numbers by their value.

    Zeros after other decimals count, as codes such as 1.1 and 1.10 differ. Only 1.0 and 1.50 are surely numbers.
    """
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("\u2212", "-").split())
    key = key.removesuffix(".") or key
    if not _DECIMAL.fullmatch(key):
        return key
    value = Decimal(key.replace(",", "."))
    return f"{value if 2 * value != round(2 * value) else value.normalize() + 0:f}"


def number(text: str) -> float | None:
    """A finite number, which may have a decimal comma or a per cent sign."""
    try:
        value = float(class_key(text.removesuffix("%"))) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def schema_of(labels: Mapping[str, int], kind: Kind, where: str) -> Schema:
    """The classes that these counted labels name, in their commonest spellings: by value, or else alphabetically."""
    spelt: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in labels.items():
        spelt[class_key(label)][" ".join(label.split())] += count
    names = {key: min(counts, key=lambda name: (-counts[name], name)) for key, counts in spelt.items()}
    values = {key: value for key in names if (value := number(key)) is not None}
    if len(values) < len(names):
        if kind == "ordinal":
            raise HarnessError(f"{where}: give the order of {listed(names.values())} with --classes LOW,...,HIGH.")
        return Schema(kind, tuple(names[key] for key in sorted(names)))
    whole = values and all(value.is_integer() for value in values.values())
    if kind == "ordinal" and whole and max(values.values()) - min(values.values()) < MOST_CLASSES:
        steps = range(int(min(values.values())), int(max(values.values())) + 1)  # a step that nobody chose still counts
        return Schema(kind, tuple(names.get(str(step), str(step)) for step in steps))
    return Schema(kind, tuple(names[key] for key in sorted(names, key=lambda key: (values[key], key))))
