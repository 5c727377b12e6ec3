"""Fine-tunes a whole model with transformers' Trainer, which needs `pip install accelerate`."""

from tempfile import TemporaryDirectory

import numpy as np
import transformers
from scipy.special import softmax

import harness

MODEL = "distilbert/distilroberta-base@fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b"


class FineTuning(harness.System):
    name = "fine-tuning"
    uses = ("own model",)
    learning_rate = harness.param(3e-5, 1e-5, 1e-4, log=True)
    epochs = harness.param(3, least=1)

    def declines(self, data: harness.TrainingData) -> str | None:
        return "it predicts one label for each item." if data.schema.kind == "multi" else None

    def download(self, lab: harness.Lab) -> None:
        lab.pretrained(MODEL)

    def fit(self, data: harness.TrainingData, lab: harness.Lab) -> None:
        pretrained, labels = lab.pretrained(MODEL), data.train.labels[:, 0].tolist()
        self.tokenizer, self.max_tokens = pretrained.tokenizer(), data.info.max_tokens
        rows = [row | {"labels": label} for row, label in zip(self.tokens(data.train.items), labels, strict=True)]
        with lab.seeded():  # the new head is random
            model = transformers.AutoModelForSequenceClassification.from_pretrained(
                pretrained.folder, num_labels=len(data.schema.classes)
            )
        self.scratch = TemporaryDirectory()
        arguments = transformers.TrainingArguments(
            self.scratch.name,
            learning_rate=self.learning_rate,
            num_train_epochs=self.epochs,
            seed=lab.seed,
            use_cpu=lab.device == "cpu",
            save_strategy="no",
            disable_tqdm=True,
        )
        self.trainer = transformers.Trainer(model, arguments, train_dataset=rows, processing_class=self.tokenizer)
        self.trainer.remove_callback(transformers.PrinterCallback)
        self.trainer.train()

    def predict(self, items: harness.Items) -> np.ndarray:
        return softmax(self.trainer.predict(self.tokens(items)).predictions, -1)

    def tokens(self, items: harness.Items) -> list[dict]:
        pairs = zip(items.texts, items.second or [None] * len(items), strict=True)
        return [dict(self.tokenizer(*pair, truncation=True, max_length=self.max_tokens)) for pair in pairs]
