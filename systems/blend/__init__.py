"""Our own system: three encoders and character n-grams, trained on soft labels and pooled with weights from dev."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from torch import Tensor

from harness import (
    Batch,
    Calibration,
    Encoder,
    Findings,
    Items,
    Lab,
    NeuralSystem,
    Prediction,
    Predictor,
    TrainingData,
    param,
)

from .ngrams import NGrams, fit_ngrams
from .panel import Panel, logits_of

SHRINKAGE = 10.0
"""How strongly the members' weights are drawn together, in nats over the whole of dev."""


class Blend(NeuralSystem):
    name = "blend"
    control = "ensemble"
    encoders = 3

    ngrams = param(True, help="False leaves out the n-gram model.")
    doubt = param(
        0.0, 0.0, 0.9, least=0, most=0.95, help="Under accuracy, the share of the labels that are taken for guesses."
    )
    annotators = param(False, help="Predict each item's own annotators, where the task names them.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self.uses = ("annotators",) if self.annotators else ()

    def train(self, data: TrainingData, lab: Lab) -> Predictor:
        train = data.train
        members: list[Predictor] = [self.member(encoder, lab) for encoder in lab.encoders]
        if self.ngrams:
            members.append(NGrams(**lab.stage(fit_ngrams)))
        weights = pooling_weights(logits(members, data.dev.items), data.dev.soft)
        self.findings = Findings(counts={"ngram_weight": weights[-1]} if self.ngrams else {})
        pool = Pool(members, weights.tolist())
        if self.annotators and data.dev.items.annotators:
            return Panel.fit(pool, train, data.dev, ordinal=data.schema.kind == "ordinal")
        return pool

    def member(self, encoder: Encoder, lab: Lab) -> Predictor:
        train, model = lab.data.train, lab.classifier(encoder, self.recipe)
        doubt = self.doubt if lab.data.info.metric == "accuracy" and lab.data.schema.kind != "multi" else 0

        def loss(batch: Batch) -> Tensor:
            return corrected_loss(model(batch), batch.take(train.soft), doubt).mean()

        lab.train(model, train.items, loss, self.recipe)
        return model

    def predict(self, items: Items) -> Prediction:
        prediction = super().predict(items)
        if isinstance(self.model, Panel) and items.annotators:
            return replace(prediction, annotator_labels=self.model.labels(items))
        return prediction

    def portable(self) -> tuple[Predictor, Calibration]:
        """`predict` adds only the annotators' labels, which a saved model does not give."""
        return super().portable()


def corrected_loss(logits: Tensor, targets: Tensor, doubt: float) -> Tensor:
    """Items x heads: cross-entropy, if a share `doubt` of the labels were drawn uniformly. No label can cost much."""
    guessed = logits.new_tensor(doubt / logits.shape[-1]).log()
    return -(targets * (logits.log_softmax(-1) + np.log1p(-doubt)).logaddexp(guessed)).sum(-1)


@dataclass(frozen=True)
class Pool:
    """A weighted geometric mean of the members' probabilities."""

    members: Sequence[Predictor]
    weights: Sequence[float]

    def probabilities(self, items: Items) -> np.ndarray:
        return softmax(np.tensordot(self.weights, logits(self.members, items), 1), -1)


def logits(members: Sequence[Predictor], items: Items) -> np.ndarray:
    """Members x items x heads x classes."""
    return np.stack([logits_of(member, items) for member in members])


def pooling_weights(on_dev: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Weights that sum to 1. Their scale is fitted with them and then dropped, since that is the temperature."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        pooled, spread = softmax(np.tensordot(weights, on_dev, 1), -1), weights - weights.mean()
        value = -(gold * np.log(pooled + 1e-300)).sum() + SHRINKAGE * spread @ spread
        return value, np.tensordot(on_dev, pooled * gold.sum(-1, keepdims=True) - gold, 3) + 2 * SHRINKAGE * spread

    if not np.isfinite(on_dev).all():  # calibration reports the divergence
        return np.ones(len(on_dev))
    found = minimize(loss, np.ones(len(on_dev)) / len(on_dev), jac=True, bounds=[(1e-3, None)] * len(on_dev)).x
    return found / found.sum()


PARTS = (Pool, NGrams, Panel)
"""What a saved model may be made of. Saved models name these, so their names and fields must not change."""
