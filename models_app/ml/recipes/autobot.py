"""A search in the manner of autoBOT (Škrlj et al. 2021): the representation evolves, and the learner stays linear."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from models_app.ml.data import TrainingData
from models_app.ml.doc2vec import ParagraphVectors
from models_app.ml.embedder import DEPTHS
from models_app.ml.evolution import evolve
from models_app.ml.linear import Learner, inner_folds, selection_score, unit_rows
from models_app.ml.ngrams import Space, char_space, word_space
from models_app.ml.recipes.features import LinearOnFeatures
from models_app.ml.recipes.pretrained_base import OnEmbeddings
from models_app.ml.subspaces import Topics, keyword_space

TERMS = 10_000  # in each counted space
TAGS = "Parts of speech"
SENTENCES = "Sentence embedding"
DOC2VEC = {"vector_size": 128, "window": 5, "min_count": 2, "epochs": 20}


class Autobot(OnEmbeddings, LinearOnFeatures):
    spaces_: dict[str, Any]  # a Space, Topics or ParagraphVectors; None for the encoder
    weights_: np.ndarray

    def _fit(self, data: TrainingData) -> None:
        super()._fit(data)
        self._report_importance(data.train.texts)

    def _fit_features(self, data: TrainingData) -> None:
        self._choose_source(data)
        variant, texts = self.options["variant"], data.train.texts
        self.spaces_ = {} if variant == "neural" else self._symbolic_spaces(texts)
        if variant != "symbolic":
            for name, dm in (("doc2vec (DM)", 1), ("doc2vec (DBOW)", 0)):
                self.spaces_[name] = ParagraphVectors.train(texts, {"dm": dm, **DOC2VEC}, self.context)
        if variant == "neurosymbolic-full":
            self.spaces_[SENTENCES] = None
        self._search(data)

    def _symbolic_spaces(self, texts: Sequence[str]) -> dict[str, Any]:
        counted = {
            "Words": word_space(),
            "Characters": char_space(),
            "Token relations": Space.pairs("word", 4),
            "Character relations": Space.pairs("char", 5),
        }
        if self.options["tagger"]:
            counted[TAGS] = Space.ngrams("token", 1, 3)
        else:
            self.note("No tagger was given, so the search has no part-of-speech features.")
        spaces = {name: space.fit(self._inputs(name, texts), max_terms=TERMS) for name, space in counted.items()}
        return {**spaces, "Keywords": keyword_space(texts), "Topics": Topics.fit(texts, self.context.seed)}

    def _search(self, data: TrainingData) -> None:
        """Fitness comes from inner folds of the training posts, which leaves the validation posts for calibration."""
        blocks, labels = self._blocks(data.train.texts, progress=True), data.train.labels
        self.widths = [block.shape[1] for block in blocks]
        features = sparse.hstack(blocks, format="csr")
        folds = inner_folds(data.train, self.context.seed)
        truth = np.concatenate([labels[held] for _, held in folds])
        learner = Learner("svm", self.options["balanced"], self.context.seed)

        def fitness(weights: np.ndarray) -> float:
            weighted = features.copy()
            weighted.data *= np.repeat(weights, self.widths)[features.indices]
            models = [learner.fit(weighted[rows], labels[rows], len(data.classes), 0.5) for rows, _ in folds]
            scores = [model.scores(weighted[held]) for model, (_, held) in zip(models, folds, strict=True)]
            return selection_score(np.concatenate(scores), truth)

        found = evolve(fitness, len(blocks), self.options["generations"], 60 * self.options["minutes"], self.context)
        self.weights_ = found.weights
        self.add_scores("Evolution", "Generation", dict(enumerate(found.history, start=1)))
        if found.out_of_time:
            self.note(f"Time ran out after {len(found.history)} generations. A rerun may stop at another point.")

    def _blocks(self, texts: Sequence[str], progress: bool = False) -> list[sparse.csr_matrix]:
        def block(name: str, space: Any) -> Any:
            if name == SENTENCES:
                return unit_rows(np.hsplit(self.embedder.embed(texts, self.context, progress), len(DEPTHS))[-1])
            return space.transform(self._inputs(name, texts))

        return [sparse.csr_matrix(block(name, space)) for name, space in self.spaces_.items()]

    def _features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        weighted = [block * float(weight) for block, weight in zip(self._blocks(texts), self.weights_, strict=True)]
        return sparse.hstack(weighted, format="csr")

    def _inputs(self, name: str, texts: Sequence[str]) -> Sequence[str]:
        return self.tagger.tag(texts) if name == TAGS else texts

    @cached_property
    def tagger(self) -> Any:
        from models_app.ml.neural.tagging import Tagger

        return Tagger(self.options["tagger"], self.options["max_length"])

    def _report_importance(self, texts: Sequence[str]) -> None:
        """Pelicon's Table 2: the spaces by weight, each with the five features that weigh most in the learner."""
        strengths = np.split(np.abs(self.linear_.weights).max(axis=1), np.cumsum(self.widths)[:-1])
        rows: list[list[Any]] = []
        for (name, space), weight, strength in zip(self.spaces_.items(), self.weights_, strengths, strict=True):
            top = [column for column in np.argsort(-strength, kind="stable")[:5].tolist() if strength[column] > 0]
            if isinstance(space, Space | Topics):
                names = space.name_columns(top, self._inputs(name, texts))
            else:
                names = [f"dimension {column}" for column in top]
            cells = [f"{feature} : {strength[column]:.2f}" for feature, column in zip(names, top, strict=True)]
            rows.append([name, round(float(weight), 3), *cells, *[""] * (5 - len(cells))])
        rows.sort(key=lambda row: -row[1])
        self.add_table("Importance of the feature spaces", ["Space", "Weight", "1st", "2nd", "3rd", "4th", "5th"], rows)

    def count_truncated(self, texts: Sequence[str]) -> int:
        return super().count_truncated(texts) if SENTENCES in self.spaces_ else 0
