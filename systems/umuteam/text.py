"""Cleaning, and linguistic features that need no knowledge of the language."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

import numpy as np

from harness import Items

# Some data sets have replaced links and mentions by <url> and <user>.
LINK = re.compile(r"https?://\S+|\bwww\.\S+|<url>", re.IGNORECASE)
MENTION = re.compile(r"(?<!\w)@\w+|<user>", re.IGNORECASE)
HASHTAG = re.compile(r"(?<![\w&])#\w+")
LENGTHENING = re.compile(r"([^\W\d_])\1{2,}")
EMOJI = re.compile("[\U0001f1e6-\U0001faff\u2600-\u27bf]")
QUESTION, EXCLAMATION = re.compile("[?؟？¿]"), re.compile("[!！¡]")


def clean(text: str) -> str:
    stripped = HASHTAG.sub(" ", MENTION.sub(" ", LINK.sub(" ", text)))
    return text if stripped == text else " ".join(stripped.split())


def cleaned(items: Items) -> Items:
    """The items without links, hashtags and mentions."""
    whole, positions = items.root
    return _cleaned_split(whole).take(positions)


@lru_cache(maxsize=8)
def _cleaned_split(items: Items) -> Items:
    second = None if items.second is None else [clean(text) for text in items.second]
    return items.with_texts([clean(text) for text in items.texts], second)


def linguistic_features(items: Items) -> np.ndarray:
    return np.array([_features(text) for text in items.texts])


def _features(text: str) -> list[float]:
    words, kinds = re.findall(r"\w+", text), Counter(map(unicodedata.category, text))
    characters, count = max(len(text), 1), max(len(words), 1)
    patterns = (QUESTION, EXCLAMATION, LENGTHENING, EMOJI, LINK, MENTION, HASHTAG)
    return [
        *np.log1p([len(text), len(words), *(len(pattern.findall(text)) for pattern in patterns)]),
        sum(map(len, words)) / count,
        len({word.casefold() for word in words}) / count,
        sum(word.isupper() and len(word) > 1 for word in words) / count,
        kinds["Lu"] / characters,
        kinds["Nd"] / characters,
        sum(number for kind, number in kinds.items() if kind.startswith("P")) / characters,
    ]
