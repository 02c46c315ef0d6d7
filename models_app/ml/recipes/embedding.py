from collections.abc import Sequence

import numpy as np

from models_app.ml.data import TrainingData
from models_app.ml.linear import unit_rows
from models_app.ml.recipes.features import LinearOnFeatures
from models_app.ml.recipes.pretrained_base import OnEmbeddings


class Embedding(OnEmbeddings, LinearOnFeatures):
    centre_: np.ndarray

    def _fit_features(self, data: TrainingData) -> None:
        self._choose_source(data)
        self.options |= {"grid": "short", "balanced": True, "learner": "logistic"}
        self.centre_ = self.embedder.embed(data.train.texts, self.context).mean(axis=0)

    def _fit(self, data: TrainingData) -> None:
        options = dict(self.options)
        super()._fit(data)
        self.options = options

    def _features(self, texts: Sequence[str]) -> np.ndarray:
        return unit_rows(self.embedder.embed(texts, self.context, progress=False) - self.centre_)
