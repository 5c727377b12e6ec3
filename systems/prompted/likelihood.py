"""How likely an encoder-decoder model finds each answer."""

from collections.abc import Sequence

import numpy as np
import torch

from harness import HarnessError, Pretrained

BATCH = 8


def log_likelihoods(pretrained: Pretrained, prompts: Sequence[str], answers: Sequence[str]) -> dict[str, np.ndarray]:
    """Prompts x answers: the log-probability of the whole answer, with its end mark."""
    if not pretrained.config.get("is_encoder_decoder"):
        raise HarnessError(f"{pretrained.name} is not an encoder-decoder. Set language_model to one, such as a T5.")
    model, tokenizer = pretrained.model("AutoModelForSeq2SeqLM").requires_grad_(False), pretrained.tokenizer()
    targets = [tokenizer(answer, return_tensors="pt").input_ids.to(model.device) for answer in answers]
    distinct = sorted(dict.fromkeys(prompts), key=len)
    found: dict[str, list[float]] = {}
    for start in range(0, len(distinct), BATCH):
        batch = distinct[start : start + BATCH]
        tokens = tokenizer(batch, padding=True, return_tensors="pt").to(model.device)
        read = model.get_encoder()(input_ids=tokens.input_ids, attention_mask=tokens.attention_mask)
        columns = []
        for target in targets:
            labels = target.repeat(len(batch), 1)
            logits = model(encoder_outputs=read, attention_mask=tokens.attention_mask, labels=labels).logits
            columns.append(logits.log_softmax(-1).gather(-1, labels[..., None]).sum((1, 2)))
        found.update(zip(batch, torch.stack(columns, 1).tolist(), strict=True))
    return {"answers": np.array([found[prompt] for prompt in prompts])}
