"""A loss of one's own: generalised cross-entropy (Zhang and Sabuncu 2018), which wrong labels pull less."""

from torch import Tensor

import harness


class GeneralisedCE(harness.NeuralSystem):
    name = "generalised-ce"
    q = harness.param(0.7, 0.1, 1.0, help="Near 0 this is cross-entropy; at 1, absolute error.")

    def train(self, data: harness.TrainingData, lab: harness.Lab) -> harness.Classifier:
        model = lab.classifier(lab.encoders[0], self.recipe)

        def loss(batch: harness.Batch) -> Tensor:
            log_likelihood = -harness.cross_entropy(model(batch), batch.take(data.train.hard))
            return ((1 - (self.q * log_likelihood).exp()) / self.q).mean()

        lab.train(model, data.train.items, loss, self.recipe)
        return model
