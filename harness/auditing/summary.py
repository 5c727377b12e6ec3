"""An audit in a few figures, and those in a few sentences."""

from dataclasses import asdict
from typing import Any

import numpy as np

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW
from harness.auditing.audited_set import AuditedSet
from harness.auditing.checked_sample import FEWEST
from harness.auditing.sheets import per_class
from harness.auditing.verdicts import NEEDS_VOTE, VERDICTS, Judgement
from harness.crowd.agreement import agreement
from harness.data.content import UNKNOWN
from harness.data.table.cells import listed

REVIEWS = (50, 100, 500, 1000)


def _expected_finds(chances: np.ndarray) -> list[dict[str, int]]:
    """Down the ranking of the items that nobody has checked."""
    totals = np.sort(chances)[::-1].cumsum()
    sizes = sorted({min(size, len(totals)) for size in REVIEWS} - {0})
    return [{"reviews": size, "errors": round(totals[size - 1])} for size in sizes]


def summarise(whole: AuditedSet, found: Judgement, encoder: str | None) -> dict[str, Any]:
    """Plain JSON values. `encoder` names what read the texts, or stood in for them."""
    split, schema, panel = whole.split, whole.info.schema, found.panel
    gold = whole.truth[:, 0] != UNKNOWN
    known = gold | whole.is_checked
    unlearnt = per_class(found.unlearnt, schema)

    def who(standing: str) -> list[str]:
        return [panel.names[at] for at in np.argsort(panel.trust) if panel.standing[at] == standing] if panel else []

    facts = {
        "source": whole.title,
        "items": len(split),
        "votes": len(split.votes),
        "annotators": len(split.votes.names),
        "aggregate": found.aggregate,
        "encoder": encoder,
        "alpha": found.alpha,
        "agreement": agreement(split.votes, schema),
        **{key: int((found.verdict == verdict).sum()) for verdict, key in VERDICTS.items()},
        "calibrated": found.is_calibrated,
        "sample": {"drawn": int((found.sample > 0).sum()), "checked": int(known[found.sample > 0].sum())},
        "wrong": asdict(found.wrong),
        "far_wrong": found.far_wrong and asdict(found.far_wrong),
        "expected_finds": _expected_finds(found.suspicion[~known]) if found.is_calibrated else [],
        "need_votes": None if found.vote_need is None else int((found.vote_need > NEEDS_VOTE).sum()),
        "stated": int(whole.stated.sum()),
        "conflicting_texts": int(found.conflict.max()),
        "unlearnt_classes": [schema.classes[at] for at in np.flatnonzero(unlearnt)],
        "annotators_judged": panel is not None,
        "likely_spam": who(SPAM),
        "spam_evidence": {n: why for n, why in zip(panel.names, panel.evidence, strict=True) if why} if panel else {},
        "contrary": who(CONTRARY),
        "another_perspective": who(PERSPECTIVE),
        "too_few_votes": len(who(TOO_FEW)),
        "gold": int(gold.sum()),
        "gold_accuracy": float((found.given == whole.truth)[gold].all(1).mean()) if gold.any() else None,
    }
    return facts | {"judgement": _judgement(facts), "next_step": _next_step(facts)}


def _share(count: int, items: int) -> str:
    return f"{count / items:.{0 if 0.1 * items <= count <= 0.9 * items else 1}%}"


def _estimate(wrong: dict[str, Any], items: int) -> str:
    share, low, high = (_share(wrong[key], items) for key in ("estimate", "low", "high"))
    return f"{wrong['estimate']:,} ({share}" + (")" if wrong["basis"] == "all" else f"; 95% interval {low} to {high})")


def _judgement(facts: dict[str, Any]) -> str:
    wrong, far, items = facts["wrong"], facts["far_wrong"], facts["items"]
    basis, checked, found = wrong["basis"], wrong["checked"], wrong["found"]
    if basis == "bound":
        lines = [
            "How many labels are wrong is not known yet.",
            f"At least {wrong['low']:,} are, and there may be many more." if wrong["low"] else "",
            "Mistakes that follow the text, or that all annotators share, cannot be seen from the labels, and the "
            "audit's own mistakes are among its suspects. So suspicion only ranks the items: it is not a chance.",
            "The gold labels are too few or too unlike the rest to speak for them." if facts["gold"] else "",
            f"Checks have found {found:,} so far." if found else "",
        ]
        return " ".join(filter(None, lines))
    source = {
        "all": "Every item has a gold or checked label. By those,",
        "sample": f"By the {checked:,} checked items of the sample, about",
        "gold": f"If the {checked:,} items with gold were picked at random, about",
    }
    lines = [
        f"{source[basis]} {_estimate(wrong, items)} of the labels as first given are wrong.",
        f"Two or more steps off: {_estimate(far, items)}." if far else "",
        "" if basis == "all" else f"Of the wrong ones, {found:,} have been found.",
    ]
    return " ".join(filter(None, lines))


