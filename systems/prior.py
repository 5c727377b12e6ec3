"""The mean train distribution for every item: the score of knowing nothing."""

import numpy as np

from harness import Calibration, Constant, Items, Lab, System, TrainingData


class Prior(System):
    name = "prior"

    def fit(self, data: TrainingData, lab: Lab) -> None:
        shares = data.train.soft.mean(0, dtype=np.float64)
        self.model = Constant((shares / shares.sum(-1, keepdims=True)).tolist())

    def predict(self, items: Items) -> np.ndarray:
        return self.model.probabilities(items)

    def portable(self) -> tuple[Constant, Calibration]:
        return self.model, Calibration()
