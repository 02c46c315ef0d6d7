"""Pelicon's two baselines on document vectors."""

from collections.abc import Sequence

import numpy as np

from models_app.ml.data import TrainingData
from models_app.ml.doc2vec import ParagraphVectors
from models_app.ml.embedder import DEPTHS
from models_app.ml.linear import unit_rows
from models_app.ml.recipes.features import LinearOnFeatures
from models_app.ml.recipes.pretrained_base import OnEmbeddings


class EmbeddingSvm(OnEmbeddings, LinearOnFeatures):
    """The sentence vector as sentence-transformers gives it, the last layer's mean, scaled to unit length."""

    def _fit_features(self, data: TrainingData) -> None:
        self._choose_source(data)
        self.embedder.embed([*data.train.texts, *data.validation.texts] if self.context.cache else [], self.context)

    def _features(self, texts: Sequence[str]) -> np.ndarray:
        return unit_rows(np.hsplit(self.embedder.embed(texts, self.context, progress=False), len(DEPTHS))[-1])


class Doc2vecSvm(LinearOnFeatures):
    vectors_: ParagraphVectors

    def _fit_features(self, data: TrainingData) -> None:
        settings = {name: self.options[name] for name in ("vector_size", "window", "min_count", "epochs")}
        self.vectors_ = ParagraphVectors.train(data.train.texts, {"dm": 1, **settings}, self.context)

    def _features(self, texts: Sequence[str]) -> np.ndarray:
        return self.vectors_.transform(texts)
