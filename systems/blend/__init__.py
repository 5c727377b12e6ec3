"""Our own system: three encoders and character n-grams, trained on soft labels and pooled with weights from dev."""

from typing import Any

from torch import Tensor

from harness import (
    Batch,
    Calibration,
    Encoder,
    Findings,
    HarnessError,
    Heads,
    Lab,
    NeuralSystem,
    Predictor,
    Recipe,
    TrainingData,
    cross_entropy,
    needs_annotators,
    param,
)

from .inference import find_model, fit_inference
from .ngrams import NGrams, fit_ngrams
from .pool import AnnotatorPool, Panel, Pool, logits, pooling_weights
from .relabel import relabel


class Blend(NeuralSystem):
    name = "blend"
    control = "ensemble"
    encoders = 3

    ngrams = param(True, help="False leaves out the n-gram model.")
    doubt = param(0.95, least=0, most=0.95, help="Under accuracy, the largest share of labels taken for guesses.")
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
        targets, counts, unfit = data.train.soft, {}, needs_annotators(data.train) or Heads.too_many(data.train)
        by_annotator = self.annotators and bool(data.dev.items.annotators) and not unfit
        if self.doubt and data.info.metric == "accuracy" and data.schema.kind != "multi" and not by_annotator:
            found = lab.stage(relabel, self.doubt)
            targets, counts = found["targets"], {"doubt": float(found["doubt"])}

        def member(encoder: Encoder) -> Predictor:
            if by_annotator:
                return fit_heads(encoder, self.recipe, lab)
            return lab.fit(encoder, data.train.items, targets, self.recipe)

        members = {f"encoder_{number}": member(encoder) for number, encoder in enumerate(lab.encoders, 1)}
        if self.ngrams:
            members["ngram"] = NGrams(**lab.stage(fit_ngrams))
        alike = len(members)
        if self.inference_model:
            members["inference"] = fit_inference(self.inference_model, lab)
        on_dev = logits([each.probabilities(data.dev.items) for each in members.values()])
        weights = pooling_weights(on_dev, data.dev.soft, alike).tolist()
        counts |= {f"{name}_weight": weight for name, weight in zip(members, weights, strict=True)}
        self.findings = Findings(counts=counts)
        return (AnnotatorPool if by_annotator else Pool)(list(members.values()), weights)

    def portable(self) -> tuple[Predictor, Calibration]:
        if self.inference_model:
            raise HarnessError("--save-model cannot store blend's inference_model. Leave out one of the two options.")
        return super().portable()


def fit_heads(encoder: Encoder, recipe: Recipe, lab: Lab) -> Heads:
    train = lab.data.train
    model = Heads.over(lab.classifier(encoder, recipe), train, recipe.learning_rate)

    def loss(batch: Batch) -> Tensor:
        votes = batch.votes(train)
        logits = model.each(batch)[votes.item, votes.annotator]
        return cross_entropy(logits, votes.hard).mean() + model.distance(train.votes)

    lab.train(model, train.items, loss, recipe)
    return model


PARTS = (Pool, AnnotatorPool, Heads, NGrams, Panel)
"""What a saved model may be made of. Saved models name these, so their names and fields must not change."""
