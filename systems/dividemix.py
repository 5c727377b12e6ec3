"""DivideMix: two networks divide the labels for each other by their losses, and learn from both parts with MixUp."""

import numpy as np
import torch
from torch import Tensor

from harness import (
    Batch,
    Classifier,
    Committee,
    Findings,
    Lab,
    NeuralSystem,
    Split,
    TrainingData,
    cross_entropy,
    lower_component,
    mean_where,
    mixup,
    param,
    sharpen,
    squared_error,
)

VIEWS = 2
RAMP = 0.5
"""The share of the training over which lambda_u rises from 0."""


class DivideMix(NeuralSystem):
    name = "dividemix"
    control = "hard-labels"
    bibtex = """@inproceedings{li2020dividemix,
  title = {{DivideMix}: Learning with Noisy Labels as Semi-supervised Learning},
  author = {Li, Junnan and Socher, Richard and Hoi, Steven C. H.},
  booktitle = {International Conference on Learning Representations},
  year = {2020},
}"""

    lambda_u = param(25.0, choices=(0, 1, 5, 25, 50), least=0, help="The weight of the unlabelled part.")
    by_class = param(False, choices=(False, True), help="Fit a mixture to each class's losses, for skewed data.")
    penalty = param(False, choices=(False, True), help="Penalise confidence in the warm-up, for asymmetric noise.")
    threshold = param(0.5, least=0, most=1, help="A label is kept where its clean probability is above this.")
    temperature = param(0.5, least=0.01, help="T, of the sharpening.")
    alpha = param(4.0, least=0, help="MixUp draws from Beta(alpha, alpha).")
    warm_share = param(0.3, least=0, most=1, help="The warm-up, as a share of the epochs.")

    def train(self, data: TrainingData, lab: Lab) -> Committee:
        train = data.train
        pair = Committee([self.warm_up(train, lab) for _ in range(2)])
        prior = train.hard.mean(0)
        clean: list[np.ndarray] = []

        def divide(_: int) -> None:
            clean[:] = [clean_probability(network, train, self.by_class) for network in pair.members]

        def loss(batch: Batch) -> Tensor:
            with torch.no_grad():
                views = [torch.stack([net(batch).softmax(-1) for _ in range(VIEWS)]).mean(0) for net in pair.members]
            given, losses = batch.take(train.hard), []
            for own, other in ((0, 1), (1, 0)):
                network, w = pair.members[own], batch.take(clean[other])
                labelled = w > self.threshold
                targets = sharpen(refine(given, w, labelled, views[own], views[other]), self.temperature)
                features, targets = mixup(network.features(batch), targets, self.alpha, lab.rng)
                lambda_u = self.lambda_u * min(batch.progress / RAMP, 1)
                losses.append(
                    mixmatch_loss(network.head(features), targets, labelled, lambda_u, given.new_tensor(prior))
                )
            return losses[0] + losses[1]

        lab.train(pair, train.items, loss, self.recipe, before_epoch=divide)
        divide(0)
        flagged = np.mean(clean, axis=0) <= self.threshold
        guesses = pair.probabilities(train.items).argmax(-1)
        self.findings = Findings(flagged=flagged, relabelled=np.where(flagged, guesses, train.labels))
        return pair

    def warm_up(self, train: Split, lab: Lab) -> Classifier:
        network = lab.classifier(lab.encoders[0], self.recipe)

        def loss(batch: Batch) -> Tensor:
            return warm_up_loss(network(batch), batch.take(train.hard), self.penalty)

        lab.train(network, train.items, loss, self.recipe.shortened(self.warm_share), stop_early=False)
        return network


def warm_up_loss(logits: Tensor, given: Tensor, penalty: bool) -> Tensor:
    entropy = cross_entropy(logits, logits.softmax(-1))
    return (cross_entropy(logits, given) - penalty * entropy).mean()


def clean_probability(network: Classifier, train: Split, by_class: bool) -> np.ndarray:
    """Items x heads: w, the posterior that a label's loss comes from the lower of two Gaussians."""
    losses = -np.log((network.probabilities(train.items) * train.hard).sum(-1).clip(1e-30))
    clean = np.ones_like(losses)
    for head, labels in enumerate(train.labels.T):
        for group in [labels == label for label in np.unique(labels)] if by_class else [slice(None)]:
            clean[group, head] = lower_component(losses[group, head])
    return clean


def refine(given: Tensor, w: Tensor, labelled: Tensor, own: Tensor, other: Tensor) -> Tensor:
    """Co-refinement of the labelled part, and co-guessing of the rest."""
    return torch.where(labelled[..., None], torch.lerp(own, given, w[..., None]), (own + other) / 2)


def mixmatch_loss(logits: Tensor, targets: Tensor, labelled: Tensor, lambda_u: float, prior: Tensor) -> Tensor:
    labelled_loss = mean_where(cross_entropy(logits, targets), labelled)
    unlabelled_loss = mean_where(squared_error(logits, targets), ~labelled) / logits.shape[-1]
    divergence = torch.xlogy(prior, prior) - prior * logits.softmax(-1).mean(0).clamp(min=1e-12).log()
    return labelled_loss + lambda_u * unlabelled_loss + divergence.sum(-1).mean()
