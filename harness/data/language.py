"""Whether a set is plainly English. Anything else gets multilingual encoders, which are safe for English too."""

import re

import numpy as np

from harness.data.items import Items

# Frequent English words that are rare in other languages, unlike `a`, `in`, `is`, `of`, `to` and `was`.
_ENGLISH = re.compile(
    r"\b(the|and|you|your|that|this|with|have|has|not|but|they|their|there|what|would|from|were|it|its|she|his|been"
    r"|just|about|very|when|which|who|how|than|can|our|out|should|could|really|because|if|get|did|does|after|by|up)\b",
    re.IGNORECASE,
)
_OTHER_SCRIPT = re.compile(r"[^\W\d\x00-\u024f]{2}")
SAMPLE = 2000
LONG_ENOUGH = 10  # words
LEAST_SHARE_OF_TEXTS = 0.8
LEAST_SHARE_OF_WORDS = 0.06
MOST_IN_OTHER_SCRIPTS = 0.03


def guess_language(items: Items) -> str:
    """`en` if English function words are common, and stand in most texts that are long enough; otherwise `mul`."""
    texts = items.take(np.unique(np.linspace(0, len(items) - 1, SAMPLE).astype(int))).texts
    found = np.array([len(_ENGLISH.findall(text)) for text in texts])
    words = np.array([len(text.split()) for text in texts])
    long = words >= LONG_ENOUGH
    english = (
        found.sum() >= LEAST_SHARE_OF_WORDS * words.sum()
        and np.count_nonzero(found[long]) >= LEAST_SHARE_OF_TEXTS * long.sum()
        and sum(bool(_OTHER_SCRIPT.search(text)) for text in texts) <= MOST_IN_OTHER_SCRIPTS * len(texts)
    )
    return "en" if english else "mul"
