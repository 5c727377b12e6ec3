"""Which metrics have a meaning for which labels. `harness.scoring.metrics` computes them."""

from harness.data.labels import ANONYMOUS, Schema, Split
from harness.errors import HarnessError
from harness.names import match

METRICS = (
    "soft_ce",
    "accuracy",
    "f1_micro",
    "f1_macro",
    "f1_weighted",
    "f1_macro_two_class",
    "balanced_accuracy",
    "manhattan",
    "wasserstein",
    "annotator_error",
    "brier",
    "ece",
)
ONLY_FOR = {"wasserstein": "ordinal", "f1_macro_two_class": "multi", "balanced_accuracy": "multi"}


def applicable(gold: Split, schema: Schema) -> list[str]:
    """The metrics that have a meaning for these labels."""
    named = "annotators" in gold.items.table.column_names and ANONYMOUS not in gold.votes.annotator
    names = [name for name in METRICS if ONLY_FOR.get(name, schema.kind) == schema.kind]
    return [name for name in names if named or name != "annotator_error"]


def check_metric(name: str, gold: Split, schema: Schema) -> str:
    """The metric that `name` spells, if it has a meaning for these labels."""
    name, known = match(name, METRICS, "metric"), applicable(gold, schema)
    if name not in known:
        needs = f"{ONLY_FOR[name]} labels" if name in ONLY_FOR else "a named annotator for every vote"
        raise HarnessError(f"The metric {name} needs {needs}. Choose from: {', '.join(known)}.")
    return name
