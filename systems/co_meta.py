"""Co-meta: a corrector rewrites each label, and learns to do so from the trusted set."""

import torch
from torch import Tensor, nn

from harness import (
    Batch,
    Classifier,
    Findings,
    Lab,
    MetaOptimiser,
    NeuralSystem,
    TrainingData,
    cross_entropy,
    estimated_meta_loss,
    param,
)

WIDTH = 128


class CoMeta(NeuralSystem):
    name = "co-meta"
    control = "hard-labels"
    uses = ("trusted",)
    bibtex = """@inproceedings{zheng2021meta,
  title = {Meta Label Correction for Noisy Label Learning},
  author = {Zheng, Guoqing and Awadallah, Ahmed Hassan and Dumais, Susan},
  booktitle = {Proceedings of the AAAI Conference on Artificial Intelligence},
  volume = {35},
  pages = {11053--11061},
  year = {2021},
}

@article{mallem2023efficient,
  title = {Efficient Meta Label Correction Based on Meta Learning and Bi-level Optimization},
  author = {Mallem, S. and Hasnat, A. and Nakib, A.},
  journal = {Engineering Applications of Artificial Intelligence},
  volume = {117},
  pages = {105517},
  year = {2023},
}"""

    meta_rate = param(3e-4, 3e-5, 3e-3, log=True, least=0, help="Adam's rate for the corrector.")
    head_start = param(2.0, 1.0, 4.0, least=0, help="The logit that the given label starts with.")
    trusted_share = param(0.25, least=0, most=1, help="The size of a trusted batch, as a share of a train batch.")
    trial_rate = param(0.01, least=0, help="The size of the trial step.")

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        train, trusted = data.train, data.trusted
        model = lab.classifier(lab.encoders[0], self.recipe)
        corrector = lab.module(lambda: Corrector(model.head.output.in_features, data.schema.shape, self.head_start))
        meta = MetaOptimiser(corrector, self.meta_rate)

        def loss(batch: Batch) -> Tensor:
            check = lab.sample(trusted, max(2, round(self.trusted_share * len(batch))))
            order = torch.from_numpy(lab.rng.permutation(len(check)))
            taught, held_out = order[: len(check) // 2], order[len(check) // 2 :]
            trusted_features, truth = model.features(check), check.take(trusted.soft)
            features, given = torch.cat([model.features(batch), trusted_features[taught]]), batch.take(train.labels)
            with torch.no_grad():
                hidden = model.head.embed(features[: len(batch)], with_dropout=False)
            targets = torch.cat([corrector(hidden, given), truth[taught]])
            meta_loss = estimated_meta_loss(
                model.head,
                lambda head: cross_entropy(head(features.detach()), targets).mean(),
                lambda head: cross_entropy(head(trusted_features[held_out].detach()), truth[held_out]).mean(),
                self.trial_rate,
            )
            meta.step(meta_loss)
            return cross_entropy(model.head(features), targets.detach()).mean()

        def corrected(batch: Batch) -> Tensor:
            return corrector(model.head.embed(model.features(batch)), batch.take(train.labels))

        lab.train(model, train.items, loss, self.recipe, beside=corrector)
        soft = model.apply_to(train.items, corrected)
        labels, counts = soft.argmax(-1), {"given_share": (soft * train.hard).sum(-1).mean()}
        self.findings = Findings(flagged=labels != train.labels, relabelled=labels, counts=counts)
        return model


class Corrector(nn.Module):
    """From a text's features and its given label to a soft label. It starts as the given label, softened."""

    def __init__(self, width: int, shape: tuple[int, int], head_start: float) -> None:
        super().__init__()
        self.shape, self.head_start = shape, head_start
        size = shape[0] * shape[1]
        self.embedding = nn.Linear(size, WIDTH, bias=False)
        self.layers = nn.Sequential(nn.Linear(width + WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh())
        self.output = nn.Linear(WIDTH, size)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        given = nn.functional.one_hot(labels.long(), self.shape[1]).to(features.dtype)
        hidden = self.layers(torch.cat([features, self.embedding(given.flatten(1))], 1))
        return (self.output(hidden).view_as(given) + self.head_start * given).softmax(-1)
