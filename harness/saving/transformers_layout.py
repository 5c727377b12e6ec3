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
    return isinstance(source, Encoder) and not source.frozen and source.cuttable


@torch.no_grad()
def export(model: Classifier, schema: Schema, temperature: float, folder: Path) -> None:
    encoder, head = model.source, model.head
    assert isinstance(encoder, Encoder)
    (cut, top), multi = encoder.depths, schema.kind == "multi"
    stock = encoder.checkpoint.load(
        "AutoModelForSequenceClassification",
        dtype=torch.float32,
        num_hidden_layers=top,
        id2label=dict(enumerate(schema.classes)),
        label2id={name: number for number, name in enumerate(schema.classes)},
        problem_type="multi_label_classification" if multi else "single_label_classification",
        ignore_mismatched_sizes=True,
    )
    stock.base_model.encoder.layer[cut:].load_state_dict(model.get_submodule("body.layers.layers").state_dict())
    if stock.config.model_type == "bert":
        hidden, output = stock.base_model.pooler.dense, stock.classifier
    else:
        hidden, output = stock.classifier.dense, stock.classifier.out_proj
    hidden.load_state_dict(head.hidden.state_dict())
    # A softmax over (no, yes) is the sigmoid of their difference.
    last = {name: each[1::2] - each[::2] if multi else each for name, each in head.output.state_dict().items()}
    output.load_state_dict({name: each / temperature for name, each in last.items()})
    stock.save_pretrained(folder)
    encoder.checkpoint.load_tokenizer(model_max_length=encoder.max_tokens).save_pretrained(folder)
