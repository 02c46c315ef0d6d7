"""Paragraph vectors (Le and Mikolov 2014) on gensim, made repeatable and stored without pickle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from annotation.core.errors import UserError
from models_app.ml.data import Context
from models_app.ml.linear import unit_rows
from models_app.ml.ngrams import words_of
from models_app.ml.storage import storable


@storable
@dataclass
class ParagraphVectors:
    settings: dict[str, int]
    words: list[str]
    counts: list[int]
    inputs: np.ndarray
    outputs: np.ndarray
    centre: np.ndarray

    @classmethod
    def train(cls, texts: Sequence[str], settings: dict[str, int], context: Context) -> "ParagraphVectors":
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

        documents = [TaggedDocument(words_of(text), [row]) for row, text in enumerate(texts)]
        model = Doc2Vec(workers=1, seed=context.seed, **settings)  # more threads would not repeat
        model.build_vocab(documents)
        if not len(model.wv):
            raise UserError("doc2vec needs words that occur more than once. Label more posts, or lower min_count.")
        rates = np.linspace(model.alpha, model.min_alpha, settings["epochs"] + 1)
        for epoch in range(settings["epochs"]):
            context.reporter.progress(epoch, settings["epochs"], "Learning paragraph vectors")
            first, last = rates[epoch : epoch + 2]
            model.train(documents, total_examples=len(documents), epochs=1, start_alpha=first, end_alpha=last)
        words = model.wv.index_to_key
        counts = [int(model.wv.get_vecattr(word, "count")) for word in words]
        vectors = cls(settings, words, counts, model.wv.vectors, model.syn1neg, np.zeros(1, np.float32))
        vectors.centre = vectors._infer(texts[:500]).mean(axis=0)
        return vectors

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        return unit_rows(self._infer(texts) - self.centre)

    def _infer(self, texts: Sequence[str]) -> np.ndarray:
        """gensim's own inference starts from Python's salted hash, so it differs from one process to the next."""
        from gensim.models.doc2vec_inner import train_document_dbow, train_document_dm

        model = self._model
        step = train_document_dm if self.settings["dm"] else train_document_dbow
        vectors = np.zeros((len(texts), model.vector_size), dtype=np.float32)
        fixed = {"learn_words": False, "learn_hidden": False, "doctags_lockf": np.ones(1, dtype=np.float32)}
        # Scratch space must come from here: gensim frees the buffers that it makes itself before it uses them.
        for scratch in ("work", "neu1") if self.settings["dm"] else ("work",):
            fixed[scratch] = np.zeros(model.vector_size, dtype=np.float32)
        rates = np.linspace(model.alpha, model.min_alpha, self.settings["epochs"]).tolist()
        for row, text in enumerate(texts):
            model.random.seed(0)
            words = words_of(text)
            for rate in rates:
                step(model, words, [0], rate, doctag_vectors=vectors[row : row + 1], **fixed)
        return vectors

    @cached_property
    def _model(self) -> Any:
        from gensim.models.doc2vec import Doc2Vec

        model = Doc2Vec(workers=1, **self.settings)
        model.build_vocab_from_freq(dict(zip(self.words, self.counts, strict=True)))
        rows = [model.wv.key_to_index[word] for word in self.words]
        model.wv.vectors[rows], model.syn1neg[rows] = self.inputs, self.outputs
        return model
