"""Plots as SVG. A template draws them, in about a millisecond each and with the same bytes on every machine."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import median

from harness.boards.render.tables import TableCell, TextTable, one_line
from harness.boards.render.templates import template
from harness.systems import BASELINE

WIDTH, LINE, LETTER = 440, 19, 7
# The first six are Okabe and Ito's, which stay apart for colour-blind readers. All show on white and on near black.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#9343bc", "#84bc04", "#be296a", "#7f7fff"),
    *("#7d7100", "#00cca3", "#cf7ffd", "#9c5a4d", "#ff6d6b", "#008801", "#a19500", "#5e58d8", "#ac9cda", "#73639d"),
    *("#009bba", "#0e7f7c", "#808080"),
)
MOST_ROWS = 40
# Below the median, a gap of this many typical deviations sets off those who are far behind.
FAR_BEHIND = 2

Points = list[tuple[float, float]]


def colours_of(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each name. Plain names are served before variants, and the plain baseline is grey."""
    others = sorted(set(labels) - {BASELINE}, key=lambda label: (label.endswith(")"), label))
    return dict(zip(others, cycle(COLOURS[:-1]))) | {BASELINE: COLOURS[-1]}


def short(label: str, most: int) -> str:
    label = one_line(label)
    return label if len(label) <= most else f"{label[: most - 1]}…"


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def over(cls, values: Sequence[float], most_ticks: int = 6, suffix: str = "") -> Axis:
        """An axis that takes in all the values, with round ticks."""
        pad = max(max(values) - min(values), 0.001) * 0.04
        low, high = min(values) - pad, max(values) + pad
        steps = (unit * 10.0**power for power in range(-5, 300) for unit in (1, 2, 5))
        step = next(step for step in steps if step >= (high - low) / most_ticks)
        ticks = range(math.ceil(low / step), math.floor(high / step) + 1)
        return cls(low, high, {n * step: f"{n * step:g}{suffix if n else ''}" for n in ticks})

    def place(self, value: float, start: float = 0, end: float = 100) -> float:
        """Where a value lies between `start` and `end`. One beyond the axis lies at its edge."""
        return round(start + min(max((value - self.low) / (self.high - self.low), 0), 1) * (end - start), 1)


@dataclass(frozen=True)
class Bars:
    """How a column of values with intervals is drawn: in its cells on the web, and as a panel of a plot."""

    axis: Axis
    reference: float | None
    """Where a line is drawn: at no gain, or at the plain baseline's score."""
    gains: bool
    """Whether the values are gains in percent, whose points are hollow unless they are significant."""

    @classmethod
    def fit(
        cls, cells: Sequence[TableCell], reference: float | None, lower_is_better: bool = False, gains: bool = False
    ) -> Bars:
        """The axis leaves out those far behind the rest, which would squeeze all others into a corner."""
        spans = [(cell.value, cell.margin or 0) for cell in cells if cell.value is not None]
        middle, sign = median(value for value, _ in spans), 1 if lower_is_better else -1
        typical = max(median(abs(value - middle) for value, _ in spans), median(margin for _, margin in spans))
        ends, reach = [], middle
        for value, margin in sorted(spans, reverse=not lower_is_better):
            if sign * (value - reach) <= FAR_BEHIND * typical:
                reach = value if sign * (value - reach) > 0 else reach
                ends += [value + side * min(margin, 2 * FAR_BEHIND * typical) for side in (-1, 1)]
        ends += [] if reference is None else [reference]
        return cls(Axis.over(ends, 5, "%" if gains else ""), reference, gains)

    def beyond(self, value: float) -> str:
        """An arrow for a value that is off the axis."""
        return "◂" if value < self.axis.low else "▸" if value > self.axis.high else ""


def interval_plot(title: str, grid: TextTable, bars: Mapping[str, Bars], colours: Mapping[str, str], foot: str) -> str:
    """A line for each of the table's first rows, and a panel for each column in `bars`."""
    rows = grid.records[:MOST_ROWS]
    names = [next(cell for cell in row.values() if cell.series) for row in rows]
    controls = [f" over {row['Control'].text}" if "Control" in row else "" for row in rows]
    labels = [(short(cell.text, 40), short(control, 24)) for cell, control in zip(names, controls, strict=True)]
    left = 24 + max(LETTER * len(name) + (LETTER - 2) * len(control) for name, control in labels)
    panel = 190 if len(bars) > 1 else 310
    width = left + panel * len(bars)
    title += f" (the first {len(rows)} of {len(grid.rows)})" if len(rows) < len(grid.rows) else ""
    titles, feet = _wrapped(title, width), _wrapped(foot, width)
    top = 26 + LINE * (len(titles) + 1)
    return template("intervals.svg").render(
        titles=titles,
        feet=feet,
        width=width,
        height=top + LINE * (len(rows) + len(feet)) + 36,
        box={"left": left, "top": top, "bottom": top + LINE * len(rows), "panel": panel, "line": LINE},
        rows=list(zip(labels, (colours[cell.series] for cell in names), rows, strict=True)),
        panels=bars,
    )


def line_plot(title: str, x: str, y: str, series: Mapping[str, Points], colours: Mapping[str, str]) -> tuple[str, int]:
    """The plot and its height. A line that lies on an earlier one is dashed, so that both show."""
    across, up = (Axis.over([point[at] for points in series.values() for point in points]) for at in (0, 1))
    if x == "epoch":
        across = Axis(across.low, across.high, {at: text for at, text in across.ticks.items() if text.isdigit()})
    titles, columns = _wrapped(title, WIDTH), 1 if max(map(len, series)) > 27 else 2
    top = 20 + LINE * len(titles)
    left, right, bottom = 60, WIDTH - 16, top + 200
    lines = [
        [(across.place(a, left, right), up.place(b, bottom, top)) for a, b in points] for points in series.values()
    ]
    drawn = [
        {
            "label": short(label, 56),
            "colour": colours[label],
            "points": points,
            "covers": points in lines[:at],
            "legend": (24 + at % columns * 208, bottom + 56 + at // columns * LINE),
        }
        for at, (label, points) in enumerate(zip(series, lines, strict=True))
    ]
    height = bottom + 54 + math.ceil(len(series) / columns) * LINE
    box = {"left": left, "right": right, "top": top, "bottom": bottom}
    facts = {"titles": titles, "width": WIDTH, "height": height, "x": x, "y": y, "across": across, "up": up}
    return template("lines.svg").render(facts | box, series=drawn), height


def curve_plots(panels: Mapping[str, Mapping[str, Points]]) -> str:
    """Plots by epoch, two to a row. Each panel has a title and the points of each entry."""
    colours = colours_of(label for series in panels.values() for label in series)
    drawn = [line_plot(title, "epoch", "", series, colours) for title, series in panels.items() if any(series.values())]
    height = max((own for _, own in drawn), default=0)
    groups = [
        f'<g transform="translate({at % 2 * WIDTH} {at // 2 * height})">{plot}</g>'
        for at, (plot, _) in enumerate(drawn)
    ]
    size = f'width="{min(len(drawn), 2) * WIDTH}" height="{math.ceil(len(drawn) / 2) * height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(groups)}</svg>\n'


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(text), int((width - 24) / LETTER))
