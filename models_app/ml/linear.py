"""Linear classifiers whose C and calibration are chosen on posts that they did not train on."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from models_app.ml.calibration import ABSENT, Calibration
from models_app.ml.data import Context, Examples, TrainingData
from models_app.ml.folds import grouped_folds, linked_groups
from models_app.ml.metrics import outside_commonest
from models_app.ml.storage import storable

Matrix = Any  # a NumPy array or a SciPy sparse matrix, with a row for each post
GRIDS = {"short": (1.0, 10.0), "pelicon": (0.1, 0.5, 1.0, 5.0, 10.0, 20.0, 50.0, 100.0, 500.0)}
ENOUGH_VALIDATION = 20  # posts outside the commonest class; with fewer, inner folds are the steadier judge


@storable
@dataclass
class Linear:
    weights: np.ndarray  # (features, classes)
    bias: np.ndarray
    calibration: Calibration | None = None

    def scores(self, features: Matrix) -> np.ndarray:
        return np.asarray(features @ self.weights) + self.bias

    def predict_proba(self, features: Matrix) -> np.ndarray:
        return (self.calibration or Calibration(1.0, np.zeros(1)))(self.scores(features))


@dataclass(frozen=True)
class Learner:
    kind: str = "svm"  # or "logistic"
    balanced: bool = True
    seed: int = 0

    def fit(self, features: Matrix, labels: np.ndarray, n_classes: int, c: float) -> Linear:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        linear = Linear(np.zeros((features.shape[1], n_classes), np.float32), np.full(n_classes, ABSENT, np.float32))
        present = np.unique(labels)
        if len(present) == 1:
            linear.bias[present] = 0
            return linear
        common = {"C": c, "class_weight": "balanced" if self.balanced else None, "random_state": self.seed}
        if self.kind == "svm":
            model = LinearSVC(tol=1e-2, max_iter=200, **common)
        elif len(present) == 2 and sparse.issparse(features):
            model = LogisticRegression(solver="liblinear", dual=True, tol=1e-2, **common)
        else:
            model = LogisticRegression(solver="newton-cg", tol=1e-3, **common)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(features, labels)
        spread = np.array([[-0.5], [0.5]]) if len(present) == 2 else np.eye(len(present))
        linear.weights[:, present] = (spread @ model.coef_).T
        linear.bias[present] = spread @ model.intercept_
        return linear


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def inner_folds(examples: Examples, seed: int, count: int = 3) -> list[tuple[np.ndarray, np.ndarray]]:
    """(train, held-out) rows. Groups stay whole, unless there are too few of them to fill the folds."""
    groups = linked_groups(examples.groups)
    if groups.max() + 1 < count:
        groups = np.arange(len(examples))
    fold = grouped_folds(examples.labels, groups, min(count, len(examples)), seed)
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in np.unique(fold)]


def has_enough_validation(data: TrainingData) -> bool:
    return outside_commonest(data.validation.labels) >= ENOUGH_VALIDATION


def selection_score(scores: np.ndarray, labels: np.ndarray) -> float:
    """What settings are compared by: average precision for two classes, whose cut-off comes later; else macro-F1."""
    from sklearn.metrics import average_precision_score, f1_score

    if scores.shape[1] == 2 and labels.any():
        return float(average_precision_score(labels, scores[:, 1] - scores[:, 0]))
    return float(f1_score(labels, scores.argmax(axis=1), average="macro"))


def tune_linear(
    learner: Learner, grid: Sequence[float], features: Matrix, validation: Matrix, data: TrainingData, context: Context
) -> tuple[Linear, dict[float, float]]:
    """The calibrated model at the best C, and each C's held-out score."""
    labels, n_classes = data.train.labels, len(data.classes)
    folds = [] if has_enough_validation(data) else inner_folds(data.train, context.seed)
    truth = np.concatenate([data.validation.labels, *(labels[held] for _, held in folds)])
    results: dict[float, float] = {}
    for done, c in enumerate(grid):
        context.reporter.progress(done, len(grid), f"Fitting with C = {c:g}")
        model = learner.fit(features, labels, n_classes, c)
        inner = [learner.fit(features[rows], labels[rows], n_classes, c).scores(features[held]) for rows, held in folds]
        scores = np.concatenate([model.scores(validation), *inner])
        result = selection_score(scores, truth)
        if not results or result > max(results.values()):
            best, best_scores = model, scores
        results[c] = result
    best.calibration = Calibration.fit(best_scores, truth)
    return best, results
