"""The first encoder, trained on the trusted set alone: the control for systems that use it."""

from dataclasses import replace

from harness import Classifier, Lab, NeuralSystem, TrainingData

STEPS_AN_EPOCH = 8


class TrustedOnly(NeuralSystem):
    name = "trusted-only"
    uses = ("trusted",)

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        # With the usual batches, 100 items would give too few steps to learn from.
        recipe = replace(self.recipe, batch_size=min(self.batch_size, len(data.trusted) // STEPS_AN_EPOCH + 1))
        return lab.fit(lab.encoders[0], data.trusted.items, data.trusted.soft, recipe)
