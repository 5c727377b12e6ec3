"""The first encoder, trained on the majority label."""

from harness import Classifier, Lab, NeuralSystem, TrainingData


class HardLabels(NeuralSystem):
    name = "hard-labels"

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        return lab.fit(lab.encoders[0], data.train.items, data.train.hard, self.recipe)
