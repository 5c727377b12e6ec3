"""SLaNT: find noisy labels by Confident Learning, relabel them with an ensemble, and retrain with MixUp."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from harness import (
    Batch,
    Classifier,
    Encoder,
    Findings,
    Items,
    Lab,
    NeuralSystem,
    Split,
    TrainingData,
    cross_entropy,
    mixup,
    param,
    sharpen,
    squared_error,
    supervised,
)

NO_GENERATOR = "no generator speaks this language, so a second substitution took its place."


class SLaNT(NeuralSystem):
    name = "slant"
    control = "hard-labels"
    encoders = 3
    bibtex = """@misc{cao2024slant,
  title = {{SLaNT}: A Semi-Supervised Label Noise-Tolerant Framework for Text Sentiment Analysis},
  author = {Cao, Bin and Jiang, Kai and Fan, Jing},
  howpublished = {Association for the Advancement of Artificial Intelligence},
  year = {2024},
}"""

    lambda_u = param(0.1, choices=(0, 0.1, 0.3, 1, 25, 50, 150), least=0, help="The weight of the relabelled part.")
    temperature = param(0.5, least=0.01, help="T, of the sharpening.")
    alpha = param(0.5, least=0, help="MixUp draws from Beta(alpha, alpha).")
    mlm_epochs = param(1, least=0, help="Masked-language training, where all layers train.")
    warm_share = param(0.2, choices=(0.2, 0.4), least=0, most=1, help="The share of the epochs before the first stop.")
    augmentation = param(True, help="False guesses from the texts as they are (ablation).")
    ensemble = param(True, help="False guesses with the first encoder alone (ablation).")
    label_confidence = param(True, help="False sets w to 0 (ablation).")
    mixup = param(True, help="False retrains without mixing (ablation).")

    def download(self, lab: Lab) -> None:
        lab.download(self.encoders if self.ensemble else 1, augmenters=self.augmentation)

    def train(self, data: TrainingData, lab: Lab) -> Classifier:
        train = data.train
        encoders = [lab.adapted(encoder, self.mlm_epochs) for encoder in lab.encoders[: None if self.ensemble else 1]]
        found = lab.stage(identify_and_guess, encoders, self.warm_share, self.augmentation)
        noisy, confidence = found["noisy"], found["confidence"] * self.label_confidence
        guesses = sharpen(co_relabel(train.hard, found["guesses"], confidence), self.temperature)
        targets = np.where(noisy[..., None], guesses, train.hard)

        suspects = np.flatnonzero(noisy.any(1))
        copies = augment(train.items.take(suspects), lab) if self.augmentation and len(suspects) else []
        rows = np.concatenate([np.arange(len(train)), *[suspects] * len(copies)])
        counts = {"continuation": float(lab.can_continue)} if self.augmentation else {}
        notes = (NO_GENERATOR,) if self.augmentation and not lab.can_continue else ()
        self.findings = Findings(flagged=noisy, relabelled=targets.argmax(-1), counts=counts, notes=notes)
        return self.retrain(encoders[0], [train.items, *copies], targets[rows], noisy[rows], lab)

    def retrain(
        self, encoder: Encoder, parts: list[Items], targets: np.ndarray, noisy: np.ndarray, lab: Lab
    ) -> Classifier:
        model, share = lab.classifier(encoder, self.recipe), float(noisy.mean())

        def loss(batch: Batch) -> Tensor:
            features, mixed = mixup(model.features(batch), batch.take(targets), self.alpha * self.mixup, lab.rng)
            return total_loss(model.head(features), mixed, batch.take(noisy), share, self.lambda_u)

        lab.train(model, parts, loss, self.recipe)
        return model


def identify_and_guess(
    lab: Lab, encoders: Sequence[Encoder], warm_share: float, augmentation: bool
) -> dict[str, np.ndarray]:
    """All that comes before retraining, as one stage that the trials share."""
    train = lab.data.train
    members = [early_stop(encoder, train, warm_share, lab) for encoder in encoders]
    guesses = members[0].probabilities(train.items)
    noisy, confidence = identify_noisy(guesses, train.labels), (guesses * train.hard).sum(-1)
    if len(suspects := np.flatnonzero(noisy.any(1))):
        guesses[suspects] = guess(members, train.items.take(suspects), augmentation, lab)
    return {"noisy": noisy, "confidence": confidence, "guesses": guesses}


def early_stop(encoder: Encoder, train: Split, share: float, lab: Lab) -> Classifier:
    """Train briefly, then fix the output layer and go on with the layers before it."""
    model = lab.fit(encoder, train.items, train.hard, lab.recipe.shortened(share))
    model.head.output.requires_grad_(False)
    lab.train(model, train.items, supervised(model, train.hard), lab.recipe.shortened(share / 2))
    return model


def identify_noisy(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Items x heads: the off-diagonal of each head's confident joint (equations 1 and 2)."""
    from cleanlab.count import compute_confident_joint

    noisy = np.zeros(labels.shape, bool)
    for head in range(labels.shape[1]):
        given, predicted = labels[:, head].astype(int), probabilities[:, head].astype(float)
        _, off_diagonal = compute_confident_joint(
            given, predicted, calibrate=False, return_indices_of_off_diagonals=True
        )
        noisy[off_diagonal, head] = True
    return noisy


def augment(items: Items, lab: Lab) -> list[Items]:
    """Two of the K = 3 augmentations. The third is the items themselves, under dropout."""
    return [lab.substituted(items), lab.continued(items)]


def guess(members: Sequence[Classifier], items: Items, augmentation: bool, lab: Lab) -> np.ndarray:
    """Equation 4: the mean over the L members and the K augmentations."""
    copies = augment(items, lab) if augmentation else []
    with lab.seeded():
        views = [member.probabilities(items, with_dropout=augmentation) for member in members]
    return np.mean(views + [member.probabilities(copy) for member in members for copy in copies], axis=0)


def co_relabel(given: np.ndarray, guesses: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Equation 5."""
    return confidence[..., None] * given + (1 - confidence[..., None]) * guesses


def total_loss(logits: Tensor, targets: Tensor, noisy: Tensor, share: float, lambda_u: float) -> Tensor:
    """Equations 14 to 16. `share` is the relabelled part's share of all rows, so a batch estimates both means."""
    clean_loss = (cross_entropy(logits, targets) * ~noisy).mean() / max(1 - share, 1e-9)
    noisy_loss = (squared_error(logits, targets) * noisy).mean() / max(share, 1e-9)
    return clean_loss + lambda_u * noisy_loss
