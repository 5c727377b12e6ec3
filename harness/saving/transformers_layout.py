"""A fine-tuned classifier in transformers' own layout, so that `transformers.pipeline` opens it."""

from pathlib import Path
from typing import Any

import torch

from harness.data.labels import Schema
from harness.nn.classifier import Classifier
from harness.nn.encoder import Encoder


def exportable(model: Any) -> bool:
    """Whether this is one fine-tuned encoder whose stock head is, like ours, a tanh layer on the first token."""
    source = model.source if type(model) is Classifier else None
    if not isinstance(source, Encoder) or source.frozen or source.attends:
        return False
    return source.checkpoint.architecture.export is not None


@torch.no_grad()
def export(model: Classifier, schema: Schema, temperature: float, folder: Path) -> None:
    encoder, head = model.source, model.head
    assert isinstance(encoder, Encoder)
    architecture = encoder.checkpoint.architecture
    (cut, top), multi = encoder.depths, schema.kind == "multi"
    stock = encoder.checkpoint.load(
        "AutoModelForSequenceClassification",
        unused=("pooler", "classifier"),
        num_hidden_layers=top,
        id2label=dict(enumerate(schema.classes)),
        label2id={name: number for number, name in enumerate(schema.classes)},
        problem_type="multi_label_classification" if multi else "single_label_classification",
    )
    trained = stock.base_model.get_submodule(architecture.layers)[cut:]
    trained.load_state_dict(model.get_submodule("body.layers.layers").state_dict())
    hidden, output = (stock.get_submodule(path) for path in architecture.export or ())
    hidden.load_state_dict(head.hidden.state_dict())
    # A softmax over (no, yes) is the sigmoid of their difference.
    last = {name: each[1::2] - each[::2] if multi else each for name, each in head.output.state_dict().items()}
    output.load_state_dict({name: each / temperature for name, each in last.items()})
    stock.save_pretrained(folder)
    encoder.checkpoint.load_tokenizer(model_max_length=encoder.max_tokens).save_pretrained(folder)
