"""The quick model that ranks the pool between full training runs: a ridge head that fits in a moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from models_app.ml import anchors, ridge
from models_app.ml.embedder import unit_layers
from models_app.ml.linear import Matrix
from models_app.ml.ngrams import word_space

DENSE_PENALTY, SPARSE_PENALTY = 6.0, 1.5
PRIOR_WEIGHT = 0.08  # of the prior in standard deviations, against labels of 0 and 1
SHARPNESS = 3.0  # turns the head's outputs into rough probabilities
BACKGROUND, BACKGROUND_WEIGHT = 2000, 0.6  # unlabelled posts, and what they weigh together beside the labels
SAMPLE = 5000  # posts that show where the pool lies
VOCABULARY_SAMPLE = 20_000
BLOCK = 128  # rows converted at a time, so that they stay in the processor's cache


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


@dataclass(frozen=True)
class Embedded:
    """Cached vectors, described only when indexed: a large pool in full precision would take most of a gigabyte."""

    vectors: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    direction: np.ndarray | None

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, which: np.ndarray | slice) -> Described:
        rows = self.vectors[which].astype(np.float32)
        rows -= self.centre
        prior = None if self.direction is None else unit_layers(rows) @ self.direction
        rows *= self.scale
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-12)[:, None]
        return Described(rows, prior)


def from_embeddings(vectors: np.ndarray, fitted_on: int, embed: anchors.Embed | None = None) -> Embedded:
    """Standardised on the first `fitted_on` rows. `embed` adds the prior, which suits a field about hostility."""
    sample = vectors[: fitted_on : max(1, fitted_on // SAMPLE)].astype(np.float32)
    centre, direction = sample.mean(axis=0), None
    if embed:
        direction = anchors.hostility(embed)[:, 0]
        direction = direction / max((unit_layers(sample - centre) @ direction).std(), 1e-6)
    return Embedded(vectors, centre, 1 / np.maximum(sample.std(axis=0), 1e-6), direction)


@dataclass(frozen=True)
class QuickModel:
    weights: np.ndarray  # (features, classes)
    bias: np.ndarray
    prior_weights: np.ndarray

    def predict_proba(self, posts: Described | Embedded) -> np.ndarray:
        step = BLOCK if isinstance(posts, Embedded) else len(posts) + 1
        blocks = (posts[start : start + step] for start in range(0, max(len(posts), 1), step))
        return softmax(SHARPNESS * np.concatenate([self._outputs(block) for block in blocks]), axis=1)

    def _outputs(self, posts: Described) -> np.ndarray:
        outputs = posts.rows @ self.weights + self.bias
        return outputs if posts.prior is None else outputs + np.outer(posts.prior, self.prior_weights)


def fit_quick_model(
    posts: Described, labels: np.ndarray, classes: int, pool: Described | Embedded | None = None
) -> QuickModel | None:
    """Until the labels hold two classes there is only the prior, or with no prior no model.

    A queue asks about posts that look like hate, so its labels never show an ordinary post. With embeddings and two
    classes, a sample of the `pool` stands in for those, as faint negatives.
    """
    counts = np.bincount(labels, minlength=classes)
    prior_weights = (
        np.array([-PRIOR_WEIGHT, PRIOR_WEIGHT], np.float32) if posts.prior is not None else np.zeros(classes)
    )
    if np.count_nonzero(counts) < 2:
        nothing = np.zeros((posts.rows.shape[1], classes), np.float32)
        # Only the top of the pool, two deviations up, is as likely hate as not.
        return None if posts.prior is None else QuickModel(nothing, -2 * prior_weights, prior_weights)
    rows, prior, balance = posts.rows, posts.prior, len(labels) / np.count_nonzero(counts) / counts[labels]
    if pool and classes == 2 and not sparse.issparse(rows):
        faint = pool[:: max(1, len(pool) // BACKGROUND)]
        balance = np.append(balance, np.full(len(faint), BACKGROUND_WEIGHT * min(len(labels) / len(faint), 1)))
        rows, labels = np.vstack([rows, faint.rows]), np.append(labels, np.zeros(len(faint), int))
        prior = None if prior is None or faint.prior is None else np.append(prior, faint.prior)
    targets = np.eye(classes, dtype=np.float32)[labels]
    if prior is not None:
        targets -= np.outer(prior, prior_weights)
    weights, bias = _ridge(rows, balance.astype(np.float32)[:, None], targets)
    return QuickModel(weights, np.where(counts, bias, -1e3).astype(np.float32), prior_weights)


def _ridge(rows: Matrix, balance: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercept is a column so large that the penalty hardly touches it."""
    intercept = np.full((len(targets), 1), 3.0, np.float32)
    if sparse.issparse(rows):
        features, penalty = ridge.Features(intercept, rows), SPARSE_PENALTY
    else:
        features, penalty = ridge.Features(rows, sparse.csr_matrix(intercept)), DENSE_PENALTY
    duals = ridge.solve(features, balance, targets, np.array([penalty], np.float32))
    return np.asarray(rows.T @ duals), intercept[0] * (intercept.T @ duals)[0]
