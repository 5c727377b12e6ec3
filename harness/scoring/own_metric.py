"""A metric of the user's own, from a file or a function."""

from typing import Any

import numpy as np

from harness.data.labels import Prediction, Schema, Split
from harness.errors import HarnessError
from harness.scoring.metrics import OWN, Metric
from harness.user_code import calling, names_code, own_function

GROUPS = 100
"""A metric that is no mean over items gets its standard error by leaving out each of so many groups of them."""


def metric_name(source: Any) -> str:
    """The name of a metric. A file or a function is loaded, and goes by that name from now on."""
    if not names_code(source):
        return str(source)
    name, function = own_function(source, "metric")
    lower = getattr(function, "lower_is_better", None)
    if not isinstance(lower, bool):
        raise HarnessError(
            f"Say which way {name[:-7]} runs: after the function, set its `lower_is_better` to True or False."
        )

    def values(probabilities: np.ndarray, gold: Split) -> np.ndarray:
        with calling("metric", name[:-7]):
            found = np.asarray(function(probabilities.copy(), gold), float)
        if found.shape not in ((), (len(gold),)) or not np.isfinite(found).all():
            raise HarnessError(
                f"The metric {name[:-7]} must return one finite number, or one for each of {len(gold)} items."
            )
        return found

    def per_item(prediction: Prediction, gold: Split, schema: Schema) -> np.ndarray:
        whole = values(prediction.probabilities, gold)
        if whole.ndim or len(gold) < 2:
            return np.broadcast_to(whole, len(gold))
        count = min(GROUPS, len(gold))
        group = np.random.default_rng(0).permutation(len(gold)) % count
        without = np.array([values(prediction.probabilities[group != n], gold.take(group != n)) for n in range(count)])
        # Each item has a share of its group's jackknife deviation, such that the mean's variance is the jackknife's.
        scale = np.sqrt((count - 1) / count * len(gold) * (len(gold) - 1) / np.bincount(group))
        deviations = ((without.mean() - without) * scale)[group]
        return whole + deviations - deviations.mean()

    OWN[name] = Metric(
        per_item,
        lower,
        smooth=True,
        whole=lambda prediction, gold, _: float(values(prediction.probabilities, gold).mean()),
    )
    return name
