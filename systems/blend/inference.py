"""A member for pairs of texts: a small network over the logits of a model of natural language inference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness import Classifier, Items, Lab, Pretrained

COMMITS = {"FacebookAI/roberta-large-mnli": "2a8f12d27941090092df78e4ba6f0928eb5eac98"}
BATCH = 8
EPOCHS = 20
"""Sets of pairs can be small, and a step over three numbers costs little."""


def find_model(name: str, lab: Lab) -> Pretrained:
    return lab.pretrained(name, COMMITS.get(name))


def fit_inference(name: str, lab: Lab) -> Classifier:
    train, source = lab.data.train, lab.features(partial(features, lab, find_model(name, lab)))
    return lab.fit(source, train.items, train.soft, replace(lab.features_recipe, epochs=EPOCHS, dropout=0))


def features(lab: Lab, pretrained: Pretrained, items: Items) -> np.ndarray:
    """Items x the model's classes. The second text is the premise, and the judged text the hypothesis."""
    return lab.shared(verdicts, pretrained, items.second, items.texts, lab.data.info.max_tokens)["logits"]


def verdicts(
    pretrained: Pretrained, premises: Sequence[str], hypotheses: Sequence[str], max_tokens: int
) -> dict[str, np.ndarray]:
    model = pretrained.model("AutoModelForSequenceClassification").requires_grad_(False)
    tokenizer, pairs = pretrained.tokenizer(), list(zip(premises, hypotheses, strict=True))
    order = np.argsort([len(premise) + len(hypothesis) for premise, hypothesis in pairs], kind="stable")
    logits = np.zeros((len(pairs), model.config.num_labels), np.float32)
    for rows in np.split(order, range(BATCH, len(pairs), BATCH)):
        batch = [pairs[row] for row in rows]
        tokens = tokenizer(batch, padding=True, truncation=True, max_length=max_tokens, return_tensors="pt")
        logits[rows] = model(**tokens.to(model.device)).logits.cpu().numpy()
    return {"logits": logits}
