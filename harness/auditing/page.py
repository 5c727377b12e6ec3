"""`report.html`: one page that needs no other file. `report/` has its template, style and scripts."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from harness.auditing.agreement_plot import agreement_plot
from harness.auditing.annotators import AnnotatorReport
from harness.auditing.audited_set import AuditedSet, distinct_labels
from harness.auditing.decisions import FORMAT
from harness.auditing.next_commands import Command
from harness.auditing.sheets import per_class
from harness.auditing.summary import sentences
from harness.auditing.verdicts import CORRECTED, Judgement
from harness.boards.render.templates import template
from harness.data.content import UNKNOWN, spelt
from harness.data.table.audit_sheet import CONFIRMED

PARTS = Path(__file__).with_name("report")
SCRIPTS = ("decisions.js", "cards.js", "review.js")
MOST_CLASSES, MOST_ANNOTATORS = 30, 500
FEWEST_NEEDY = 20
"""So many items are listed for another vote even where none needs one badly."""


def _ranking(panel: AnnotatorReport, whole: AuditedSet) -> list[dict[str, Any]]:
    """Flagged annotators first, and then the least trusted."""
    schema = whole.info.schema
    bias = np.nan_to_num(per_class(panel.bias, schema))
    return [
        {
            "number": who,
            "name": panel.names[who],
            "leaning": (schema.classes[bias[who].argmax()], bias[who].max()),
            **{name: getattr(panel, name)[who] for name in ("votes", "trust", "agreement", "standing", "evidence")},
        }
        for who in np.lexsort((panel.trust, np.array(panel.evidence) == ""))[:MOST_ANNOTATORS]
    ]


def _classes(whole: AuditedSet, found: Judgement) -> dict[str, Any]:
    schema = whole.info.schema
    counts = per_class(schema.one_hot(found.labels).sum(0), schema)
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    columns, noise = [schema.classes[at] for at in common], found.noise
    if noise is not None and schema.kind == "multi":
        columns, noise = ["missed", "wrongly given"], noise[common][:, [1, 0], [0, 1]]
    elif noise is not None:
        noise = noise[0][np.ix_(common, common)]
    balance = [(schema.classes[at], int(counts[at])) for at in common]
    return {"balance": balance, "noise_columns": columns, "noise": noise}


def _labels_and_votes(whole: AuditedSet, found: Judgement, order: np.ndarray) -> dict[str, Any]:
    """Each label is a position in `labels`, which lists the names of its classes, or None where there is none."""
    split, schema = whole.split, whole.info.schema
    votes = split.votes.take(order, len(split))
    by_item, sizes = np.argsort(votes.item, kind="stable"), np.bincount(votes.item)
    kinds = {"given": found.given, "suggested": found.suggested, "checked": whole.checked, "gold": whole.truth}
    distinct, numbers = distinct_labels(np.concatenate([*(own[order] for own in kinds.values()), votes.label[by_item]]))
    is_known = distinct[:, 0] != UNKNOWN
    numbers = np.where(is_known, np.cumsum(is_known) - 1, None)[numbers]
    *by_kind, cast = np.split(numbers, len(split) * np.arange(1, len(kinds) + 1))
    shares = None
    if sizes.max() == 1 and (split.soft.max(-1) < 1).any():  # the file has shares, and no votes
        rows = per_class(split.soft, schema)[order].astype(float).round(2)
        shares = [[(schema.classes[at], row[at]) for at in np.argsort(-row) if row[at]] for row in rows]
    names = (spelt(label, schema) for label in distinct[is_known])
    return {
        "labels": [[name] if isinstance(name, str) else name for name in names],
        **dict(zip(kinds, by_kind, strict=True)),
        "votes": {"starts": np.r_[0, sizes.cumsum()], "annotators": votes.annotator[by_item], "labels": cast},
        "annotators": votes.names,
        "shares": shares,
    }


def _data(whole: AuditedSet, found: Judgement, summary: dict[str, Any], order: np.ndarray) -> dict[str, Any]:
    """What the scripts work on. Arrays have a value for each item, in `order`; other lists hold positions in those."""
    items, schema = whole.split.items, whole.info.schema
    by_key = np.argsort(sorted(range(len(items)), key=whole.keys.__getitem__))
    sample, need = found.sample[order], np.zeros(len(items)) if found.vote_need is None else found.vote_need[order]
    needy = max(summary["need_votes"] or 0, min(FEWEST_NEEDY, np.count_nonzero(need)))
    is_doubted = ~np.isin(found.verdict, ["", CONFIRMED, CORRECTED]) | (found.conflict > 0)
    columns = {
        "ids": items.ids,
        "splits": whole.split_names,
        "texts": items.texts if whole.has_text else None,
        "second": items.second,
        "slots": by_key,
        "checkedAt": np.zeros(len(items), int) if whole.checked_at is None else whole.checked_at,
        "suspicion": found.suspicion.astype(float).round(2),
        "verdicts": found.verdict,
        "doubted": (is_doubted & ~whole.is_checked).astype(int),
        "conflicts": found.conflict,
    }
    return {
        "format": FORMAT,
        "source": whole.title,
        "fingerprint": whole.fingerprint,
        "kind": schema.kind,
        "classes": schema.classes,
        "calibrated": summary["calibrated"],
        "sample": np.argsort(sample)[(sample == 0).sum() :],
        "needVotes": np.argsort(-need, kind="stable")[:needy].tolist(),
        **{name: None if own is None else np.array(own, object)[order].tolist() for name, own in columns.items()},
        **_labels_and_votes(whole, found, order),
    }


def page(
    whole: AuditedSet, found: Judgement, summary: dict[str, Any], order: np.ndarray, commands: list[Command]
) -> str:
    """`order` has the items' positions, most suspect first."""
    data, panel = _data(whole, found, summary, order), found.panel
    payload = json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=np.ndarray.tolist)
    script = "\n".join((PARTS / name).read_text("utf-8") for name in SCRIPTS)
    return template("report.html", PARTS).render(
        _classes(whole, found),
        data=data,
        payload=payload.replace("<", "\\u003c"),  # so that no text can close the element that holds it
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        facts=summary,
        sentences=sentences(summary),
        suspects=sum(data["doubted"]),
        verdicts=list(filter(None, dict.fromkeys(data["verdicts"]))),
        splits=list(dict.fromkeys(whole.splits)),
        commands=commands,
        ranking=_ranking(panel, whole) if panel else [],
        graph=agreement_plot(panel) if panel else None,
    )
