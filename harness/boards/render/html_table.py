"""A table of the web page. A template would take several times as long, and every run writes the page anew."""

from collections.abc import Mapping
from html import escape

from harness.boards.render.exhibits import Exhibit
from harness.boards.render.plots import Bars
from harness.boards.render.tables import TableCell, one_line


def html_table(exhibit: Exhibit, colours: Mapping[str, str], methods: Mapping[str, str]) -> str:
    """All text is escaped. `methods` has the descriptions to show under the names."""
    grid, headers, columns = exhibit.grid, [], []
    for name, numeric in zip(grid.headers, grid.numeric, strict=True):
        bars, meaning = exhibit.bars.get(name), exhibit.terms.get(name)
        role = " data-wide" if bars else f' data-name="{escape(name)}"'
        facts = (' class="number"' if numeric else "") + (f' title="{escape(meaning)}"' if meaning else "")
        headers.append(f'<th scope="col"{role}{facts}><button>{escape(name)}</button>{_ticks(bars)}</th>')
        columns.append(("" if numeric and not bars and name not in ("Rank", "Tier") else role, numeric, bars))
    rows = []
    for row in grid.rows:
        cells, colour = [], ""
        for cell, (role, numeric, bars) in zip(row, columns, strict=True):
            if cell.value is None:
                colour = colours.get(cell.series, colour)
                kind = ' class="name"' if cell.series or cell.anchor else ' class="none"' if numeric else ""
                cells.append(f"<td{role}{kind}>{_words(cell, methods.get(cell.series))}</td>")
            else:
                cells.append(f'<td{role} data-value="{cell.value:.7g}">{_figure(cell, cell.value, bars, colour)}</td>')
        rows.append(f"<tr>{''.join(cells)}</tr>\n")
    return f"<table><thead><tr>{''.join(headers)}</tr></thead><tbody>\n{''.join(rows)}</tbody></table>"


def _words(cell: TableCell, method: str | None) -> str:
    text = escape(one_line(cell.text))
    text = f'<a href="#{escape(cell.anchor)}">{text}</a>' if cell.anchor else text
    text += f' <small class="{"marks" if cell.series else "under"}">{escape(cell.note)}</small>' if cell.note else ""
    return text + (f'<small class="under method">{escape(method)}</small>' if method else "")


def _figure(cell: TableCell, value: float, bars: Bars | None, colour: str) -> str:
    text, _, margin = escape(cell.text).partition(" ±")
    if significant := text.startswith("*"):
        text = f'<span class="{"better" if value > 0 else "worse"}">{text}</span>'
    text += f' <small class="margin">±{margin}</small>' if margin else ""
    if bars:
        place, ends = bars.axis.place, (value - (cell.margin or 0), value + (cell.margin or 0))
        parts = [] if bars.reference is None else [f'<u style="left:{place(bars.reference)}%"></u>']
        if not bars.beyond(value):
            hollow = ' class="hollow"' if bars.gains and not significant else ""
            parts.append(f'<i style="left:{place(ends[0])}%;right:{place(ends[1], 100, 0)}%"></i>')
            parts.append(f'<b style="left:{place(value)}%"{hollow}></b>')
        arrows = {bars.beyond(end): place(end) for end in ends}
        parts += [f'<s style="left:{left}%">{arrow}</s>' for arrow, left in arrows.items() if arrow]
        text += f'<span class="bar" style="color:{colour}" aria-hidden="true">{"".join(parts)}</span>'
    return text + (f'<small class="under">{escape(cell.note)}</small>' if cell.note else "")


def _ticks(bars: Bars | None) -> str:
    if not bars:
        return ""
    few = list(bars.axis.ticks.items())[:: 2 if len(bars.axis.ticks) > 3 else 1]
    ticks = (f'<s style="left:{bars.axis.place(value)}%">{text}</s>' for value, text in few)
    return f'<span class="bar ticks" aria-hidden="true">{"".join(ticks)}</span>'
