"""The quick model that ranks the pool between full training runs: a ridge head that fits in a moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from models_app.ml import anchors, ridge
from models_app.ml.embedder import unit_layers
from models_app.ml.linear import Matrix, unit_rows
from models_app.ml.ngrams import word_space

DENSE_PENALTY, SPARSE_PENALTY = 6.0, 1.5
PRIOR_WEIGHT = 0.08  # of the prior in standard deviations, against labels of 0 and 1
SHARPNESS = 3.0  # turns the head's outputs into rough probabilities
SAMPLE = 5000  # posts that show where the pool lies
VOCABULARY_SAMPLE = 20_000
BLOCK = 250  # rows converted at a time, so that they stay in the processor's cache


@dataclass(frozen=True)
class Described:
    """Posts as the quick model sees them."""

    rows: Matrix  # of unit length
    prior: np.ndarray | None = None  # how hostile each reads before any label, in standard deviations

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        return replace(self, rows=self.rows[which], prior=None if self.prior is None else self.prior[which])


def from_ngrams(texts: Sequence[str], fitted_on: int = VOCABULARY_SAMPLE) -> Described:
    """The vocabulary comes from the first `fitted_on` texts, so put labelled posts first and held-out ones last."""
    return Described(word_space().fit(texts[: min(fitted_on, VOCABULARY_SAMPLE)]).transform(texts))


def from_embeddings(vectors: np.ndarray, fitted_on: int, embed: anchors.Embed | None = None) -> Described:
    """Standardised on the first `fitted_on` rows. `embed` adds the prior, which suits a field about hostility."""
    sample = vectors[: fitted_on : max(1, fitted_on // SAMPLE)].astype(np.float32)
    centre, scale = sample.mean(axis=0), 1 / np.maximum(sample.std(axis=0), 1e-6)
    direction = anchors.hostility(embed)[:, 0] if embed else None
    rows, prior = np.empty(vectors.shape, np.float32), np.zeros(len(vectors), np.float32)
    for start in range(0, len(vectors), BLOCK):
        block = vectors[start : start + BLOCK] - centre
        if direction is not None:
            prior[start : start + BLOCK] = unit_layers(block) @ direction
        rows[start : start + BLOCK] = unit_rows(block * scale)
    return Described(rows, None if direction is None else prior / max(prior[:fitted_on].std(), 1e-6))


@dataclass(frozen=True)
class QuickModel:
    weights: np.ndarray  # (features, classes)
    bias: np.ndarray
    prior_weights: np.ndarray

    def predict_proba(self, posts: Described) -> np.ndarray:
        outputs = posts.rows @ self.weights + self.bias
        if posts.prior is not None:
            outputs += np.outer(posts.prior, self.prior_weights)
        return softmax(SHARPNESS * outputs, axis=1)


def fit_quick_model(posts: Described, labels: np.ndarray, classes: int) -> QuickModel | None:
    """Until the labels hold two classes there is only the prior, or with no prior no model."""
    counts = np.bincount(labels, minlength=classes)
    prior_weights = np.float32([-PRIOR_WEIGHT, PRIOR_WEIGHT]) if posts.prior is not None else np.zeros(classes)
    if np.count_nonzero(counts) < 2:
        nothing = np.zeros((posts.rows.shape[1], classes), np.float32)
        # Only the top of the pool, two deviations up, is as likely hate as not.
        return None if posts.prior is None else QuickModel(nothing, -2 * prior_weights, prior_weights)
    balance = (len(labels) / np.count_nonzero(counts) / counts[labels]).astype(np.float32)[:, None]
    targets = np.eye(classes, dtype=np.float32)[labels]
    if posts.prior is not None:
        targets -= np.outer(posts.prior, prior_weights)
    weights, bias = _ridge(posts.rows, balance, targets)
    return QuickModel(weights, np.where(counts, bias, -1e3).astype(np.float32), prior_weights)


def _ridge(rows: Matrix, balance: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercept is a column so large that the penalty hardly touches it."""
    intercept = np.full((len(targets), 1), 3.0, np.float32)
    if sparse.issparse(rows):
        features, penalty = ridge.Features(intercept, rows), SPARSE_PENALTY
    else:
        features, penalty = ridge.Features(rows, sparse.csr_matrix(intercept)), DENSE_PENALTY
    duals = ridge.solve(features, balance, targets, np.float32([penalty]))
    return np.asarray(rows.T @ duals), intercept[0] * (intercept.T @ duals)[0]
