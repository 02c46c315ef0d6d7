"""How good predictions are, in NumPy alone so that pages can use it.

`truth` and `predicted` hold class indices from 0 to `classes - 1`; of two classes, 1 is the positive one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from annotation.core.bootstrap import Bootstrap, Figure, Floats, Ints, ratio

NO_POSTS = "There are no labelled posts to judge on."
NO_POSITIVES = "None of the posts belongs to this class."
NEVER_PREDICTED = "The run never predicts this class."
ONE_CLASS = "All the posts belong to one class."
# With fewer judged posts than this, a class's own figures are mostly noise.
FEW_POSTS = 10
NOT_BINARY = "The field has more than two classes: see macro-F1."


def tallies(truth: ArrayLike, predicted: ArrayLike, classes: int) -> Floats:
    """(posts, 3, classes): whether each post is a hit, a member and a prediction of each class.

    Every metric here is a function of their sums, and so can be resampled by adding up threads.
    """
    one_hot = np.eye(classes)
    members, guesses = one_hot[np.asarray(truth, dtype=int)], one_hot[np.asarray(predicted, dtype=int)]
    return np.stack([members * guesses, members, guesses], axis=1)


def class_precision(sums: Floats) -> Floats:
    return ratio(sums[..., 0, :], sums[..., 2, :])


def class_recall(sums: Floats) -> Floats:
    return ratio(sums[..., 0, :], sums[..., 1, :])


def class_f1(sums: Floats) -> Floats:
    members = sums[..., 1, :]
    return ratio(2 * sums[..., 0, :], np.where(members > 0, members + sums[..., 2, :], 0))


def _macro(per_class: Callable[[Floats], Floats], sums: Floats) -> Floats:
    """The mean over the classes that occur or are predicted, where one without a value counts as 0."""
    occurring = (sums[..., 1, :] > 0).sum(axis=-1)
    counted = (sums[..., 1, :] + sums[..., 2, :] > 0).sum(axis=-1)
    return ratio(np.nansum(per_class(sums), axis=-1), np.where(occurring > 1, counted, 0))


def _weighted(per_class: Callable[[Floats], Floats], sums: Floats) -> Floats:
    members = sums[..., 1, :]
    return ratio(np.nansum(per_class(sums) * members, axis=-1), members.sum(axis=-1))


@dataclass(frozen=True)
class Metric:
    title: str
    of_sums: Callable[[Floats], Floats]
    undefined: str
    binary_only: bool = False
    # For a macro average: the figure of each class that it is the mean of.
    mean_of: Callable[[Floats], Floats] | None = None


def _macro_metric(title: str, per_class: Callable[[Floats], Floats]) -> Metric:
    return Metric(title, lambda sums: _macro(per_class, sums), ONE_CLASS, mean_of=per_class)


METRICS = {
    "f1": Metric("F1", lambda s: class_f1(s)[..., 1], NO_POSITIVES, binary_only=True),
    "precision": Metric("Precision", lambda s: class_precision(s)[..., 1], NEVER_PREDICTED, binary_only=True),
    "recall": Metric("Recall", lambda s: class_recall(s)[..., 1], NO_POSITIVES, binary_only=True),
    "macro_f1": _macro_metric("Macro-F1", class_f1),
    "macro_precision": _macro_metric("Macro precision", class_precision),
    "macro_recall": _macro_metric("Macro recall", class_recall),
    "weighted_f1": Metric("Weighted F1", lambda s: _weighted(class_f1, s), NO_POSTS),
    "weighted_precision": Metric("Weighted precision", lambda s: _weighted(class_precision, s), NO_POSTS),
    "accuracy": Metric("Accuracy", lambda s: _weighted(class_recall, s), NO_POSTS),
}


def outside_commonest(labels: Ints) -> int:
    """How many posts are not of the commonest class. They decide how much a set of labels can show."""
    return len(labels) - int(np.bincount(labels, minlength=1).max())


def headline(classes: int) -> str:
    """The metric that ranks runs."""
    return "f1" if classes == 2 else "macro_f1"


def figures(truth: ArrayLike, predicted: ArrayLike, classes: int, bootstrap: Bootstrap) -> dict[str, Figure]:
    """Every metric of `METRICS` with its interval."""
    counts = tallies(truth, predicted, classes)
    return figures_of_sums(counts.sum(axis=0), bootstrap.totals(counts), bootstrap)


def figures_of_sums(sums: Floats, resampled: Floats, bootstrap: Bootstrap) -> dict[str, Figure]:
    """From `tallies` summed over the posts, and over each resample."""
    if not bootstrap.n:
        return dict.fromkeys(METRICS, Figure.undefined(NO_POSTS))
    return {
        name: Figure.undefined(NOT_BINARY, bootstrap.n)
        if metric.binary_only and sums.shape[-1] > 2
        else _figure(metric, sums, resampled, bootstrap)
        for name, metric in METRICS.items()
    }


def _figure(metric: Metric, sums: Floats, resampled: Floats, bootstrap: Bootstrap) -> Figure:
    """A rare class that had no hit, or no mistake, has none in any resample, yet it weighs fully in a macro average.

    So that interval also spans the resamples in which each rare class gets Jeffreys's prior: on average half a hit,
    half a miss and half a false alarm.
    """
    value = float(metric.of_sums(sums))
    plain = bootstrap.figure(value, metric.of_sums(resampled), metric.undefined)
    if metric.mean_of is None or plain.ci is None:
        return plain
    hits, members, guesses = sums
    valued = np.isfinite(metric.mean_of(sums))
    if members[~valued].any():
        return replace(plain, ci=None, reason="No interval: the run never predicts one of the classes.")
    rare = valued & (np.min([hits, members - hits, guesses - hits], axis=0) < FEW_POSTS)
    prior = np.random.default_rng(0).gamma(0.5, size=resampled.shape) * rare
    prior[:, 1:] += prior[:, :1]
    low, high = bootstrap.figure(value, metric.of_sums(resampled + prior), metric.undefined).ci or plain.ci
    return replace(plain, ci=(min(low, plain.ci[0]), max(high, plain.ci[1])))


def class_figures(
    truth: ArrayLike, predicted: ArrayLike, classes: int, bootstrap: Bootstrap
) -> list[dict[str, Figure]]:
    """Precision, recall and F1 of each class against the rest."""
    counts = tallies(truth, predicted, classes)
    sums, resampled = counts.sum(axis=0), bootstrap.totals(counts)
    kinds = [
        ("precision", class_precision, NEVER_PREDICTED),
        ("recall", class_recall, NO_POSITIVES),
        ("f1", class_f1, NO_POSITIVES),
    ]
    return [
        {name: bootstrap.figure(of(sums)[index], of(resampled)[:, index], reason) for name, of, reason in kinds}
        for index in range(classes)
    ]


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int) -> Ints:
    """Rows are the true classes, columns the predicted ones."""
    cells = np.asarray(truth, dtype=int) * classes + np.asarray(predicted, dtype=int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def decide(scores: ArrayLike, threshold: float | None = None) -> Ints:
    """Class indices from (posts, classes) scores: by the threshold for two classes, else the highest score."""
    array = np.asarray(scores)
    if array.shape[1] == 2:
        return (array[:, 1] >= (0.5 if threshold is None else threshold)).astype(np.int64)
    return array.argmax(axis=1)


def tie_range(
    metric: str, truth: ArrayLike, predicted: ArrayLike, predicted_ties: ArrayLike, classes: int
) -> tuple[float, float] | None:
    """A metric if every open tie were settled against the run, and if every one were settled for it.

    With more than two classes, each tie in turn goes to the wrong class that costs the most.
    """
    of_sums, guesses = METRICS[metric].of_sums, np.asarray(predicted_ties, dtype=int)
    settled = tallies(truth, predicted, classes).sum(axis=0)
    best = settled + tallies(guesses, guesses, classes).sum(axis=0)
    if classes == 2:
        worst = settled + tallies(1 - guesses, guesses, classes).sum(axis=0)
    else:
        worst = settled
        for guess in guesses:
            wrong = np.delete(np.arange(classes), guess)
            outcomes = worst + tallies(wrong, np.full(classes - 1, guess), classes)
            worst = outcomes[np.argmin(of_sums(outcomes))]
    low, high = float(of_sums(worst)), float(of_sums(best))
    return (low, high) if np.isfinite(low + high) else None
