"""A member for pairs of texts: a regression on what a model trained for natural language inference says of each."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from harness import Items, Lab, Pretrained

from ..linear import Regression

COMMITS = {"FacebookAI/roberta-large-mnli": "2a8f12d27941090092df78e4ba6f0928eb5eac98"}
PENALTY, BATCH = 1e-3, 8


def find_model(name: str, lab: Lab) -> Pretrained:
    return lab.pretrained(name, COMMITS.get(name))


def fit_inference(name: str, lab: Lab) -> Regression:
    return Regression.fit(partial(features, lab, find_model(name, lab)), lab.data.train, PENALTY)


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
