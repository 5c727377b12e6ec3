"""Round the probabilities of the project's multi-label runs more coarsely than a run does, to keep submissions/ small.

Only runs of today's protocol that are ranked by F1 are touched. Hard labels are stored apart, so no rank changes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.data.labels import Prediction
from harness.results import submission
from harness.results.manifest import PROTOCOL
from harness.results.parquet import FEW_VALUES, ODDS_STEPS, expanded
from harness.results.predictions import Predictions

STEPS = 4
"""For each unit of log odds. It divides the file format's number, so a file holds the rounded odds exactly."""


@np.errstate(divide="ignore")
def rounded(prediction: Prediction) -> Prediction:
    _, heads, classes = prediction.probabilities.shape
    if heads == 1 or classes > 2 or len(np.unique(prediction.probabilities)) <= FEW_VALUES:
        return prediction
    odds = np.rint(STEPS * np.diff(np.log(prediction.probabilities))[..., 0]) / STEPS
    return replace(prediction, probabilities=expanded("log_odds", odds * ODDS_STEPS))


def shrunk(predictions: Predictions) -> Predictions:
    return replace(predictions, seeds={seed: rounded(each) for seed, each in predictions.seeds.items()})


def shrink(out: Path) -> None:
    for path in sorted(out.glob(f"submissions/*/*/*/{submission.MANIFEST}")):
        manifest = submission.read_manifest(path.parent)
        metrics = {manifest.setting.metric or own.info.get("metric") for own in manifest.sets.values()}
        if manifest.entry.outside or manifest.setting.protocol != PROTOCOL or metrics != {"f1_macro"}:
            continue
        entry = submission.load(path.parent)
        sets = {name: {split: shrunk(each) for split, each in own.items()} for name, own in entry.predictions.items()}
        submission.save(replace(entry, predictions=sets), out)


if __name__ == "__main__":
    shrink(Path(__file__).parents[1])
