"""Confident Learning: drop the labels that out-of-fold predictions contradict, reweight the classes, and retrain."""

import warnings

import numpy as np

from harness import Classifier, Findings, Lab, NeuralSystem, TrainingData, out_of_fold, param

FILTERS = ("prune_by_noise_rate", "prune_by_class", "both", "confident_learning")


class ConfidentLearning(NeuralSystem):
    name = "cl"
    control = "hard-labels"
    bibtex = """@article{northcutt2021confident,
  title = {Confident Learning: Estimating Uncertainty in Dataset Labels},
  author = {Northcutt, Curtis G. and Jiang, Lu and Chuang, Isaac L.},
  journal = {Journal of Artificial Intelligence Research},
  volume = {70},
  pages = {1373--1411},
  year = {2021},
}"""

    filter_by = param(FILTERS[0], choices=FILTERS, help="cleanlab's rule for which labels to drop.")
    folds = param(5, least=2, help="Of the out-of-fold prediction.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        train = data.train
        probabilities = lab.stage(cross_validate, self.folds)["probabilities"]
        heads = [
            prune(train.labels[:, head], probabilities[:, head], self.filter_by) for head in range(data.schema.shape[0])
        ]
        flagged, weights = (np.stack(part, axis=1) for part in zip(*heads, strict=True))
        self.findings = Findings(flagged=flagged, discarded=flagged)
        return lab.fit(lab.encoders[0], train.items, train.hard, self.recipe, weights=weights * ~flagged)


def cross_validate(lab: Lab, folds: int) -> dict[str, np.ndarray]:
    return {"probabilities": out_of_fold(lab, lab.encoders[0], lab.recipe, folds)}


def prune(labels: np.ndarray, probabilities: np.ndarray, filter_by: str) -> tuple[np.ndarray, np.ndarray]:
    """One head's issues, and each item's weight: 1 over its class's diagonal in the noise matrix."""
    from cleanlab.count import compute_confident_joint, estimate_latent
    from cleanlab.filter import find_label_issues

    present, labels = np.unique(labels, return_inverse=True)
    if len(present) < 2:
        return np.zeros(len(labels), bool), np.ones(len(labels))
    probabilities = probabilities[:, present].astype(np.float64) + 1e-12
    probabilities /= probabilities.sum(1, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a class of one item is never flagged
        issues = find_label_issues(labels, probabilities, filter_by=filter_by, n_jobs=1)
    _, noise_matrix, _ = estimate_latent(compute_confident_joint(labels, probabilities), labels)
    return issues, 1 / noise_matrix.diagonal().clip(0.01)[labels]
