"""TMV's agreement graph as SVG: annotators on a ring, by group and trust."""

import numpy as np

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW, AnnotatorReport
from harness.boards.render.plots import COLOURS, short
from harness.boards.render.templates import template

MOST_NODES, MOST_EDGES, FEW = 40, 120, 6
SIZE, RADIUS = 520, 160
BLUE, RED, GREEN, *_, GREY = COLOURS
FILLS = {SPAM: RED, CONTRARY: RED, PERSPECTIVE: GREEN, TOO_FEW: "#aaaaaa", "": BLUE}


def agreement_plot(panel: AnnotatorReport) -> tuple[str, int] | None:
    """The drawing, and how many annotators it has: those who share the most items."""
    chosen, kappa, common = panel.graph.matrices(MOST_NODES)
    if not len(chosen):
        return None
    order = np.lexsort((-panel.trust[chosen], panel.group[chosen]))
    degrees = np.argsort(order) * 360 / len(chosen) - 90
    ring = np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1)
    places = (SIZE / 2 + RADIUS * ring).round(1)
    nodes = [
        {
            "name": panel.names[who],
            "label": short(panel.names[who], 13),
            "at": places[at],
            "label_at": (SIZE / 2 + (RADIUS + 14) * ring[at]).round(1),
            "left": degrees[at] > 90,
            "turn": round(degrees[at] - 180 * (degrees[at] > 90), 1) * (len(chosen) > 2 * FEW),
            "upright": len(chosen) <= 2 * FEW and abs(ring[at, 0]) < 0.01,
            "fill": FILLS[panel.standing[who]],
            "trust": panel.trust[who],
        }
        for at, who in enumerate(chosen)
    ]
    pairs = sorted(np.argwhere(np.triu(common)).tolist(), key=lambda pair: -common[tuple(pair)])[:MOST_EDGES]
    edges = [
        {
            "ends": (nodes[a], nodes[b]),
            "label_at": (0.58 * places[a] + 0.42 * places[b]).round(1),  # off centre, where no two lines cross
            "kappa": kappa[a, b],
            "common": int(common[a, b]),
        }
        for a, b in pairs
    ]
    style = {
        "size": SIZE,
        "labelled": len(chosen) <= FEW,
        "widest": 7 if len(edges) < 40 else 3,
        "low": RED,
        "high": GREY,
    }
    return template("graph.svg").render(style, nodes=nodes, edges=edges), len(chosen)
