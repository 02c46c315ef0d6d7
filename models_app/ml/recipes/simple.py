"""Recipes with next to nothing to learn."""

import numpy as np

from models_app.ml.data import TrainingData
from models_app.ml.estimator import Estimator


class Majority(Estimator):
    shares_: np.ndarray

    def _fit(self, data: TrainingData) -> None:
        self.shares_ = np.bincount(data.train.labels, minlength=len(data.classes)) / len(data.train)
        # A tuned cut-off would flag every post, which is a different baseline.
        self.threshold_ = 0.5 if len(data.classes) == 2 else None

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return np.tile(self.shares_, (len(texts), 1))
