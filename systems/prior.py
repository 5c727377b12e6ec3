"""The mean train distribution for every item: the score of knowing nothing."""

import numpy as np

from harness import Items, Lab, System, TrainingData


class Prior(System):
    name = "prior"

    def fit(self, data: TrainingData, lab: Lab) -> None:
        shares = data.train.soft.mean(0, dtype=np.float64)
        self.shares = shares / shares.sum(-1, keepdims=True)

    def predict(self, items: Items) -> np.ndarray:
        return np.tile(self.shares, (len(items), 1, 1))
