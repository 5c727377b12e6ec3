"""Training for accuracy on labels that may be wrong."""

from dataclasses import replace
from math import ceil

from torch import Tensor

from harness import Batch, Classifier, Encoder, Lab, Recipe

SHARE_OF_EPOCHS, FEWEST_STEPS = 0.3, 300


def doubting(encoder: Encoder, doubt: float, recipe: Recipe, lab: Lab) -> Classifier:
    """A short run to the end of its schedule: accuracy on a small, noisy dev set is too rough to choose an epoch by."""
    train, model = lab.data.train, lab.classifier(encoder, recipe)
    enough = ceil(FEWEST_STEPS / ceil(len(train) / recipe.batch_size))
    epochs = max(recipe.shortened(SHARE_OF_EPOCHS).epochs, min(enough, recipe.epochs))

    def loss(batch: Batch) -> Tensor:
        return corrected_loss(model(batch), batch.take(train.soft), doubt).mean()

    lab.train(model, train.items, loss, replace(recipe, epochs=epochs), stop_early=False)
    return model


def corrected_loss(logits: Tensor, targets: Tensor, doubt: float) -> Tensor:
    """Items x heads: cross-entropy, if a share `doubt` of the labels were drawn uniformly. No label can cost much."""
    return -(targets * ((1 - doubt) * logits.softmax(-1) + doubt / logits.shape[-1]).log()).sum(-1)
