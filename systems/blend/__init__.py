"""Our own system: three encoders and character n-grams, trained on soft labels and pooled with weights from dev."""

from typing import Any

import numpy as np
from torch import Tensor

from harness import (
    Batch,
    Calibration,
    Encoder,
    Findings,
    HarnessError,
    Lab,
    NeuralSystem,
    Predictor,
    TrainingData,
    param,
)

from ..multi_annotator import Heads, MultiAnnotator
from .inference import find_model, fit_inference
from .ngrams import NGrams, fit_ngrams
from .pool import AnnotatorPool, Panel, Pool, logits, pooling_weights


class Blend(NeuralSystem):
    name = "blend"
    control = "ensemble"
    encoders = 3

    ngrams = param(True, help="False leaves out the n-gram model.")
    doubt = param(
        0.0, 0.0, 0.9, least=0, most=0.95, help="Under accuracy, the share of the labels that are taken for guesses."
    )
    annotators = param(False, help="Predict each item's own annotators, where the task names them.")
    inference_model = param("", help="For pairs of texts: a further member, such as FacebookAI/roberta-large-mnli.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        wanted = {"annotators": self.annotators, "own model": self.inference_model}
        self.uses = tuple(name for name, used in wanted.items() if used)

    def declines(self, data: TrainingData) -> str | None:
        unpaired = self.inference_model and data.train.items.second is None
        return "inference_model reads pairs of texts, and this set has single ones." if unpaired else None

    def download(self, lab: Lab) -> None:
        super().download(lab)
        if self.inference_model:
            find_model(self.inference_model, lab)

    def train(self, data: TrainingData, lab: Lab) -> Pool:
        heads = MultiAnnotator(**vars(self.recipe))
        by_annotator = self.annotators and bool(data.dev.items.annotators) and not heads.declines(data)
        member = heads.train_on if by_annotator else self.member
        members: dict[str, Predictor] = {f"encoder_{at}": member(each, lab) for at, each in enumerate(lab.encoders, 1)}
        if self.ngrams:
            members["ngram"] = NGrams(**lab.stage(fit_ngrams))
        if self.inference_model:
            members["inference"] = fit_inference(self.inference_model, lab)
        on_dev = logits([each.probabilities(data.dev.items) for each in members.values()])
        weights = pooling_weights(on_dev, data.dev.soft).tolist()
        self.findings = Findings(counts={f"{name}_weight": each for name, each in zip(members, weights, strict=True)})
        return (AnnotatorPool if by_annotator else Pool)(list(members.values()), weights)

    def member(self, encoder: Encoder, lab: Lab) -> Predictor:
        train, model = lab.data.train, lab.classifier(encoder, self.recipe)
        doubt = self.doubt if lab.data.info.metric == "accuracy" and lab.data.schema.kind != "multi" else 0

        def loss(batch: Batch) -> Tensor:
            return corrected_loss(model(batch), batch.take(train.soft), doubt).mean()

        lab.train(model, train.items, loss, self.recipe)
        return model

    def portable(self) -> tuple[Predictor, Calibration]:
        if self.inference_model:
            raise HarnessError("--save-model cannot store blend's inference_model. Leave out one of the two options.")
        return super().portable()


def corrected_loss(logits: Tensor, targets: Tensor, doubt: float) -> Tensor:
    """Items x heads: cross-entropy, if a share `doubt` of the labels were drawn uniformly. No label can cost much."""
    guessed = logits.new_tensor(doubt / logits.shape[-1]).log()
    return -(targets * (logits.log_softmax(-1) + np.log1p(-doubt)).logaddexp(guessed)).sum(-1)


PARTS = (Pool, AnnotatorPool, Heads, NGrams, Panel)
"""What a saved model may be made of. Saved models name these, so their names and fields must not change."""
