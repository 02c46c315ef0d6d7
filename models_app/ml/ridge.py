"""The default recipe's head: least squares on dense and sparse features, added to a prior score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from models_app.ml.data import Context, Examples
from models_app.ml.linear import inner_folds, selection_score
from models_app.ml.storage import storable

BALANCE = 0.5  # rare classes are weighed up half-way: full balance costs accuracy, and none costs macro-F1
FOLDS = 4


@dataclass(frozen=True)
class Features:
    dense: np.ndarray
    sparse: sparse.csr_matrix

    def take(self, rows: np.ndarray) -> "Features":
        return Features(self.dense[rows], self.sparse[rows])


@storable
@dataclass
class Head:
    """Has one output for two classes, and otherwise one for each."""

    dense: np.ndarray
    sparse: np.ndarray
    bias: np.ndarray
    prior_weight: float
    penalty: float

    def outputs(self, features: Features, prior: np.ndarray) -> np.ndarray:
        return features.dense @ self.dense + features.sparse @ self.sparse + self.bias + self.prior_weight * prior


def class_scores(outputs: np.ndarray) -> np.ndarray:
    return np.hstack([-outputs, outputs]) / 2 if outputs.shape[1] == 1 else outputs


def solve(features: Features, weights: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Dual coefficients of many weighted ridge problems, a column each, by conjugate gradients.

    All folds and penalties share each pass over the features, and time grows only linearly with the posts.
    """
    roots, transposed = np.sqrt(weights), features.sparse.T.tocsr()

    def apply(vectors: np.ndarray) -> np.ndarray:
        scaled = roots * vectors
        kernel = features.dense @ (features.dense.T @ scaled) + features.sparse @ (transposed @ scaled)
        return roots * kernel + penalties * vectors

    residual = roots * targets
    solution, direction, error = np.zeros_like(residual), residual.copy(), np.square(residual).sum(axis=0)
    goal = 1e-5 * error
    for _ in range(200):
        if (error <= goal).all():
            break
        image = apply(direction)
        step = error / np.maximum((direction * image).sum(axis=0), 1e-20)
        solution += step * direction
        residual -= step * image
        error, previous = np.square(residual).sum(axis=0), error
        direction = residual + error / np.maximum(previous, 1e-20) * direction
    return roots * solution


def fit_head(
    features: Features,
    prior: np.ndarray,
    posts: Examples,
    n_classes: int,
    settings: tuple[Sequence[float], Sequence[float]],
    context: Context,
) -> tuple[Head, np.ndarray]:
    """The head with the best of the (penalties, prior weights) on inner folds, and its out-of-fold outputs."""
    penalties, prior_weights = settings
    targets = posts.targets(n_classes)[:, 1 if n_classes == 2 else 0 :]
    folds = inner_folds(posts, context.seed, FOLDS)
    weights = np.bincount(posts.labels)[posts.labels] ** -BALANCE
    weights = np.repeat((weights / weights.mean())[:, None], len(folds) + 1, axis=1).astype(np.float32)
    for number, (_, held) in enumerate(folds):
        weights[held, number] = 0  # the last column keeps every post: it is the final model
    # Folds share the overall mean: their own would rank a fold's posts by what the other folds hold.
    bias = np.average(targets, axis=0, weights=weights[:, -1])
    shape = (len(posts), len(penalties), len(folds) + 1, targets.shape[1])
    parts = (weights[:, None, :, None], (targets - bias)[:, None, None], np.array(penalties, np.float32)[:, None, None])
    duals = solve(features, *(np.broadcast_to(part, shape).reshape(len(posts), -1) for part in parts))
    dense, wide = (
        (matrix.T @ duals).reshape(matrix.shape[1], *shape[1:]) for matrix in (features.dense, features.sparse)
    )
    # One output has no natural scale against its prior, so the prior's own slope on the labels sets the unit.
    centred = prior - prior.mean(axis=0)
    unit = float((centred * targets).sum() / max(np.square(centred).sum(), 1e-12)) if n_classes == 2 else 1.0
    parts_held = [features.take(held) for _, held in folds]

    def head(penalty: int, fold: int, weight: float) -> Head:
        own = (np.ascontiguousarray(matrix[:, penalty, fold]) for matrix in (dense, wide))
        return Head(next(own), next(own), bias - weight * unit * prior.mean(axis=0), weight * unit, penalties[penalty])

    def out_of_fold(penalty: int, weight: float) -> np.ndarray:
        outputs = np.empty_like(targets)
        for number, (_, held) in enumerate(folds):
            outputs[held] = head(penalty, number, weight).outputs(parts_held[number], prior[held])
        return outputs

    candidates = {setting: out_of_fold(*setting) for setting in product(range(len(penalties)), prior_weights)}
    best = max(candidates, key=lambda setting: selection_score(class_scores(candidates[setting]), posts.labels))
    return head(best[0], -1, best[1]), candidates[best]
