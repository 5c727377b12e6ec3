"""TMV's agreement graph, laid out for `report/graph.svg.jinja`: annotators on a ring, by group and trust."""

from typing import Any

import numpy as np
from rich.cells import cell_len

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW, AnnotatorReport

MOST_NODES, MOST_EDGES, FEW = 40, 400, 6
RADIUS, FONT = 160, 15
LONGEST_NAME = 16
"""In letters of a fixed width. With a longer name, the nodes are numbered and a key has the names."""
NEAR_CHANCE = 0.1
COLOURS = {SPAM: "red", CONTRARY: "red", PERSPECTIVE: "green", TOO_FEW: "soft", "": "blue"}
MEANINGS = {"red": "Red people are flagged.", "green": "Green people have another perspective."}
MEANINGS |= {"soft": "Grey people have too few votes to judge."}


def _caption(nodes: list[dict[str, Any]], edges: list[dict[str, Any]], people: int, pairs: int) -> str:
    sentences = [
        "A line joins two people who share 10 or more items, and is wider the higher their kappa.",
        f"Only the {len(edges)} of their {pairs:,} lines with the most items are drawn." if len(edges) < pairs else "",
        f"A red line has a kappa of {NEAR_CHANCE} or less." if any(e["colour"] == "red" for e in edges) else "",
        *(meaning for colour, meaning in MEANINGS.items() if any(node["colour"] == colour for node in nodes)),
    ]
    shown = f"It shows the {len(nodes)} of {people:,} annotators who share the most items."
    return " ".join(filter(None, [shown if len(nodes) < people else "", *sentences]))


def agreement_plot(panel: AnnotatorReport) -> dict[str, Any] | None:
    """The nodes, edges and caption, for the annotators who share the most items. None if no two share enough."""
    chosen, kappa, common = panel.graph.matrices(MOST_NODES)
    if not len(chosen):
        return None
    order = np.lexsort((-panel.trust[chosen], panel.group[chosen]))
    chosen, kappa, common = chosen[order], kappa[np.ix_(order, order)], common[np.ix_(order, order)]
    degrees = np.arange(len(chosen)) * 360 / len(chosen) - 90
    ring = np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 1)
    places, longest = (RADIUS * ring).round(1), max(cell_len(panel.names[who]) for who in chosen)
    is_turned = len(chosen) > 2 * FEW and longest <= LONGEST_NAME
    nodes = [
        {
            "name": panel.names[who],
            "at": places[at],
            "label_at": ((RADIUS + 16) * ring[at]).round(1),
            "left": degrees[at] > 90,
            "turn": round(degrees[at] - 180 * (degrees[at] > 90), 1) if is_turned else 0,
            "upright": longest > LONGEST_NAME or (not is_turned and abs(ring[at, 0]) < 0.01),
            "colour": COLOURS[panel.standing[who]],
            "trust": panel.trust[who],
        }
        for at, who in enumerate(chosen)
    ]
    pairs = sorted(np.argwhere(np.triu(common)).tolist(), key=lambda pair: -common[tuple(pair)])
    edges = [
        {
            "ends": (nodes[a], nodes[b]),
            "label_at": (0.58 * places[a] + 0.42 * places[b]).round(1),  # off centre, where no two lines cross
            "kappa": kappa[a, b],
            "common": int(common[a, b]),
            "colour": "soft" if kappa[a, b] > NEAR_CHANCE else "red",
            "width": round(0.7 + (7 if len(pairs) < 40 else 3) * max(kappa[a, b], 0), 1),
        }
        for a, b in pairs[:MOST_EDGES]
    ]
    return {
        "nodes": nodes,
        "edges": edges,
        "caption": _caption(nodes, edges, len(panel.names), len(pairs)),
        "labelled": len(chosen) <= FEW,
        "numbered": longest > LONGEST_NAME,
        "font": FONT,
        "reach": round(RADIUS + 24 + 0.62 * FONT * (2 if longest > LONGEST_NAME else longest)),
    }
