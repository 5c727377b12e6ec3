"""An audit in a few figures, and those in a few sentences."""

from typing import Any

import numpy as np

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW
from harness.auditing.audited_set import AuditedSet
from harness.auditing.verdicts import CORRECTED, DISAGREE, DOUBTED, WRONG, Judgement
from harness.crowd.agreement import agreement
from harness.data.content import UNKNOWN
from harness.data.table.cells import listed


def summarise(whole: AuditedSet, found: Judgement, encoder: str | None) -> dict[str, Any]:
    """Plain JSON values."""
    split, schema, panel = whole.split, whole.info.schema, found.panel
    known = whole.truth[:, 0] != UNKNOWN
    unlearnt = found.unlearnt.any(1) if schema.kind == "multi" else found.unlearnt[0]

    def who(standing: str) -> list[str]:
        return [panel.names[at] for at in np.argsort(panel.trust) if panel.standing[at] == standing] if panel else []

    return {
        "source": whole.title,
        "items": len(split),
        "votes": len(split.votes),
        "annotators": len(split.votes.names),
        "aggregate": found.aggregate,
        "encoder": encoder,
        "alpha": found.alpha,
        "agreement": agreement(split.votes, schema),
        "probably_wrong": int((found.verdict == WRONG).sum()),
        "people_disagree": int((found.verdict == DISAGREE).sum()),
        "model_disagrees": int((found.verdict == DOUBTED).sum()),
        "corrected": int((found.verdict == CORRECTED).sum()),
        "stated": int(whole.stated.sum()),
        "conflicting_texts": int(found.conflict.max()),
        "unlearnt_classes": [schema.classes[at] for at in np.flatnonzero(unlearnt)],
        "annotators_judged": panel is not None,
        "likely_spam": who(SPAM),
        "contrary": who(CONTRARY),
        "another_perspective": who(PERSPECTIVE),
        "too_few_votes": len(who(TOO_FEW)),
        "gold_accuracy": float((found.labels == whole.truth)[known].all(1).mean()) if known.any() else None,
    }


def _annotators(facts: dict[str, Any]) -> list[str]:
    if not facts["annotators_judged"]:
        return ["No annotator is judged: that takes items with votes from several named people."]
    lines = {
        "contrary": "Far below chance, as if their labels were swapped: {}.",
        "another_perspective": "Another perspective, agreeing among themselves more than with the rest: {}.",
    }
    spam = facts["likely_spam"]
    return [
        f"Likely spam: {listed(spam, 6)}." if spam else "No annotator looks like spam.",
        *(line.format(listed(facts[key], 6)) for key, line in lines.items() if facts[key]),
        f"Annotators with too few votes to judge: {facts['too_few_votes']:,}." if facts["too_few_votes"] else "",
    ]


def sentences(facts: dict[str, Any]) -> list[str]:
    """From the result of `summarise`."""
    items, alpha, unlearnt = facts["items"], facts["alpha"], facts["unlearnt_classes"]
    crowd, doubted = facts["votes"] > items, facts["model_disagrees"]
    sizes = f", {facts['votes']:,} votes" * crowd + f", {facts['annotators']:,} annotators" * bool(facts["annotators"])
    verdicts = {"Probably wrong": "probably_wrong", "People disagree": "people_disagree", "Corrected": "corrected"}
    shown = {title: facts[key] for title, key in verdicts.items() if facts[key] or key == "probably_wrong"}
    lines = [
        f"{facts['source']}: {items:,} items{sizes}.",
        ""
        if alpha is None
        else f"Two votes agree {facts['agreement']:.0%} of the time; Krippendorff's alpha is {alpha:.2f}.",
        " ".join(f"{title}: {count:,} ({count / items:.1%})." for title, count in shown.items()),
        f"The model disagrees with {doubted:,} more ({doubted / items:.1%}): its mistakes, or the labels' on ambiguous "
        "texts. Read on down the ranking while you find wrong ones." * bool(doubted),
        f"Texts that occur with different labels: {facts['conflicting_texts']:,}." * bool(facts["conflicting_texts"]),
        f"The model did not learn {listed(unlearnt, 6)} well enough to call such a label wrong." * bool(unlearnt),
        *_annotators(facts),
        f"The consensus is by {facts['aggregate']}." * (crowd and facts["stated"] < items),
        f"The column `label` overrides the votes of {facts['stated']:,} items." * bool(facts["stated"]),
        f"Texts were read by {facts['encoder']}." if facts["encoder"] else "There are no texts, so votes alone decide.",
    ]
    if facts["gold_accuracy"] is not None:
        lines.append(f"{facts['gold_accuracy']:.1%} of the labels equal the gold ones, which the audit does not use.")
    return list(filter(None, lines))
