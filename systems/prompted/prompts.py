"""The text of the prompts: a question, the classes, some answered examples, and the item."""

import numpy as np

from harness import Items, TrainingData

QUESTIONS = {
    "amazon5": "How does the reviewer rate the product, from the lowest option to the highest?",
    "armis": "Is the text misogynous?",
    "convabuse": "Is the text abusive?",
    "csc": "How sarcastic is the text, from 1 (not at all) to 6 (completely)?",
    "demo": "What is the sentiment of the text?",
    "goemotions": "Which emotion does the text express?",
    "hausa": "What is the topic of the text?",
    "hs-brexit": "Is the text hateful?",
    "md-agreement": "Is the text offensive?",
    "mp": "Is the text ironic?",
    "paraphrase": "Do the context and the text ask the same, from -5 (not at all) to 5 (exactly)?",
    "yoruba": "What is the topic of the text?",
}
"""By a set's name, or its first word."""
CHARACTERS_A_TOKEN = 4


def question_for(data: TrainingData) -> str:
    name = data.info.name
    return QUESTIONS.get(name) or QUESTIONS.get(name.partition("-")[0], "Which option describes the text?")


class Prompts:
    def __init__(self, data: TrainingData, question: str, examples: int, by_annotator: bool) -> None:
        self.data, self.examples, self.by_annotator = data, examples, by_annotator
        self.question = f"{question}\nOPTIONS:\n" + "\n".join(f"- {name}" for name in data.schema.classes)
        # The same examples for every seed, so that the seeds share the model's answers.
        self.order = np.random.default_rng(0).permutation(len(data.train))

    def of(self, items: Items) -> tuple[list[str], np.ndarray]:
        """One prompt for each item, or for each of its annotators, and each prompt's item."""
        listed = (self.by_annotator and items.annotators) or [[]] * len(items)
        pairs = [(item, name) for item, names in enumerate(listed) for name in names or [""]]
        shown, asked = {name: self.shown(name) for name in {name for _, name in pairs}}, self.asked(items)
        return [shown[name] + asked[item] for item, name in pairs], np.array([item for item, _ in pairs])

    def shown(self, annotator: str) -> str:
        """An annotator's own votes as examples. For anyone that train lacks, items with their given labels."""
        train, votes = self.data.train, self.data.train.votes
        if annotator in votes.names and len(own := np.flatnonzero(votes.annotator == votes.names.index(annotator))):
            chosen = np.random.default_rng(0).permutation(own)[: self.examples]
            rows, labels = votes.item[chosen], votes.label[chosen]
        else:
            rows = self.order[: self.examples]
            labels = train.labels[rows]
        asked = self.asked(train.items.take(rows))
        return "".join(f"{text} {self.answer(label)}\n\n" for text, label in zip(asked, labels, strict=True))

    def asked(self, items: Items) -> list[str]:
        most = CHARACTERS_A_TOKEN * self.data.info.max_tokens
        contexts = [f"Context: {each[:most]}\n" if each else "" for each in items.second or [""] * len(items)]
        return [
            f"{context}Text: {text[:most]}\n{self.question}\nAnswer:"
            for context, text in zip(contexts, items.texts, strict=True)
        ]

    def answer(self, label: np.ndarray) -> str:
        schema = self.data.schema
        chosen = np.flatnonzero(label) if schema.kind == "multi" else label
        return ", ".join(schema.classes[number] for number in chosen) or "none"
