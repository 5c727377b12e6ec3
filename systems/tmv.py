"""Trustworthy Majority Voting: votes weighted by each annotator's agreement with the rest, then a RoBERTa."""

import numpy as np

from harness import (
    Classifier,
    Findings,
    Lab,
    NeuralSystem,
    TrainingData,
    agreement_graph,
    needs_annotators,
    param,
    weighted_vote,
)


class TMV(NeuralSystem):
    name = "tmv"
    control = "hard-labels"
    uses = ("annotators",)
    papers_encoders = ("FacebookAI/roberta-base",)
    bibtex = """@misc{avgoustidis-trustworthy,
  title = {Trustworthy Majority Voting for Labeling and Analyzing Multi-Annotator Text Sentiment Datasets},
  author = {Avgoustidis, Fotis and Bassia, Paraskevi and Pitas, Ioannis},
  howpublished = {Department of Informatics, Aristotle University of Thessaloniki},
}"""

    min_common = param(10, least=1, help="T: the common items that make an edge.")
    quantile = param(
        0.0, choices=(0, 0.25, 0.5, 0.75), least=0, most=1, help="Above 0, T is this quantile of the overlaps."
    )
    shrunk = param(True, choices=(True, False), help="Weigh edges by their common items. False is as printed.")
    scaled = param(False, choices=(False, True), help="Scale trust to run from 0 to 1. True is as printed.")
    discard = param(True, help="Leave out labels whose winner has too little support.")

    def declines(self, data: TrainingData) -> str | None:
        return needs_annotators(data.train)

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        train = data.train
        overlaps = agreement_graph(train.votes, min_common=1)
        threshold = (
            float(np.quantile(overlaps.common, self.quantile)) if self.quantile and overlaps else self.min_common
        )
        graph = overlaps.at_least(threshold)
        trust = graph.trust(shrunk=self.shrunk, scaled=self.scaled)
        labels, supported = weighted_vote(train, trust)
        kept = supported | (not self.discard)
        self.findings = Findings(
            flagged=(labels != train.labels) | ~kept,
            relabelled=labels,
            discarded=~kept,
            trust=dict(zip(train.votes.names, trust, strict=True)),
            counts={"edges": len(graph), "min_common": threshold},
        )
        return lab.fit(lab.encoders[0], train.items, data.schema.one_hot(labels), self.recipe, weights=kept)
