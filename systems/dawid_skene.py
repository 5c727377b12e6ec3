"""The first encoder, trained on Dawid and Skene's posterior of the true label."""

import numpy as np

from harness import Classifier, Findings, Lab, NeuralSystem, TrainingData, dawid_skene, needs_annotators


class DawidSkene(NeuralSystem):
    name = "dawid-skene"
    uses = ("annotators",)
    bibtex = """@article{dawid1979maximum,
  title = {Maximum Likelihood Estimation of Observer Error-Rates Using the {EM} Algorithm},
  author = {Dawid, A. Philip and Skene, Allan M.},
  journal = {Applied Statistics},
  volume = {28},
  number = {1},
  pages = {20--28},
  year = {1979},
}"""

    def declines(self, data: TrainingData) -> str | None:
        return needs_annotators(data.train)

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        found = lab.stage(aggregate)
        labels, trust = found["posterior"].argmax(-1), dict(zip(data.train.votes.names, found["trust"], strict=True))
        self.findings = Findings(flagged=labels != data.train.labels, relabelled=labels, trust=trust)
        return lab.fit(lab.encoders[0], data.train.items, found["posterior"], self.recipe)


def aggregate(lab: Lab) -> dict[str, np.ndarray]:
    posterior, trust = dawid_skene(lab.data.train)
    return {"posterior": posterior, "trust": trust}
