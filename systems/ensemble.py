"""The plain baseline on each of the three encoders, averaged: the control for systems that use several."""

from harness import Ensemble, Lab, NeuralSystem, TrainingData


class SoftEnsemble(NeuralSystem):
    name = "ensemble"
    encoders = 3

    def train(self, data: TrainingData, lab: Lab) -> Ensemble:
        return Ensemble([lab.fit(encoder, data.train.items, data.train.soft, self.recipe) for encoder in lab.encoders])
