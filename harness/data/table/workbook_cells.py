"""Cells set in a workbook's XML. Saving through openpyxl would lose its charts and the values of its formulas."""

import io
import re
import zipfile
from collections.abc import Mapping
from xml.sax.saxutils import escape

from harness.data.table.ballots import FLAGS
from harness.data.table.class_names import class_key, number


def _element(name: str) -> re.Pattern[str]:
    """Its groups are the namespace's prefix, the attributes and the content."""
    return re.compile(rf"<(\w+:|){name}(\s[^>]*?|)(?:/>|>(.*?)</\1{name}>)", re.DOTALL)


_ROW, _CELL, _FORMULA, _SIZE = map(_element, ("row", "c", "f", "dimension"))


def _attribute(element: re.Match[str] | None, name: str) -> str:
    found = element and re.search(rf"""\s{name}=["']([^"']*)""", element[2])
    return found[1] if found else ""


def _cell(prefix: str, place: str, text: str, old: re.Match[str] | None) -> str:
    """A cell with the style of the old one, and its type if the text allows. A text is never a formula."""
    if old and _FORMULA.search(old[0]):
        raise ValueError(f"the cell {place} holds a formula")
    kind = (_attribute(old, "t") or "n") if old and old[3] else ""
    value = {"n": number(text), "b": FLAGS.get(class_key(text))}.get(kind)
    if value is None:
        kind, content = "inlineStr", f"<{prefix}is><{prefix}t>{escape(text)}</{prefix}t></{prefix}is>"
    else:
        content = f"<{prefix}v>{value:.15g}</{prefix}v>"
    style = f' s="{style}"' if (style := _attribute(old, "s")) else ""
    return f'<{prefix}c r="{place}"{style} t="{kind}">{content if text else ""}</{prefix}c>'


def _row(row: re.Match[str], row_number: int, texts: Mapping[int, str]) -> str:
    from openpyxl.utils import column_index_from_string, get_column_letter

    old, column, prefix = {}, 0, row[1]
    for found in _CELL.finditer(row[3] or ""):  # a cell or a row that states no place follows the one before
        letters = _attribute(found, "r").rstrip("0123456789")
        old[column := column_index_from_string(letters) if letters else column + 1] = found
    cells = {column: found[0] for column, found in old.items()}
    for at, text in texts.items():
        cells[at + 1] = _cell(prefix, f"{get_column_letter(at + 1)}{row_number}", text, old.get(at + 1))
    attributes = re.sub(r'\sspans="[^"]*"', "", row[2])
    return f"<{prefix}row{attributes}>{''.join(cells[at] for at in sorted(cells))}</{prefix}row>"


def with_cells(workbook: bytes, sheet: str, rows: Mapping[int, Mapping[int, str]]) -> bytes:
    """The workbook with these texts in one sheet, by row number and by column from 0. The rows exist already."""
    row_number = 0

    def changed(row: re.Match[str]) -> str:
        nonlocal row_number
        row_number = int(_attribute(row, "r") or row_number + 1)
        return _row(row, row_number, rows[row_number]) if row_number in rows else row[0]

    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        xml = _SIZE.sub("", archive.read(sheet).decode(), 1)  # the stated size is optional, and would be too narrow
    return with_members(workbook, {sheet: _ROW.sub(changed, xml).encode()})


def with_members(packed: bytes, members: Mapping[str, bytes]) -> bytes:
    """A zip with other content in some of its files."""
    with zipfile.ZipFile(io.BytesIO(packed)) as old, zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
        new.comment = old.comment
        for member in old.infolist():
            new.writestr(member, members[member.filename] if member.filename in members else old.read(member))
    return copy.getvalue()
