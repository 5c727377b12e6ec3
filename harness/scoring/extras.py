"""Metrics of the `evaluate` library that a task names. Nothing here is imported for a task that names none."""

from collections.abc import Sequence
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from harness.data.model import Prediction, SetInfo, Split
from harness.errors import HarnessError


@cache
def _module(name: str) -> Any:
    try:
        import evaluate
    except ImportError as error:
        raise HarnessError(f"The task names the metric {name}: `pip install harness-benchmark[evaluate]`.") from error
    if "/" in name and not Path(name).exists():
        raise HarnessError(
            f"The extra metric {name} is neither a local file nor one of evaluate's own. "
            "A community metric is code: download it, read it, and name its path."
        )
    try:
        return evaluate.load(name, keep_in_memory=True)
    except (OSError, ImportError) as error:
        raise HarnessError(f"Could not load the extra metric {name}: {error} Correct `extra_metrics`.") from error


def extra_scores(names: Sequence[str], prediction: Prediction, gold: Split, info: SetInfo) -> dict[str, float]:
    """Each number that the metrics return for the hard labels, as `evaluate/<its key>`."""
    scores = {}
    heads = slice(None) if info.schema.kind == "multi" else 0
    for name in names:
        try:
            found = _module(name).compute(
                predictions=prediction.hard_labels[:, heads].tolist(), references=gold.labels[:, heads].tolist()
            )
        except (ValueError, TypeError) as error:
            raise HarnessError(f"The extra metric {name} cannot score {info.name}: {error}") from error
        scores |= {f"evaluate/{key}": float(value) for key, value in found.items() if isinstance(value, Real)}
    return scores
