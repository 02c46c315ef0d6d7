from collections.abc import Sequence
from functools import cached_property
from typing import Any

from scipy import sparse
from tokenizers import Tokenizer

from models_app.ml.data import TrainingData
from models_app.ml.ngrams import Space
from models_app.ml.recipes.features import LinearOnFeatures


class WordpieceSvm(LinearOnFeatures):
    """Gren's SVM on n-grams of an encoder's word pieces. It keeps its tokenizer, so scoring needs no download."""

    tokenizer_: str
    space_: Space

    def _fit(self, data: TrainingData) -> None:
        super()._fit(data)
        self._report_top_terms([self.space_], self._pieces(data.train.texts))

    def _fit_features(self, data: TrainingData) -> None:
        from models_app.ml.neural.loading import tokenizer_json

        self.tokenizer_ = tokenizer_json(self.options["model"])
        self.space_ = Space.ngrams("token", 1, self.options["longest"]).fit(self._pieces(data.train.texts))

    def _features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return self.space_.transform(self._pieces(texts))

    def _pieces(self, texts: Sequence[str]) -> list[str]:
        return [" ".join(text.tokens) for text in self.splitter.encode_batch(list(texts), add_special_tokens=False)]

    @cached_property
    def splitter(self) -> Any:
        return Tokenizer.from_str(self.tokenizer_)
