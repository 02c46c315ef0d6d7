from collections.abc import Sequence

from scipy import sparse

from models_app.ml.data import TrainingData
from models_app.ml.ngrams import Space, char_space, transform_all, word_space
from models_app.ml.recipes.features import LinearOnFeatures


class Ngram(LinearOnFeatures):
    """Word and character TF-IDF with an SVM or logistic regression."""

    spaces_: list[Space]

    def _fit(self, data: TrainingData) -> None:
        super()._fit(data)
        self._report_top_terms(self.spaces_, data.train.texts)

    def _fit_features(self, data: TrainingData) -> None:
        spaces = [space for space in (word_space(), char_space()) if self.options["features"] in ("both", space.unit)]
        self.spaces_ = [space.fit(data.train.texts) for space in spaces]

    def _features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return transform_all(self.spaces_, texts)
