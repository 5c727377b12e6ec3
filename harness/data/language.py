"""Whether a set is plainly English. Anything else gets multilingual encoders, which are safe for English too."""

import re

import numpy as np

from harness.data.items import Items

# Frequent English words that are not frequent in other languages written in Latin letters.
_ENGLISH = re.compile(
    r"\b(the|and|you|your|that|this|with|have|has|had|not|but|they|their|there|what|would|from|were|are|it|its|she|his"
    r"|been|just|about|very|when|which|who|how|than|can|my|our|out|should|could|really|because|to|for|be|is|of|was)\b",
    re.IGNORECASE,
)
SAMPLE = 2000
LONG_ENOUGH = 8
LEAST_SHARE = 0.9


def guess_language(items: Items) -> str:
    """`en` if nearly all texts long enough to judge have English function words, and in numbers; else `mul`."""
    texts = items.take(np.unique(np.linspace(0, len(items) - 1, SAMPLE).astype(int))).texts
    latin = [
        sum(letter < "\u0250" for letter in own) >= 0.9 * len(own) for own in (re.sub(r"[\W\d]", "", t) for t in texts)
    ]
    found = [[word.lower() for word in _ENGLISH.findall(text)] for text in texts]
    lengths = [len(text.split()) for text in texts]
    judged = [bool(words) for words, length in zip(found, lengths, strict=True) if length >= LONG_ENOUGH]
    # Dutch and German share `is`, `of` and `was`, and Polish has `to`, so the share of words decides.
    dense = sum(map(len, found)) >= 0.12 * sum(lengths)
    english = dense and np.mean(latin) >= 0.97 and (not judged or np.mean(judged) >= LEAST_SHARE)
    return "en" if english else "mul"
