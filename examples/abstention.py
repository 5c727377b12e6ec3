"""A loss and a head of one's own: the model may bet on one more class, "abstain", which absorbs odd labels."""

from torch import Tensor

import harness


class WithoutAbstaining(harness.Extension):
    """Dev and test are predicted by this, so it gives logits in the task's shape."""

    def forward(self, batch: harness.Batch) -> Tensor:
        return self.classifier(batch)[..., :-1]


class Abstention(harness.NeuralSystem):
    name = "abstention"
    control = "hard-labels"
    refund = harness.param(1.0, 0.5, 1.5, help="What abstaining pays, as a multiple of what an even bet does.")

    def train(self, data: harness.TrainingData, lab: harness.Lab) -> WithoutAbstaining:
        heads, classes = data.schema.shape
        model = WithoutAbstaining(lab.classifier(lab.encoders[0], self.recipe, shape=(heads, classes + 1)))

        def loss(batch: harness.Batch) -> Tensor:
            bets = model.classifier(batch).softmax(-1)
            on_label, abstained = (bets[..., :-1] * batch.take(data.train.hard)).sum(-1), bets[..., -1]
            lab.log(abstained=abstained.mean())
            return -(on_label + abstained * self.refund / classes + 1e-12).log().mean()

        lab.train(model, data.train.items, loss, self.recipe)
        return model
