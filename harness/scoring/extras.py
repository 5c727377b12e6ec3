"""Metrics of the `evaluate` library that a task names. The library is imported only for such a task."""

from collections.abc import Sequence
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from harness.data.labels import Prediction, SetInfo, Split
from harness.errors import HarnessError

EVALUATE_MODULE = str(Path(__file__).with_name("evaluate_module.py"))
"""Our own metrics, for `evaluate.load(EVALUATE_MODULE, name)`."""


@cache
def _module(name: str, folder: Path) -> Any:
    """A metric is code, and `evaluate` would fetch an unknown name from the Hub and run it. Only files are run."""
    path = folder / name
    script = path / f"{path.name}.py" if path.is_dir() else path
    if not (script.is_file() and script.suffix == ".py"):
        raise HarnessError(
            f"The task names the extra metric {name}, which is not in {folder}. Download it there, and read it: "
            f"`hf download evaluate-metric/{path.name} --repo-type space --local-dir {path.name}`."
        )
    try:
        import evaluate

        return evaluate.load(str(script), keep_in_memory=True)
    except ImportError as error:
        raise HarnessError(f"{name} needs more: {error}. Try `pip install 'harness-benchmark[evaluate]'`.") from error


def extra_scores(
    names: Sequence[str], folder: Path, prediction: Prediction, gold: Split, info: SetInfo
) -> dict[str, float]:
    """Each number that the metrics return for the hard labels, as `evaluate/<its key>`."""
    scores: dict[str, float] = {}
    heads = slice(None) if info.schema.kind == "multi" else 0
    for name in names:
        try:
            found = _module(name, folder).compute(
                predictions=prediction.hard_labels[:, heads].tolist(), references=gold.labels[:, heads].tolist()
            )
        except (ValueError, TypeError) as error:
            raise HarnessError(f"The extra metric {name} cannot score {info.name}: {error}") from error
        scores |= {f"evaluate/{key}": float(value) for key, value in found.items() if isinstance(value, Real)}
    return scores
