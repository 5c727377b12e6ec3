"""Tokenising and truncating."""

from collections.abc import Sequence
from typing import Any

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
    tokenizer, config = checkpoint.tokenizer, checkpoint.config
    positions = config.get("max_position_embeddings") or config.get("n_positions") or -1
    limit = min(max_tokens, positions - 2) if positions > 0 else max_tokens  # RoBERTa skips two positions
    room = limit - tokenizer.num_special_tokens_to_add(second is not None)
    splitter = _Fast(tokenizer) if hasattr(tokenizer, "backend_tokenizer") else _Slow(tokenizer)

    def split(some: Sequence[str]) -> list[Any]:
        return splitter.split([text[: limit * CHARACTERS_A_TOKEN] for text in some])

    joined, truncated = [], 0
    for first, other in zip(split(texts), [None] * len(texts) if second is None else split(second), strict=True):
        other_length = 0 if other is None else len(other)
        truncated += len(first) + other_length > room
        kept = min(len(first), room - min(other_length, room // 4))
        columns = splitter.join(first, kept, other, room - kept)
        # A decoder's tokenizer may add no token of its own, and an empty text still needs a state.
        joined.append(np.array(columns if columns[ID] else [[tokenizer.eos_token_id or 0], [0], [0]], np.int32).T)

    values, lengths = np.concatenate(joined), np.array([len(each) for each in joined], np.int64)
    if "token_type_ids" not in tokenizer.model_input_names:
        values[:, TYPE] = 0
    return Ragged(np.ascontiguousarray(values), np.cumsum(lengths) - lengths, lengths), truncated


class _Fast:
    """A tokenizer of the `tokenizers` library."""

    def __init__(self, tokenizer: Any) -> None:
        self.backend = tokenizer.backend_tokenizer
        self.backend.no_padding()
        self.backend.no_truncation()

    def split(self, texts: list[str]) -> list[Any]:
        return self.backend.encode_batch(texts, add_special_tokens=False)

    def join(self, first: Any, kept: int, other: Any, other_kept: int) -> list[list[int]]:
        """The three columns of so many tokens of each text, with the model's special tokens."""
        first.truncate(kept)
        if other is not None:
            other.truncate(other_kept)
        whole = self.backend.post_process(first, other)
        return [whole.ids, whole.type_ids, [side == 1 for side in whole.sequence_ids]]


class _Slow:
    """A tokenizer written in Python, such as BERTweet's."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer

    def split(self, texts: list[str]) -> list[Any]:
        return [self.tokenizer.encode(text, add_special_tokens=False) for text in texts]

    def join(self, first: Any, kept: int, other: Any, other_kept: int) -> list[list[int]]:
        first, other = first[:kept], other and other[:other_kept]
        ids = self.tokenizer.build_inputs_with_special_tokens(first, other)
        marked = self.tokenizer.build_inputs_with_special_tokens(first, other and [-1] * len(other))
        types = self.tokenizer.create_token_type_ids_from_sequences(first, other)
        return [ids, types if len(types) == len(ids) else [0] * len(ids), [each == -1 for each in marked]]
