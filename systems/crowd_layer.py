"""The crowd layer: a matrix for each annotator maps the shared prediction to that person's."""

import torch
from torch import Tensor

from harness import AnnotatorNetwork, Batch, Lab, NeuralSystem, TrainingData, cross_entropy, needs_annotators, param

RATE = 0.01
"""The learning rate of the matrices, whatever the recipe's."""


class Matrices(AnnotatorNetwork):
    def each(self, batch: Batch) -> Tensor:
        """An annotator's matrix is the identity plus their offsets."""
        shared = self.classifier(batch).log_softmax(-1)
        return shared[:, None] + torch.einsum("ihc,ahcd->iahd", shared, self.offsets)


class CrowdLayer(NeuralSystem):
    name = "crowd-layer"
    uses = ("annotators",)
    bibtex = """@inproceedings{rodrigues2018deep,
  title = {Deep Learning from Crowds},
  author = {Rodrigues, Filipe and Pereira, Francisco},
  booktitle = {Proceedings of the AAAI Conference on Artificial Intelligence},
  volume = {32},
  year = {2018},
}"""

    penalty = param(10.0, 0.1, 1000.0, log=True, least=0, help="How strongly the matrices are drawn to the identity.")
    averaged = param(
        False, choices=(False, True), help="Predict the mean over an item's annotators. False is as printed."
    )

    def declines(self, data: TrainingData) -> str | None:
        return needs_annotators(data.train) or Matrices.too_many(data.train)

    def train(self, data: TrainingData, lab: Lab) -> Matrices:
        train, (heads, classes) = data.train, data.schema.shape
        shared, pace = lab.classifier(lab.encoders[0], self.recipe), RATE / self.learning_rate
        model = Matrices(shared, train.votes.names, (heads, classes, classes), pace, self.averaged)

        def loss(batch: Batch) -> Tensor:
            votes = batch.votes(train)
            losses = cross_entropy(model.each(batch)[votes.item, votes.annotator], votes.hard)
            return losses.mean() + self.penalty * model.distance(train.votes)

        lab.train(model, train.items, loss, self.recipe)
        return model


PARTS = (Matrices,)
"""What a saved model may be made of. Saved models name these, so their names must not change."""
