"""A head for each annotator over shared features; an item's soft label is the mean over its annotators."""

import numpy as np
import torch
from torch import Tensor

from harness import (
    Batch,
    Findings,
    Heads,
    Lab,
    NeuralSystem,
    TrainingData,
    cross_entropy,
    lower_component,
    needs_annotators,
    param,
)


class MultiAnnotator(NeuralSystem):
    name = "multi-annotator"
    uses = ("annotators",)
    bibtex = r"""@article{davani2022dealing,
  title = {Dealing with Disagreements: Looking Beyond the Majority Vote in Subjective Annotations},
  author = {Davani, Aida Mostafazadeh and D{\'i}az, Mark and Prabhakaran, Vinodkumar},
  journal = {Transactions of the Association for Computational Linguistics},
  doi = {10.1162/tacl_a_00449},
  year = {2022},
}"""

    penalty = param(1.0, 0.03, 100.0, log=True, least=0, help="How strongly the heads are drawn to the shared one.")
    loss_modelling = param(False, help="Move a vote's target to the model's prediction by its chance of being noise.")

    def declines(self, data: TrainingData) -> str | None:
        return needs_annotators(data.train) or Heads.too_many(data.train)

    def train(self, data: TrainingData, lab: Lab) -> Heads:
        train = data.train
        model = Heads.over(lab.classifier(lab.encoders[0], self.recipe), train, self.learning_rate)
        latest_losses, noise = (lab.tensor(np.zeros(train.votes.label.shape)) for _ in range(2))

        def loss(batch: Batch) -> Tensor:
            votes = batch.votes(train)
            logits = model.each(batch)[votes.item, votes.annotator]
            latest_losses[votes.rows] = cross_entropy(logits.detach(), votes.hard)
            targets = torch.lerp(votes.hard, logits.detach().softmax(-1), noise[votes.rows, :, None])
            return cross_entropy(logits, targets).mean() + self.penalty * model.distance(train.votes)

        def model_losses(_: int) -> None:
            for head, losses in enumerate(latest_losses.T.cpu().numpy()):
                noise[:, head] = lab.tensor(1 - lower_component(losses))

        lab.train(model, train.items, loss, self.recipe, after_epoch=model_losses if self.loss_modelling else None)
        if self.loss_modelling:
            self.findings = Findings(counts={"noisy_votes": int((noise > 0.5).sum())})
        return model


PARTS = (Heads,)
"""What a saved model may be made of. Saved models name these, so their names must not change."""
