"""The plain baseline: the first encoder, trained on the shares of the votes."""

from harness import Classifier, Lab, NeuralSystem, TrainingData


class SoftLabels(NeuralSystem):
    name = "soft-labels"

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        return lab.fit(lab.encoders[0], data.train.items, data.train.soft, self.recipe)
