"""Plots as SVG. A template draws them, in about a millisecond each and with the same bytes on every machine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.boards.board import Ranking, Row
from harness.boards.render.noise_curves import Curves
from harness.boards.render.tables import one_line
from harness.boards.render.templates import template

WIDTH, LINE = 440, 18
# Okabe and Ito's colours, which stay apart for colour-blind readers. A second round of series is dashed and hollow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
MOST_SERIES, MOST_ROWS = 2 * len(COLOURS), 25
TIMES = {0.01: "0.01 s", 0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h", 36000: "10 h"}


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]

    def onto(self, start: float, end: float) -> Callable[[float], float]:
        return lambda value: round(start + (value - self.low) / (self.high - self.low) * (end - start), 1)


def _axis(title: str, values: Sequence[float]) -> Axis:
    """An axis with at most seven round ticks that takes in all the values."""
    span = max(max(values) - min(values), 0.001)
    step = next(step for power in range(-4, 9) for unit in (1, 2, 5) if (step := unit * 10.0**power) >= span / 5)
    first = math.floor(round(min(values) / step, 6))
    last = max(math.ceil(round(max(values) / step, 6)), first + 1)
    return Axis(title, first * step, last * step, {n * step: f"{n * step:g}" for n in range(first, last + 1)})


def short(label: str, most: int) -> str:
    label = one_line(label)
    return label if len(label) <= most else f"{label[: most - 1]}…"


def _caption(title: str, shown: int, of: int) -> str:
    return title if shown >= of else f"{title} (best {shown} of {of})"


def _height(series: int) -> int:
    """Of a plot of lines, with its legend."""
    return 288 + math.ceil(series / 2) * LINE


def _lines(title: str, x: Axis, y: Axis, series: dict[str, list[tuple[float, float]]], diagonal: bool = False) -> str:
    box = {"left": 56, "right": WIDTH - 22, "top": 34, "bottom": 234}
    across, up = x.onto(box["left"], box["right"]), y.onto(box["bottom"], box["top"])
    drawn = [
        {
            "label": short(label, 28),
            "colour": COLOURS[at % len(COLOURS)],
            "hollow": at >= len(COLOURS),
            "points": [(across(a), up(b)) for a, b in points],
            "legend": (24 + at % 2 * 208, box["bottom"] + 56 + at // 2 * LINE),
        }
        for at, (label, points) in enumerate(series.items())
    ]
    return template("plot.svg").render(
        box,
        title=short(title, 60),
        width=WIDTH,
        height=_height(len(series)),
        x=x.title,
        y=y.title,
        x_ticks=[(across(value), text) for value, text in x.ticks.items()],
        y_ticks=[(up(value), text) for value, text in y.ticks.items()],
        series=drawn,
        diagonal=diagonal,
    )


def interval_plot(table: Ranking) -> str:
    rows = table.rows[:MOST_ROWS]
    spans = [(row.score - (row.margin or 0), row.score, row.score + (row.margin or 0)) for row in rows]
    labels = [short(row.entry.label, 26) for row in rows]
    box = {
        "left": 24 + 7 * max(map(len, labels)),
        "right": WIDTH - 22,
        "top": 34,
        "bottom": 34 + LINE * (len(rows) + 1),
    }
    direction = "lower" if table.lower_is_better else "higher"
    axis = _axis(f"{table.metric}, {direction} is better", [value for span in spans for value in span])
    across = axis.onto(box["left"], box["right"])
    heights = [box["top"] + LINE * (at + 1) for at in range(len(rows))]
    colours = [COLOURS[0] if row.tier == 1 else COLOURS[-1] for row in rows]
    return template("plot.svg").render(
        box,
        title=short(_caption(f"{table.name}: 95% intervals, tier 1 in blue", len(rows), len(table.rows)), 60),
        width=WIDTH,
        height=box["bottom"] + 44,
        x=axis.title,
        x_ticks=[(across(value), text) for value, text in axis.ticks.items()],
        y_ticks=list(zip(heights, labels, strict=True)),
        intervals=[(y, colour, *map(across, span)) for y, colour, span in zip(heights, colours, spans, strict=True)],
    )


def compute_plot(table: Ranking) -> str | None:
    timed = [(row, math.log10(max(row.seconds, 0.1))) for row in table.rows if row.seconds is not None]
    shown = timed[:MOST_SERIES]
    if not shown:
        return None
    low, high = min(time for _, time in shown) - 0.6, max(time for _, time in shown) + 0.6
    ticks = {math.log10(seconds): text for seconds, text in TIMES.items() if low <= math.log10(seconds) <= high}
    return _lines(
        _caption(f"{table.name}: score against compute", len(shown), len(timed)),
        Axis("compute time, log scale", round(low, 3), round(high, 3), ticks),
        _axis(table.metric, [row.score for row, _ in shown]),
        {row.entry.label: [(round(time, 3), row.score)] for row, time in shown},
    )


def calibration_plot(table: Ranking) -> str | None:
    rows: list[Row] = [row for row in table.rows if row.calibration]
    series = {row.entry.label: row.calibration for row in rows[:MOST_SERIES]}
    if not series:
        return None
    values = [1.0, *(value for points in series.values() for point in points for value in point)]
    title = _caption(f"{table.name}: calibration", len(series), len(rows))
    return _lines(title, _axis("confidence", values), _axis("gold share of that class", values), series, diagonal=True)


def noise_plot(curves: Curves) -> str:
    shown = list(curves.rows.items())[:MOST_SERIES]
    series = {label: [(rate, rows[rate].score) for rate in sorted(rows)] for label, rows in shown}
    scores = [score for points in series.values() for _, score in points]
    title = _caption(curves.title, len(series), len(curves.rows))
    return _lines(title, _axis("noise rate", curves.rates), _axis(curves.metric, scores), series)


def curve_plots(panels: dict[str, dict[str, list[tuple[float, float]]]]) -> str:
    """Plots by epoch, two to a row. Each panel has a title and the points of each entry."""
    drawn, height = [], 0
    for title, series in panels.items():
        shown = dict(list(series.items())[:MOST_SERIES])
        if points := [point for own in shown.values() for point in own]:
            axis = _axis("epoch", [epoch for epoch, _ in points])
            whole = Axis(
                axis.title, axis.low, axis.high, {at: text for at, text in axis.ticks.items() if text.isdigit()}
            )
            drawn.append(
                _lines(_caption(title, len(shown), len(series)), whole, _axis("", [y for _, y in points]), shown)
            )
            height = _height(len(shown))
    groups = [
        f'<g transform="translate({at % 2 * WIDTH} {at // 2 * height})">{each}</g>' for at, each in enumerate(drawn)
    ]
    size = f'width="{min(len(drawn), 2) * WIDTH}" height="{math.ceil(len(drawn) / 2) * height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(groups)}</svg>\n'
