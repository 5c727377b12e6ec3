"""CSV in which a spreadsheet takes no text for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping


def _safe(value: object) -> object:
    return re.sub(r"^(?=\s*[=+\-@])", "'", value.replace("\r", " ")) if isinstance(value, str) else value


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_safe, row) for row in rows)
    return text.getvalue()


def csv_text(records: Iterable[Mapping[str, object]]) -> str:
    """A header and a row for each record. Records need not have the same fields."""
    records = list(records)
    names = list(dict.fromkeys(name for record in records for name in record))
    return csv_lines([names, *([record.get(name) for name in names] for record in records)])
