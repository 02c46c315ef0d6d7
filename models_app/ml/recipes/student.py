"""A small, fast model that imitates any run."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse
from tokenizers import Tokenizer

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from models_app.ml.calibration import Calibration
from models_app.ml.data import TrainingData
from models_app.ml.estimator import Estimator
from models_app.ml.linear import has_enough_validation
from models_app.ml.ngrams import Space, char_space, transform_all, word_space
from models_app.ml.registry import load_estimator
from models_app.ml.ridge import Features, solve

MIN_POSTS = 50
PENALTY = 0.3
LEAST_PROBABILITY = 0.01  # how sure the teacher is beyond this is not worth the student's capacity


class Student(Estimator):
    """Regresses the teacher's log-probabilities on n-grams and on an encoder's word vectors.

    The word vectors let it generalise to words that it never met. Since it is linear, they collapse after training
    into one weight for each token, so scoring needs neither the encoder nor torch.
    """

    spaces_: list[Space]
    ngram_weights_: np.ndarray
    tokenizer_: str  # empty when there are no word vectors
    token_weights_: np.ndarray
    bias_: np.ndarray
    calibration_: Calibration

    def _fit(self, data: TrainingData) -> None:
        teacher = load_estimator(Path(str(data.base)), self.context)
        if len(teacher.classes_) != len(data.classes):
            raise UserError("The teacher was trained on another field. Choose a run on this one.")
        texts, taught = self._ask(teacher, data)
        self.context.reporter.progress(0, 0, "Fitting the student")
        logs = np.log(taught.clip(min=LEAST_PROBABILITY))
        self._regress(texts, logs - logs.mean(axis=1, keepdims=True))
        self.note(f"Learned from the teacher's scores of {len(texts):,} posts, and from no human label.")
        self.calibration_ = Calibration(1.0, np.zeros(len(data.classes)))
        if has_enough_validation(data) and data.target_domain is None:
            self.calibration_ = Calibration.fit(self._scores(data.validation.texts), data.validation.labels)
        elif teacher.threshold_ is not None:  # flag as many posts as the teacher does
            flagged = (taught[:, 1] >= teacher.threshold_).mean()
            self.threshold_ = float(np.quantile(self.predict_proba(texts)[:, 1], 1 - flagged))

    def _ask(self, teacher: Estimator, data: TrainingData) -> tuple[list[str], np.ndarray]:
        domains = [data.target_domain] if data.target_domain else list(data.domains or data.source_domains)
        posts = dict(data.sample_unlabelled(domains, self.options["posts"]))
        posts |= dict(zip(data.train.texts, data.train.domains, strict=True))
        for text in data.validation.texts:
            posts.pop(text, None)
        if len(posts) < MIN_POSTS:
            raise UserError(f"A student needs at least {MIN_POSTS} posts to learn from, and found {len(posts)}.")
        parts = []
        for number, some in enumerate(chunked(posts, 500)):
            self.context.reporter.progress(500 * number, len(posts), "The teacher scores posts")
            parts.append(teacher.predict_proba(some, [posts[text] for text in some]))
        return list(posts), np.concatenate(parts)

    def _regress(self, texts: list[str], targets: np.ndarray) -> None:
        self.spaces_ = [space.fit(texts) for space in (word_space(), char_space())]
        self.tokenizer_, table = "", np.zeros((0, 0), dtype=np.float32)
        if self.options["model"]:
            from models_app.ml.neural.loading import tokenizer_json, word_table

            self.tokenizer_, table = tokenizer_json(self.options["model"]), word_table(self.options["model"])
        bags = self._bags(texts, len(table))
        table -= np.asarray(bags.sum(axis=0)).ravel() @ table / max(bags.sum(), 1)
        table /= np.sqrt(np.square(bags @ table).sum(axis=1).mean()).clip(min=1e-12)
        features = Features(bags @ table, transform_all(self.spaces_, texts))
        self.bias_ = targets.mean(axis=0)
        duals = solve(features, np.ones_like(targets), targets - self.bias_, np.array(PENALTY, np.float32))
        self.ngram_weights_, self.token_weights_ = features.sparse.T @ duals, table @ (features.dense.T @ duals)

    def _bags(self, texts: Sequence[str], vocabulary: int) -> sparse.csr_matrix:
        """Token counts, divided by the root of each text's length."""
        if not self.tokenizer_:
            return sparse.csr_matrix((len(texts), 0), dtype=np.float32)
        encoded = self.splitter.encode_batch_fast([text.lower() for text in texts], add_special_tokens=False)
        lengths = np.array([len(text) for text in encoded])
        tokens = np.array([token for text in encoded for token in text.ids], dtype=np.int64)
        values = np.repeat(lengths.clip(min=1) ** -0.5, lengths).astype(np.float32)
        return sparse.csr_matrix((values, tokens, np.r_[0, lengths.cumsum()]), shape=(len(texts), vocabulary))

    @cached_property
    def splitter(self) -> Tokenizer:
        return Tokenizer.from_str(self.tokenizer_)

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        by_tokens = self._bags(texts, len(self.token_weights_)) @ self.token_weights_
        return transform_all(self.spaces_, texts) @ self.ngram_weights_ + by_tokens + self.bias_

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return self.calibration_(self._scores(texts))
