"""What differs between encoder architectures. To add one, add a record here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Summary = Literal["first", "last", "mean"]


@dataclass(frozen=True)
class Architecture:
    summary: Summary
    """Which token's state sums up a text. In a decoder only the last token has seen all the others."""
    layers: str | None = None
    """Where its list of layers is, so that those above the top can be dropped."""
    bert_layers: bool = False
    """Whether they are BERT's. It can then be cut between any two, and runs on packed tokens and in 8 bits."""
    generates_in_eight_bits: bool = False
    """Whether it only ever calls its linear layers, so that a generator's can be replaced."""
    word_head: tuple[str, ...] = ()
    """The modules that lead from a token's state to the logits of a masked word."""
    word_model: str = "AutoModelForMaskedLM"
    """The transformers class that has those modules."""
    export: tuple[str, str] | None = None
    """The hidden and the output layer of its stock classifier, where that is a tanh layer on the summary token."""


_ROBERTA = Architecture(
    "first",
    "encoder.layer",
    bert_layers=True,
    word_head=("lm_head",),
    export=("classifier.dense", "classifier.out_proj"),
)
_LLAMA = Architecture("last", "layers", generates_in_eight_bits=True)

ARCHITECTURES = {
    "albert": Architecture("first"),
    "bert": Architecture(
        "first", "encoder.layer", bert_layers=True, word_head=("cls",), export=("bert.pooler.dense", "classifier")
    ),
    "camembert": _ROBERTA,
    "deberta": Architecture("first", "encoder.layer"),
    "deberta-v2": Architecture("first", "encoder.layer"),
    "distilbert": Architecture(
        "first", "transformer.layer", word_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")
    ),
    "electra": Architecture("first", "encoder.layer"),
    "gpt2": Architecture("last", "h", generates_in_eight_bits=True),
    "llama": _LLAMA,
    "mistral": _LLAMA,
    "modernbert": Architecture("first", "layers", word_head=("head", "decoder")),
    "mpnet": Architecture("first", "encoder.layer", word_head=("lm_head",)),
    "qwen2": _LLAMA,
    "qwen3": _LLAMA,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "xlnet": Architecture("last", "layer", word_head=("lm_loss",), word_model="XLNetLMHeadModel"),
}
"""By the `model_type` of a model's config.json."""

UNKNOWN = Architecture("mean")
"""The mean of a text's tokens depends on all of them, whichever way attention looks."""


def architecture_of(config: Mapping[str, Any]) -> Architecture:
    if config.get("is_decoder"):  # BERT's weights can also be saved as a decoder
        return Architecture("last")
    return ARCHITECTURES.get(config.get("model_type", ""), UNKNOWN)
