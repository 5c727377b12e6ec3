"""Predicts each annotator: the text's logits, plus that person's bias towards each class."""

from torch import Tensor

import harness


class Biased(harness.AnnotatorNetwork):
    def each(self, batch: harness.Batch) -> Tensor:
        """Items x annotators x heads x classes."""
        return self.classifier(batch)[:, None] + self.offsets


class AnnotatorBias(harness.NeuralSystem):
    name = "annotator-bias"
    uses = ("annotators",)
    penalty = harness.param(1.0, 0.1, 30.0, log=True, help="How strongly the biases are drawn to 0.")

    def declines(self, data: harness.TrainingData) -> str | None:
        return harness.needs_annotators(data.train)

    def train(self, data: harness.TrainingData, lab: harness.Lab) -> Biased:
        train, shared = data.train, lab.classifier(lab.encoders[0], self.recipe)
        model = Biased(shared, train.votes.names, data.schema.shape, pace=0.03 / self.learning_rate)

        def loss(batch: harness.Batch) -> Tensor:
            votes = batch.votes(train)
            losses = harness.cross_entropy(model.each(batch)[votes.item, votes.annotator], votes.hard)
            return losses.mean() + self.penalty * model.distance(train.votes)

        lab.train(model, train.items, loss, self.recipe)
        return model
