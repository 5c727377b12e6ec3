from dataclasses import replace

import numpy as np
import pytest
from entries import submission
from scipy.stats import wasserstein_distance
from sklearn.metrics import f1_score, log_loss, matthews_corrcoef

from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.results.kit import write_kit
from harness.results.scores import score_submission
from harness.scoring.extras import EVALUATE_MODULE

MATTHEWS = """
import datasets
import evaluate
from sklearn.metrics import matthews_corrcoef

class Matthews(evaluate.Metric):
    def _info(self):
        features = datasets.Features({"predictions": datasets.Value("int32"), "references": datasets.Value("int32")})
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions, references):
        return {"matthews": matthews_corrcoef(references, predictions)}
"""


@pytest.fixture(scope="module")
def evaluate():
    return pytest.importorskip("evaluate")


def test_our_metrics_load_with_evaluate(evaluate, tmp_path):
    def value(name, predictions, references, **options):
        module = evaluate.load(EVALUATE_MODULE, name, cache_dir=str(tmp_path))
        return module.compute(predictions=predictions, references=references, **options)[name]

    rng = np.random.default_rng(0)
    said, given = rng.dirichlet(np.ones(3), (2, 40))
    labels, multi, flags = given.argmax(1), rng.dirichlet(np.ones(2), (40, 4)), rng.integers(2, size=(40, 4))
    assert value("soft_ce", said, labels) == pytest.approx(log_loss(labels, said))
    assert value("f1_macro", said, given) == pytest.approx(f1_score(labels, said.argmax(1), average="macro"))
    assert value("f1_macro", multi, flags) == pytest.approx(f1_score(flags, multi.argmax(2), average="macro"))
    distances = [wasserstein_distance(range(3), range(3), a, b) for a, b in zip(said, given, strict=True)]
    assert value("wasserstein", said, given) == pytest.approx(np.mean(distances))
    assert value("annotator_error", [[1, 6], [3]], [[1, 3], [3]], scale=6) == pytest.approx((3 / 6 / 2 + 0) / 2)


def test_a_task_may_name_a_local_metric_and_its_kit_brings_it_along(evaluate, tmp_path):
    (tmp_path / "matthews").mkdir()
    (tmp_path / "matthews" / "matthews.py").write_text(MATTHEWS)
    task = replace(load_task("demo"), extra_metrics=("matthews",), source={"source": str(tmp_path / "task.toml")})
    task = load_task(write_kit(task, tmp_path / "kit")[1])
    made = submission(task, tmp_path, seeds=1)
    said = made.predictions["demo"]["test"].seeds[0].hard_labels
    expected = matthews_corrcoef(task.sets[0].test.labels[:, 0], said[:, 0])
    assert score_submission(made, task)["demo"]["evaluate/matthews"] == pytest.approx(expected)
    with pytest.raises(HarnessError, match="Download it there, and read it"):
        score_submission(made, replace(task, extra_metrics=("roc_auc",)))
