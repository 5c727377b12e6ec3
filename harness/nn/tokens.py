"""Tokenising and truncating."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from harness.nn.checkpoint import Checkpoint
from harness.nn.packed import Ragged

ID, TYPE, SECOND = range(3)
"""The columns of a token: its id, the model's segment number, and 1 if it is a word of the second text."""

CHARACTERS_A_TOKEN = 64
"""More than any real text averages. Cutting there first keeps a huge text from being tokenised whole."""


def tokenise(
    checkpoint: Checkpoint, texts: Sequence[str], second: Sequence[str] | None, max_tokens: int
) -> tuple[Ragged, int]:
    """The tokens of each text or pair, and how many were truncated.

    A pair loses the end of its second text first, but never so much that it has less than a quarter of the room.
    """
    backend = checkpoint.tokenizer.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()
    positions = checkpoint.config.get("max_position_embeddings", max_tokens + 2)
    limit = min(max_tokens, positions - 2) if positions > 0 else max_tokens  # RoBERTa skips two positions
    room = limit - backend.num_special_tokens_to_add(second is not None)

    def encode(some: Sequence[str]) -> list:
        return backend.encode_batch([text[: limit * CHARACTERS_A_TOKEN] for text in some], add_special_tokens=False)

    seconds = [None] * len(texts) if second is None else encode(second)
    encodings, truncated = [], 0
    for first, other in zip(encode(texts), seconds, strict=True):
        other_length = 0 if other is None else len(other)
        if len(first) + other_length > room:
            truncated += 1
            first.truncate(room - min(other_length, room // 4))
            if other is not None:
                other.truncate(room - len(first))
        encodings.append(backend.post_process(first, other))

    lengths = np.array([len(encoding) for encoding in encodings], np.int64)
    values = np.zeros((lengths.sum(), 3), np.int32)
    values[:, ID] = list(chain.from_iterable(encoding.ids for encoding in encodings))
    if "token_type_ids" in checkpoint.tokenizer.model_input_names:
        values[:, TYPE] = list(chain.from_iterable(encoding.type_ids for encoding in encodings))
    if second is not None:
        values[:, SECOND] = [side == 1 for encoding in encodings for side in encoding.sequence_ids]
    return Ragged(values, np.cumsum(lengths) - lengths, lengths), truncated
