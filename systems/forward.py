"""Forward correction: the prediction passes through a noise matrix before it meets the given label."""

import numpy as np
import torch
from torch import Tensor

from harness import Batch, Classifier, Findings, Lab, NeuralSystem, TrainingData, out_of_fold, param

FOLDS = 3
ANCHOR_SHARE = 0.2
"""A class has so many anchors for each train item that has its label."""


class ForwardCorrection(NeuralSystem):
    name = "forward"
    control = "hard-labels"
    bibtex = """@inproceedings{patrini2017making,
  title = {Making Deep Neural Networks Robust to Label Noise: A Loss Correction Approach},
  author = {Patrini, Giorgio and Rozza, Alessandro and Krishna Menon, Aditya and Nock, Richard and Qu, Lizhen},
  booktitle = {Proceedings of the IEEE Conference on Computer Vision and Pattern Recognition},
  pages = {1944--1952},
  year = {2017},
}"""

    matrix = param("estimated", choices=("estimated", "uniform"), help="From a first model, or from `rate`.")
    rate = param(0.2, 0.0, 0.9, least=0, most=0.99, help="The share of labels that a uniform matrix redraws.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        noise = lab.stage(estimate)["matrix"] if self.matrix == "estimated" else uniform(self.rate, *data.schema.shape)
        model, transitions = lab.classifier(lab.encoders[0], self.recipe), lab.tensor(noise)

        def loss(batch: Batch) -> Tensor:
            return forward_loss(model(batch), batch.take(data.train.hard), transitions).mean()

        lab.train(model, data.train.items, loss, self.recipe)
        self.findings = Findings(counts={"mean_diagonal": noise.diagonal(axis1=1, axis2=2).mean()})
        return model


def forward_loss(logits: Tensor, given: Tensor, transitions: Tensor) -> Tensor:
    """Items x heads. `transitions` is T, heads x true classes x given classes."""
    likelihood = torch.einsum("iht,htg,ihg->ih", logits.softmax(-1), transitions, given)
    return -likelihood.clamp(min=1e-12).log()


def uniform(rate: float, heads: int, classes: int) -> np.ndarray:
    return np.tile((1 - rate) * np.eye(classes) + rate / classes, (heads, 1, 1))


def estimate(lab: Lab) -> dict[str, np.ndarray]:
    return {"matrix": from_anchors(out_of_fold(lab, lab.encoders[0], lab.recipe, FOLDS), lab.data.train.hard)}


def from_anchors(probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
    """A class's row of T: the shares of the given labels among its surest items, with one more right label."""
    counts, matrix = given.sum(0, dtype=float), uniform(0, *given.shape[1:])
    for head, label in np.ndindex(counts.shape):
        surest = np.argsort(-probabilities[:, head, label], kind="stable")
        matrix[head, label] += given[surest[: round(ANCHOR_SHARE * counts[head, label])], head].sum(0)
    return matrix / matrix.sum(-1, keepdims=True)
