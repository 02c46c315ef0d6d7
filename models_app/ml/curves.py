"""What scores say beyond the predicted class: ranking, thresholds and calibration. NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from annotation.core.bootstrap import Bootstrap, Figure, Floats, Ints
from models_app.ml.metrics import FEW_POSTS, NO_POSTS, ONE_CLASS

TIE_CUTS = 33
BINS = 10
RARE_CLASS = f"No interval: a class has under {FEW_POSTS} posts, with which average precision comes out too high."


class Ranking:
    """Posts in falling order of score. Equal scores make one step, so their order cannot matter."""

    def __init__(self, positive: ArrayLike, scores: ArrayLike) -> None:
        values = np.asarray(scores, dtype=float)
        self.order = np.argsort(-values, kind="stable")
        self.positive = np.asarray(positive, dtype=bool)[self.order]
        self.ends = np.flatnonzero(np.diff(values[self.order], append=-np.inf))
        self.thresholds = values[self.order][self.ends]
        self.hits = np.cumsum(self.positive)[self.ends]

    def average_precision(self, weights: Floats) -> Floats:
        """Under each row of (resamples, posts) weights; NaN where no positive has any weight."""
        if not self.positive.any():
            return np.full(len(weights), np.nan)
        # Only the steps that gain a positive add to the area.
        gaining = np.diff(self.hits, prepend=0) > 0
        flagged = np.cumsum(weights[:, self.order], axis=1)[:, self.ends[gaining]]
        hits = np.cumsum(weights[:, self.order[self.positive]], axis=1)[:, self.hits[gaining] - 1]
        area = (np.diff(hits, axis=1, prepend=0) * hits / np.maximum(flagged, 1e-12)).sum(axis=1)
        return np.divide(area, hits[:, -1], out=np.full(len(weights), np.nan), where=hits[:, -1] > 0)


def average_precision(positive: ArrayLike, scores: ArrayLike) -> float:
    """The area under the precision-recall steps; NaN without a positive."""
    return float(Ranking(positive, scores).average_precision(np.ones((1, np.size(scores))))[0])


def area_under_weights(labels: Ints, scores: Floats) -> Callable[[Floats], Floats]:
    """Average precision of (posts, classes) scores: of the positive class, or the mean over the classes that occur."""
    classes = [1] if scores.shape[1] == 2 else np.unique(labels).tolist()
    rankings = [Ranking(labels == index, scores[:, index]) for index in classes]

    def mean(weights: Floats) -> Floats:
        areas = np.ma.masked_invalid([ranking.average_precision(weights) for ranking in rankings])
        return np.ma.filled(areas.mean(axis=0), np.nan)

    return mean


def average_precision_figure(truth: ArrayLike, scores: ArrayLike, bootstrap: Bootstrap) -> Figure:
    labels, table = np.asarray(truth), np.asarray(scores)
    if len(np.unique(labels)) < 2:
        return Figure.undefined(ONE_CLASS if len(labels) else NO_POSTS, len(labels))
    area = area_under_weights(labels, table)
    value = float(area(np.ones((1, len(labels))))[0])
    if np.unique(labels, return_counts=True)[1].min() < FEW_POSTS:
        return Figure(value, len(labels), None, RARE_CLASS)
    return bootstrap.figure(value, np.concatenate([area(block) for block in bootstrap.row_weights()]), ONE_CLASS)


def average_precision_tie_range(
    positive: ArrayLike, scores: ArrayLike, tie_scores: ArrayLike
) -> tuple[float, float] | None:
    """The lowest and highest area when the open ties on one side of some score all turn out positive."""
    ties = np.sort(np.asarray(tie_scores, dtype=float))
    everything, place = np.concatenate([np.asarray(scores), ties]), np.arange(len(ties))
    cuts = np.unique(np.linspace(0, len(ties), TIE_CUTS).round())
    outcomes = [side for cut in cuts for side in (place >= cut, place < cut)]
    areas = np.array([average_precision(np.concatenate([np.asarray(positive), side]), everything) for side in outcomes])
    return (float(np.nanmin(areas)), float(np.nanmax(areas))) if np.isfinite(areas).any() else None


@dataclass(frozen=True)
class Curve:
    """Precision and recall when posts that score `thresholds[i]` or more are flagged. Thresholds fall."""

    thresholds: Floats
    precision: Floats
    recall: Floats

    def thinned(self, points: int = 300) -> "Curve":
        keep = np.unique(np.linspace(0, len(self.thresholds) - 1, points).round().astype(int))
        return Curve(self.thresholds[keep], self.precision[keep], self.recall[keep])


def precision_recall(positive: ArrayLike, scores: ArrayLike) -> Curve:
    """Needs at least one positive."""
    ranking = Ranking(positive, scores)
    return Curve(ranking.thresholds, ranking.hits / (ranking.ends + 1), ranking.hits / ranking.hits[-1])


def best_threshold(positive: ArrayLike, scores: ArrayLike) -> float | None:
    """The threshold of the highest F1, halfway to the next lower score. None unless both classes occur."""
    ranking = Ranking(positive, scores)
    if ranking.positive.all() or not ranking.positive.any():
        return None
    best = int(np.argmax(ranking.hits / (ranking.ends + 1 + ranking.hits[-1])))
    return float(ranking.thresholds[best : best + 2].mean())


@dataclass(frozen=True)
class Bin:
    """Posts of similar score: their mean score, and the share of them that is positive."""

    score: float
    share: Figure


@dataclass(frozen=True)
class Calibration:
    bins: list[Bin]
    error: float
    brier: Figure


def calibration(positive: ArrayLike, scores: ArrayLike, bootstrap: Bootstrap) -> Calibration:
    """Reliability in bins of equal width, the expected calibration error over them, and the Brier score."""
    outcomes, values = np.asarray(positive, dtype=float), np.asarray(scores, dtype=float)
    bin_of_post = np.clip((values * BINS).astype(int), 0, BINS - 1)
    found, gaps = [], 0.0
    for index in np.unique(bin_of_post):
        rows = bin_of_post == index
        totals = bootstrap.totals(np.column_stack([outcomes * rows, rows]))
        with np.errstate(invalid="ignore"):
            share = bootstrap.figure(outcomes[rows].mean(), totals[:, 0] / totals[:, 1], NO_POSTS, rows)
        found.append(Bin(float(values[rows].mean()), share))
        gaps += abs((outcomes[rows] - values[rows]).sum())
    errors = np.column_stack([(outcomes - values) ** 2, np.ones(len(values))])
    brier = bootstrap.estimate(errors, lambda sums: sums[..., 0] / sums[..., 1], NO_POSTS)
    return Calibration(found, float(gaps / max(1, len(values))), brier)
