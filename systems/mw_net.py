"""MW-Net: a small network maps each item's loss to its weight, and learns that map from the trusted set."""

import numpy as np
import torch
from torch import Tensor, nn

from harness import (
    Batch,
    Classifier,
    Findings,
    Lab,
    MetaOptimiser,
    NeuralSystem,
    TrainingData,
    cross_entropy,
    param,
    trial_step,
)


class MWNet(NeuralSystem):
    name = "mw-net"
    control = "hard-labels"
    uses = ("trusted",)
    bibtex = """@inproceedings{shu2019meta,
  title = {{Meta-Weight-Net}: Learning an Explicit Mapping for Sample Weighting},
  author = {Shu, Jun and Xie, Qi and Yi, Lixuan and Zhao, Qian and Zhou, Sanping and Xu, Zongben and Meng, Deyu},
  booktitle = {Advances in Neural Information Processing Systems},
  volume = {32},
  year = {2019},
}"""

    meta_rate = param(1e-3, 1e-4, 1e-2, log=True, least=0, help="Adam's rate for the weight network.")
    trial_rate = param(0.01, least=0, help="The size of the trial step.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        train, trusted = data.train, data.trusted
        model, self.weigher = lab.classifier(lab.encoders[0], self.recipe), lab.module(WeightNet)
        meta = MetaOptimiser(self.weigher, self.meta_rate)

        def loss(batch: Batch) -> Tensor:
            features, given, check = model.features(batch), batch.take(train.hard), lab.sample(trusted, len(batch))
            with torch.no_grad():
                trusted_features = model.features(check)
            stepped = trial_step(
                model.head, lambda head: self.weighted(head(features.detach()), given), self.trial_rate
            )
            meta.step(cross_entropy(stepped(trusted_features), check.take(trusted.soft)).mean())
            return self.weighted(model.head(features), given)

        lab.train(model, train.items, loss, self.recipe, beside=self.weigher)
        losses = model.apply_to(train.items, lambda batch: cross_entropy(model(batch), batch.take(train.hard)))
        weights = model.apply_to(train.items, lambda batch: self.weigher(batch.take(losses)))
        self.weights = weights / weights.mean().clip(1e-30)
        self.findings = findings(losses, self.weights)
        return model

    def weighted(self, logits: Tensor, given: Tensor) -> Tensor:
        """The losses under weights that sum to 1."""
        losses = cross_entropy(logits, given)
        weights = self.weigher(losses.detach())
        return (weights * losses).sum() / weights.sum().clamp(min=1e-12)


def findings(losses: np.ndarray, weights: np.ndarray) -> Findings:
    """A low weight casts doubt on a label only if its loss is high: the map may also rise, to favour hard items."""
    high = losses > np.median(losses)
    ratio = weights[high].mean() / weights[~high].mean().clip(1e-30) if high.any() else 1
    return Findings(flagged=high & (weights < 1 - weights.std() / 2 - 1e-6), counts={"high_loss_weight": ratio})


class WeightNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(1, 100), nn.ReLU(), nn.Linear(100, 1), nn.Sigmoid())

    def forward(self, losses: Tensor) -> Tensor:
        return self.layers(losses[..., None])[..., 0]
