"""Writes the demo task's files: `python tasks/demo/generate.py`.

The texts are generated from model-written phrases, and the annotators are simulated.
"""

import json
import random
from pathlib import Path

CLASSES = ("negative", "neutral", "positive")
SIZES = {"train": 330, "dev": 90, "test": 180}

THINGS = {
    "hotel": ("room", "breakfast", "front desk", "view", "pool"),
    "headphones": ("bass", "carrying case", "microphone", "fit", "battery"),
    "novel": ("opening chapter", "ending", "dialogue", "translation", "plot"),
    "noodle bar": ("broth", "service", "lunch menu", "dessert", "seating"),
    "banking app": ("login screen", "latest update", "search", "help chat", "layout"),
    "night train": ("cabin", "dining car", "bedding", "boarding", "timetable"),
    "pottery course": ("first lesson", "studio", "handout", "teaching", "glazing session"),
    "tent": ("zip", "rain cover", "frame", "stitching", "manual"),
    "board game": ("rule book", "artwork", "two-player mode", "final round", "box insert"),
    "museum": ("audio guide", "new wing", "cafe", "lighting", "map"),
}
PLAIN = {
    "negative": (
        "was dreadful", "is a mess", "let me down badly", "felt cheap and careless", "was a waste of money",
        "annoyed everyone", "is painfully poor", "ruined the day", "was worse than I feared", "is frankly useless",
        "left me fuming", "was a huge disappointment",
    ),
    "neutral": (
        "was about average", "is much like any other", "was as described", "is the standard kind", "was so-so",
        "changed in March", "is shown on the website", "was neither here nor there", "is included in the price",
        "was adequate, no more", "is the same as last year", "gets a mention in the leaflet",
    ),
    "positive": (
        "was wonderful", "is a joy", "won me over at once", "felt thoughtful and generous", "was worth every penny",
        "delighted everyone", "is remarkably good", "made the day", "was better than I hoped", "is simply superb",
        "left me grinning", "was a lovely surprise",
    ),
}  # fmt: skip
# Verdicts whose words point the wrong way, or nowhere.
INDIRECT = {
    "negative": (
        "was not what I would call good", "is great, if you enjoy suffering", "could have been so much better",
        "made me ask for a refund", "is hardly a triumph", "had me looking at other options",
        "is something I am trying to forget", "never once impressed me",
    ),
    "neutral": (
        "was not great and not terrible", "is something I have no opinion on", "has its fans and its critics",
        "neither thrilled nor bothered me", "is one I have yet to try", "could be better, could be worse",
    ),
    "positive": (
        "was not bad at all", "gave me nothing to complain about", "could hardly have been better",
        "has spoiled me for all the others", "never once let me down", "is why I keep telling friends about it",
        "put all my worries to rest", "is dangerously hard to give up",
    ),
}  # fmt: skip
OPENINGS = (
    "", "", "About the {thing}: ", "My sister chose the {thing}, and ", "After a week with the {thing}, ",
    "Second time with this {thing}; ", "I read about the {thing} online, and ", "Quick note on the {thing}: ",
    "We paid full price for the {thing}, and ", "For anyone curious about the {thing}, ",
)  # fmt: skip
CLOSINGS = ("", "", "", " That was in June.", " There were three of us.", " Photos to follow.", " Just my two cents.")
CONTRASTS = (
    "the {other} {aside}, but what matters is that the {part} {verdict}",
    "although the {other} {aside}, in the end the {part} {verdict}",
    "a friend said the {part} {aside}; for me it {verdict}",
)
# Each annotator's chance of a slip on a plain text. It doubles on a hard one.
SLIPS = {"ada": 0.05, "bo": 0.08, "cy": 0.12, "dee": 0.15, "eli": 0.2, "fay": 0.25}
SPAMMER = "gus"


def write_text(label: str, rng: random.Random) -> tuple[str, bool]:
    """A short review, and whether it is hard to read."""
    thing = rng.choice(list(THINGS))
    part, other = rng.sample(THINGS[thing], 2)
    indirect, contrast = rng.random() < 0.35, rng.random() < 0.35
    verdict = rng.choice((INDIRECT if indirect else PLAIN)[label])
    aside = rng.choice(PLAIN[rng.choice([name for name in CLASSES if name != label])])
    text = rng.choice(OPENINGS) + (rng.choice(CONTRASTS) if contrast else "the {part} {verdict}")
    text = text.format(thing=thing, part=part, other=other, verdict=verdict, aside=aside)
    return f"{text[0].upper()}{text[1:]}.{rng.choice(CLOSINGS)}", indirect or contrast


def vote(annotator: str, label: str, hard: bool, rng: random.Random) -> str:
    if annotator == SPAMMER:
        return rng.choice(CLASSES)
    if rng.random() < SLIPS[annotator] * (1 + hard):
        return rng.choices(CLASSES, [0 if name == label else 1 + (name == "neutral") for name in CLASSES])[0]
    return label


def generate() -> dict[str, str]:
    """Each split's JSON Lines."""
    rng, seen, files = random.Random(2023), set(), {}
    for split, size in SIZES.items():
        lines: list[str] = []
        while len(lines) < size:
            label = rng.choices(CLASSES, (0.37, 0.26, 0.37))[0]
            text, hard = write_text(label, rng)
            if text not in seen:
                seen.add(text)
                panel = sorted(rng.sample([*SLIPS, SPAMMER], 3))
                votes = [[name, vote(name, label, hard, rng)] for name in panel]
                item = {"id": f"{split}-{len(lines) + 1}", "text": text, "annotators": panel, "votes": votes}
                lines.append(json.dumps(item | {"gold": label}) + "\n")
        files[split] = "".join(lines)
    return files


if __name__ == "__main__":
    for name, content in generate().items():
        Path(__file__).with_name(f"{name}.jsonl").write_bytes(content.encode())