def _next_step(facts: dict[str, Any]) -> str:
    drawn, checked, basis = facts["sample"]["drawn"], facts["sample"]["checked"], facts["wrong"]["basis"]
    if basis == "bound":
        return (
            f"Check the sample of {drawn:,} items in its order ({checked:,} done), then audit again with your "
            f"decisions to learn the share of wrong labels. The first {min(FEWEST, drawn)} give a rough figure."
        )
    finds = facts["expected_finds"][:2][-1:]
    lines = [
        f"Give the {facts['gold_differs']:,} items whose gold differs that label." if facts["gold_differs"] else "",
        *(f"The next {n['reviews']:,} reviews from the top should find about {n['errors']:,} errors." for n in finds),
        f"Check the sample's other {drawn - checked:,} items for a surer figure." if finds and checked < drawn else "",
    ]
    return " ".join(filter(None, lines)) or "Nothing is left to review."


def opening(facts: dict[str, Any]) -> list[str]:
    """The plain judgement and the next step."""
    return [facts["judgement"], facts["next_step"]]


def _annotators(facts: dict[str, Any]) -> list[str]:
    if not facts["annotators_judged"]:
        return ["No annotator is judged: that takes items with votes from several named people."]
    lines = {
        "contrary": "Far below chance, as if their labels were swapped: {}.",
        "another_perspective": "Another perspective, agreeing among themselves more than with the rest: {}.",
    }
    spam = [f"{name} ({facts['spam_evidence'][name]})" for name in facts["likely_spam"]]
    more = f"; and {len(spam) - 3:,} more" if len(spam) > 3 else ""
    return [
        f"Likely spam: {'; '.join(spam[:3])}{more}." if spam else "No annotator looks like spam.",
        *(line.format(listed(facts[key], 6)) for key, line in lines.items() if facts[key]),
        f"Annotators with too few votes to judge: {facts['too_few_votes']:,}." if facts["too_few_votes"] else "",
    ]


def sentences(facts: dict[str, Any]) -> list[str]:
    """From the result of `summarise`."""
    items, alpha, unlearnt = facts["items"], facts["alpha"], facts["unlearnt_classes"]
    crowd, conflicts, needy = facts["votes"] > items, facts["conflicting_texts"], facts["need_votes"]
    sizes = {"items": items, "votes": crowd and facts["votes"], "annotators": facts["annotators"]}
    counts = {(verdict or "no verdict").capitalize(): facts[key] for verdict, key in VERDICTS.items()}
    lines = [
        f"{facts['source']}: {', '.join(f'{size:,} {name}' for name, size in sizes.items() if size)}.",
        ""
        if alpha is None
        else f"Two votes agree {facts['agreement']:.0%} of the time; Krippendorff's alpha is {alpha:.2f}.",
        " ".join(f"{title}: {count:,}." for title, count in counts.items() if count or title == "Probably wrong"),
        f"Texts that occur with different labels: {conflicts:,}." if conflicts else "",
        f"The model could not learn {listed(unlearnt, 6)}, so its view of such labels is weak." if unlearnt else "",
        *_annotators(facts),
        f"Another vote would help most on {needy:,} items, those with the highest vote_need." if needy else "",
        f"The consensus is by {facts['aggregate']}." if crowd and facts["stated"] < items else "",
        f"The column `label` overrides the votes of {facts['stated']:,} items." if facts["stated"] else "",
        f"The model is {facts['encoder']}." if facts["encoder"] else "There are no texts, so votes alone decide.",
    ]
    if facts["gold"]:
        lines.append(f"{facts['gold_accuracy']:.1%} of the {facts['gold']:,} gold labels equal the given ones.")
    return list(filter(None, lines))
