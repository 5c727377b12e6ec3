"""What a method found in the train labels, and how right it was where the truth is known."""

from typing import Any

import numpy as np

from harness.data.labels import Findings, Split
from harness.errors import HarnessError


def _share(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if hits.size else None


def summarise(findings: Findings, train: Split, truth: np.ndarray | None) -> dict[str, Any]:
    """Figures that count labels (items x heads), the ids of the items concerned, and the annotators' trust."""
    for name in ("flagged", "relabelled", "discarded"):
        if (array := getattr(findings, name)) is not None and np.shape(array) != train.labels.shape:
            raise HarnessError(
                f"Findings.{name} must be train items x heads, {train.labels.shape}, not {np.shape(array)}."
            )
    changed = None if findings.relabelled is None else findings.relabelled != train.labels
    given = {"flagged": findings.flagged, "relabelled": changed, "discarded": findings.discarded}
    marks = {name: np.asarray(mark, bool) for name, mark in given.items() if mark is not None}
    figures: dict[str, float | None] = {name: float(value) for name, value in findings.counts.items()}
    figures |= {name: int(mark.sum()) for name, mark in marks.items()}
    if truth is not None and marks:
        wrong = train.labels != truth
        figures["given_accuracy"] = _share(~wrong)
        if "flagged" in marks:
            figures["flagged_precision"] = _share(wrong[marks["flagged"]])
            figures["flagged_recall"] = _share(marks["flagged"][wrong])
        if "relabelled" in marks:
            right = np.equal(np.asarray(findings.relabelled), truth)
            figures["relabelled_accuracy"] = _share(right[marks["relabelled"]])
            figures["corrected_accuracy"] = _share(right)
    return {
        "findings": figures,
        "notes": list(findings.notes),
        "ids": {name: train.items.take(np.flatnonzero(mark.any(1))).ids for name, mark in marks.items()},
        "trust": {name: float(value) for name, value in findings.trust.items()},
    }
