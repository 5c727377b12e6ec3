"""The UMUTeam ensemble: three encoders trained on hard labels of cleaned text, combined in one of four ways."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from harness import Classifier, Findings, Items, Lab, NeuralSystem, Predictor, TrainingData, param

from .text import cleaned, linguistic_features

COMBINATIONS = ("mean", "highest", "mode", "integration")


@dataclass(frozen=True)
class Member:
    classifier: Classifier
    cleans: bool

    def read(self, items: Items) -> Items:
        return cleaned(items) if self.cleans else items


class UMUTeam(NeuralSystem):
    name = "umuteam"
    control = "ensemble"
    encoders = 3
    papers_encoders = (
        "google-bert/bert-base-uncased",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
    )
    bibtex = r"""@inproceedings{garciadiaz2023umuteam,
  title = {{UMUTeam} at {SemEval}-2023 Task 11: Ensemble Learning applied to Binary Supervised Classifiers with
    disagreements},
  author = {Garc{\'i}a-D{\'i}az, Jos{\'e} Antonio and Pan, Ronghao and Alcar{\'a}z-M{\'a}rmol, Gema and
    Mar{\'i}n-P{\'e}rez, Mar{\'i}a Jos{\'e} and Valencia-Garc{\'i}a, Rafael},
  booktitle = {Proceedings of the 17th International Workshop on Semantic Evaluation},
  year = {2023},
}"""

    combination = param("dev", choices=("dev", *COMBINATIONS), tune=False, help="`dev` takes the best of the four.")
    linguistic = param(False, help="Add a member that reads linguistic features.")
    merged = param(False, help="Train on all the suite's sets together.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self.uses = ("suite",) if self.merged else ()

    def train(self, data: TrainingData, lab: Lab) -> Predictor:
        splits = [data.train, *data.suite]
        texts, labels = [split.items for split in splits], np.concatenate([split.hard for split in splits])
        clean_texts, clean_dev = [cleaned(items) for items in texts], cleaned(data.dev.items)
        members = [
            Member(lab.fit(each, clean_texts, labels, self.recipe, dev=clean_dev), True) for each in lab.encoders
        ]
        if self.linguistic:
            members.append(
                Member(lab.fit(lab.features(linguistic_features), texts, labels, lab.features_recipe), False)
            )

        def combined(name: str) -> Predictor:
            if name == "integration":
                return lab.fit(lab.features(partial(joined_embeddings, members)), texts, labels, lab.features_recipe)
            return Combined(members, {"mean": mean, "highest": highest, "mode": mode}[name])

        models = {name: combined(name) for name in (COMBINATIONS if self.combination == "dev" else [self.combination])}
        best = min(models, key=lambda name: lab.dev_loss(models[name].probabilities(data.dev.items)))
        self.findings = Findings(counts={f"combined_by_{best}": 1})
        return models[best]


def joined_embeddings(members: Sequence[Member], items: Items) -> np.ndarray:
    return np.hstack([member.classifier.embeddings(member.read(items)) for member in members])


@dataclass(frozen=True)
class Combined:
    members: Sequence[Member]
    rule: Callable[[np.ndarray], np.ndarray]
    """From members x items x heads x classes to items x heads x classes."""

    def probabilities(self, items: Items) -> np.ndarray:
        return self.rule(np.stack([member.classifier.probabilities(member.read(items)) for member in self.members]))


def mean(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.mean(0)


def highest(probabilities: np.ndarray) -> np.ndarray:
    """Each class's highest probability, renormalised: the most confident member sets the label."""
    top = probabilities.max(0)
    return top / top.sum(-1, keepdims=True)


def mode(probabilities: np.ndarray) -> np.ndarray:
    """The share of the members' votes. The mean has half a vote, which breaks ties and leaves no class at zero."""
    votes = np.eye(probabilities.shape[-1])[probabilities.argmax(-1)].sum(0)
    return (votes + mean(probabilities) / 2) / (len(probabilities) + 0.5)


PARTS = (Member, Combined, mean, highest, mode, joined_embeddings, linguistic_features)
"""What a saved model may be made of. Saved models name these, so their names and fields must not change."""
