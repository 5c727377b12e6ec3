"""Logistic regression on character n-grams, with scikit-learn and no encoder."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import harness


class Tfidf(harness.System):
    name = "tfidf"
    c = harness.param(3.0, 0.1, 100.0, log=True, help="The inverse of the penalty's strength.")

    def declines(self, data: harness.TrainingData) -> str | None:
        return "it predicts one label for each item." if data.schema.kind == "multi" else None

    def fit(self, data: harness.TrainingData, lab: harness.Lab) -> None:
        self.classes = len(data.schema.classes)
        self.model = make_pipeline(
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)), LogisticRegression(alpha=1 / self.c)
        )
        self.model.fit(data.train.items.texts, data.train.labels[:, 0])

    def predict(self, items: harness.Items) -> np.ndarray:
        probabilities = np.zeros((len(items), self.classes))  # train may lack a class
        probabilities[:, self.model.classes_] = self.model.predict_proba(items.texts)
        return probabilities
