"""No training: an instruction-tuned model's likelihood of each class name, after a question and a few examples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from harness import CalibratedSystem, Findings, Items, Lab, Pretrained, System, TrainingData, param

from .likelihood import log_likelihoods
from .prompts import Prompts, question_for

COMMITS = {
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
}
SEEN_BY_FLAN = {"sst": "SST-2", "yelp": "Yelp", "ag-news": "AG News", "mnli": "MNLI", "varierrnli": "MNLI"}
"""By a word in a set's name, the data set that it is drawn from."""


class Prompted(CalibratedSystem):
    name = "prompted"
    control = "prior"
    bibtex = """@misc{sorensen2025opticl,
  title = {{Opt-ICL} at {LeWiDi}-2025: Maximizing In-Context Signal from Rater Examples via Meta-Learning},
  author = {Sorensen, Taylor and Choi, Yejin},
  eprint = {2510.07105},
  archiveprefix = {arXiv},
  year = {2025},
}"""

    examples = param(2, choices=(0, 2, 4), least=0, most=32, help="How many train examples a prompt shows.")
    annotators = param(False, help="Prompt once for each of an item's annotators, with that person's examples.")
    question = param("", help="What the annotators were asked. The built-in tasks have theirs.")
    language_model = param("google/flan-t5-small", help="Or google/flan-t5-base, a folder, or ID@COMMIT.")

    portable = System.portable  # a saved model would have to hold the train examples and the language model

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self.uses = ("annotators", "own model") if self.annotators else ("own model",)

    @property
    def is_flan(self) -> bool:
        return "flan" in self.language_model.lower()

    def declines(self, data: TrainingData) -> str | None:
        name = f"-{data.info.name.lower().replace('_', '-')}"
        seen = [source for word, source in SEEN_BY_FLAN.items() if f"-{word}" in name and self.is_flan]
        return f"FLAN-T5 was trained on the labels of {seen[0]}, which this set is drawn from." if seen else None

    def download(self, lab: Lab) -> None:
        self.pretrained(lab)

    def pretrained(self, lab: Lab) -> Pretrained:
        return lab.pretrained(self.language_model, COMMITS.get(self.language_model), stand_in="t5")

    def train(self, data: TrainingData, lab: Lab) -> "Answers":
        prompts = Prompts(data, self.question or question_for(data), self.examples, self.annotators)
        ask = partial(answer_logits, lab, self.pretrained(lab), prompts)
        logits, item = ask(data.dev.items)
        if self.is_flan and data.info.language != "en":
            self.findings = Findings(notes=("FLAN-T5 reads English best, and has no tokens for most other scripts.",))
        return Answers(ask, *calibrate(logits, data.dev.soft[item]))


def answer_logits(lab: Lab, model: Pretrained, prompts: Prompts, items: Items) -> tuple[np.ndarray, np.ndarray]:
    """Prompts x heads x classes, and each prompt's item. Trials and seeds with the same prompts share the work."""
    texts, item = prompts.of(items)
    logits = log_softmax(lab.shared(log_likelihoods, model, texts, lab.data.schema.classes)["answers"], -1)
    if lab.data.schema.kind == "multi":
        return np.stack([np.zeros_like(logits), logits], -1), item
    return logits[:, None], item


def calibrate(logits: np.ndarray, gold: np.ndarray) -> tuple[float, np.ndarray]:
    """One scale, and an offset for each class, since a model favours some words whatever the text."""

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = values[1:].reshape(gold.shape[1:])
        log_p = log_softmax(values[0] * logits + offsets, -1)
        errors = np.exp(log_p) - gold
        slopes = np.append((errors * logits).sum(), errors.sum(0) + 0.1 * offsets)
        return 0.05 * np.square(offsets).sum() - (gold * log_p).sum(), slopes

    bounds = [(1e-3, 100), *[(None, None)] * gold[0].size]
    found = minimize(loss, np.append(1, np.zeros(gold[0].size)), jac=True, bounds=bounds).x
    return found[0], found[1:].reshape(gold.shape[1:])


@dataclass(frozen=True)
class Answers:
    ask: Callable[[Items], tuple[np.ndarray, np.ndarray]]
    scale: float
    offsets: np.ndarray

    def probabilities(self, items: Items) -> np.ndarray:
        """The mean over each item's prompts."""
        own, item = self._each(items)
        return np.add.reduceat(own, np.searchsorted(item, np.arange(len(items)))) / np.bincount(item)[:, None, None]

    def annotator_probabilities(self, items: Items) -> np.ndarray:
        """An item has a prompt for each of its annotators, or one that stands for them all."""
        own, item = self._each(items)
        named = np.array([len(names) for names in items.annotators or []])
        return np.repeat(own, (named // np.bincount(item))[item], axis=0)

    def _each(self, items: Items) -> tuple[np.ndarray, np.ndarray]:
        logits, item = self.ask(items)
        return softmax(self.scale * logits + self.offsets, -1), item
