"""Generalised cross-entropy: a bounded loss, so that a label which the model finds unlikely pulls it less."""

from torch import Tensor

from harness import Batch, Classifier, Lab, NeuralSystem, TrainingData, cross_entropy, param


class GCE(NeuralSystem):
    name = "gce"
    control = "hard-labels"
    bibtex = """@inproceedings{zhang2018generalized,
  title = {Generalized Cross Entropy Loss for Training Deep Neural Networks with Noisy Labels},
  author = {Zhang, Zhilu and Sabuncu, Mert R.},
  booktitle = {Advances in Neural Information Processing Systems},
  volume = {31},
  year = {2018},
}"""

    q = param(0.7, 0.05, 1.0, least=1e-3, most=1, help="Near 0 the loss is cross-entropy; at 1, absolute error.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        model = lab.classifier(lab.encoders[0], self.recipe)

        def loss(batch: Batch) -> Tensor:
            return generalised_loss(model(batch), batch.take(data.train.hard), self.q).mean()

        lab.train(model, data.train.items, loss, self.recipe)
        return model


def generalised_loss(logits: Tensor, given: Tensor, q: float) -> Tensor:
    """Items x heads: (1 - p^q) / q, where p is the given label's probability."""
    log_p = -cross_entropy(logits, given)
    return (1 - (q * log_p).exp()) / q
