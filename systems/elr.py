"""Early-learning regularisation: each item's prediction is drawn to the running mean of its earlier ones."""

import numpy as np
import torch
from torch import Tensor

from harness import Batch, Classifier, Lab, NeuralSystem, TrainingData, cross_entropy, param


class ELR(NeuralSystem):
    name = "elr"
    control = "hard-labels"
    bibtex = """@inproceedings{liu2020early,
  title = {Early-Learning Regularization Prevents Memorization of Noisy Labels},
  author = {Liu, Sheng and Niles-Weed, Jonathan and Razavian, Narges and Fernandez-Granda, Carlos},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2020},
}"""

    strength = param(3.0, 0.1, 10.0, log=True, least=0, help="Lambda, the weight of the regulariser.")
    momentum = param(0.7, least=0, most=1, help="Beta, of each item's running mean.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        train, model = data.train, lab.classifier(lab.encoders[0], self.recipe)
        targets = lab.tensor(np.zeros(train.hard.shape))

        def loss(batch: Batch) -> Tensor:
            logits = model(batch)
            batch.put(targets, torch.lerp(logits.softmax(-1), batch.take(targets), self.momentum))
            return regularised_loss(logits, batch.take(train.hard), batch.take(targets), self.strength).mean()

        lab.train(model, train.items, loss, self.recipe)
        return model


def regularised_loss(logits: Tensor, given: Tensor, targets: Tensor, strength: float) -> Tensor:
    """Items x heads: cross-entropy plus lambda log(1 - p.t)."""
    agreement = (logits.softmax(-1).clamp(max=1 - 1e-4) * targets).sum(-1)
    return cross_entropy(logits, given) + strength * (1 - agreement).log()
