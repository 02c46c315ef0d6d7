"""The common shape of recipes that put a tuned linear model on fixed features."""

from collections.abc import Sequence

import numpy as np

from models_app.ml.data import TrainingData
from models_app.ml.estimator import Estimator
from models_app.ml.linear import GRIDS, Learner, Linear, Matrix, tune_linear
from models_app.ml.ngrams import Space

TOP_TERMS = 15


class LinearOnFeatures(Estimator):
    linear_: Linear

    def _fit_features(self, data: TrainingData) -> None:
        """Learn what `_features` needs."""
        raise NotImplementedError

    def _features(self, texts: Sequence[str]) -> Matrix:
        raise NotImplementedError

    def _fit(self, data: TrainingData) -> None:
        self.context.reporter.progress(0, 0, "Making features")
        self._fit_features(data)
        learner = Learner(self.options.get("learner", "svm"), self.options["balanced"], self.context.seed)
        features = self._features([*data.train.texts, *data.validation.texts])
        train, validation = features[: len(data.train)], features[len(data.train) :]
        self.linear_, results = tune_linear(learner, GRIDS[self.options["grid"]], train, validation, data, self.context)
        self.note(f"Chose C = {max(results, key=results.__getitem__):g} on held-out posts.")
        self.add_scores("Choice of C", "C", results)

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return self.linear_.predict_proba(self._features(texts))

    def _report_top_terms(self, spaces: Sequence[Space], texts: Sequence[str]) -> None:
        ends = np.cumsum([len(space.idf) for space in spaces])[:-1]
        for space, weights in zip(spaces, np.split(self.linear_.weights, ends), strict=True):
            count = TOP_TERMS if len(self.classes_) == 2 else TOP_TERMS // 3
            picks = [
                (index, column)
                for index in reversed(range(len(self.classes_)))
                for column in np.argsort(-weights[:, index], kind="stable")[:count]
                if weights[column, index] > 0
            ]
            names = space.name_columns([column for _, column in picks], texts)
            rows = [
                [self.classes_[index], name, round(float(weights[column, index]), 3)]
                for (index, column), name in zip(picks, names, strict=True)
            ]
            unit = {"char": "character", "word": "word", "token": "word-piece"}[space.unit]
            self.add_table(f"Most predictive {unit} n-grams", ["Class", "N-gram", "Weight"], rows)
