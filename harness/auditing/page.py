"""`report.html`: one page that needs no other file and runs no script."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pandas import DataFrame

from harness.auditing.agreement_plot import agreement_plot
from harness.auditing.annotators import AnnotatorReport
from harness.auditing.audited_set import AuditedSet
from harness.auditing.sheets import per_class
from harness.auditing.summary import sentences
from harness.auditing.verdicts import DISAGREE, DOUBTED, Judgement
from harness.boards.render.plots import short
from harness.boards.render.templates import template
from harness.data.content import spelt
from harness.data.labels import Schema

MOST_CLASSES, MOST_ITEMS, MOST_DISPUTED, MOST_CONFLICTS, ENDS = 30, 50, 15, 20, 15
MOST_LETTERS = 600


def _ranking(panel: AnnotatorReport, whole: AuditedSet) -> list[dict[str, Any]]:
    """In a large crowd, the annotators at each end."""
    schema, order = whole.info.schema, np.argsort(-panel.trust, kind="stable")
    bias = np.nan_to_num(per_class(panel.bias, schema))
    return [
        {
            "rank": rank,
            "gap": len(order) - 2 * ENDS if rank == len(order) - ENDS + 1 > ENDS + 1 else 0,
            "name": panel.names[who],
            "leaning": (schema.classes[bias[who].argmax()], bias[who].max()),
            **{name: getattr(panel, name)[who] for name in ("votes", "trust", "agreement", "standing")},
        }
        for rank, who in enumerate(order, 1)
        if rank <= ENDS or rank > len(order) - ENDS
    ]


def _start(text: str) -> str:
    return text[:MOST_LETTERS] + "…" * (len(text) > MOST_LETTERS)


def _named(label: np.ndarray, schema: Schema) -> str:
    name = spelt(label, schema)
    return name if isinstance(name, str) else ", ".join(name) or "no label"


def _items(rows: DataFrame, whole: AuditedSet, found: Judgement) -> Iterator[dict[str, Any]]:
    schema = whole.info.schema
    for at, row in zip(rows.index, rows.to_dict("records"), strict=True):
        shares = per_class(whole.split.soft[at], schema)
        label, suggested = (_named(labels[at], schema) for labels in (found.labels, found.suggested))
        yield row | {
            **{name: _start(row.get(name, "")) for name in ("text", "second")},
            "label": label,
            "suggested": "" if suggested == label else suggested,
            "shares": [(schema.classes[c], shares[c]) for c in np.argsort(-shares, kind="stable")[:4] if shares[c]],
        }


def page(whole: AuditedSet, found: Judgement, summary: dict[str, Any], items: DataFrame) -> str:
    """`items` is the sheet, most suspect first."""
    schema, panel = whole.info.schema, found.panel
    counts = per_class(schema.one_hot(found.labels).sum(0), schema)
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    if schema.kind == "multi":
        columns, noise = ["missed", "wrongly given"], found.noise[common][:, [1, 0], [0, 1]]
    else:
        columns, noise = [schema.classes[at] for at in common], found.noise[0][np.ix_(common, common)]
    conflict = found.conflict[items.index]
    chosen = {
        "suspect": items.head(MOST_ITEMS),
        "disputed": items.iloc[MOST_ITEMS:].query(f"verdict == {DISAGREE!r}").head(MOST_DISPUTED),
        "conflicts": items.iloc[np.argsort(conflict, kind="stable")[np.sort(conflict) > 0][:MOST_CONFLICTS]],
    }
    return template("audit.html").render(
        {name: list(_items(rows, whole, found)) for name, rows in chosen.items()},
        facts=summary,
        doubted=DOUBTED,
        sentences=sentences(summary),
        multi=schema.kind == "multi",
        has_shares=bool((whole.split.soft.max(-1) < 1).any()),
        classes=len(schema.classes),
        balance=[(schema.classes[at], int(counts[at])) for at in common],
        noise_columns=[short(name, 18) for name in columns],
        noise=noise,
        ranking=_ranking(panel, whole) if panel else [],
        graph=agreement_plot(panel) if panel else None,
    )
