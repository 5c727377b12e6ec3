"""Trains mostly on the labels that every annotator agreed on."""

import numpy as np

import harness


class Unanimous(harness.NeuralSystem):
    name = "unanimous"
    contested = harness.param(0.2, 0.0, 1.0, help="The weight of a label that someone voted against.")

    def train(self, data: harness.TrainingData, lab: harness.Lab) -> harness.Classifier:
        agreed = data.train.soft.max(-1) == 1
        self.findings = harness.Findings(flagged=~agreed)
        weights = np.where(agreed, 1.0, self.contested)
        return lab.fit(lab.encoders[0], data.train.items, data.train.hard, self.recipe, weights)
