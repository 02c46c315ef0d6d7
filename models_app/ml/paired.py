"""Whether two runs differ on the same posts. NumPy alone."""

from collections.abc import Sequence
from dataclasses import replace
from math import lgamma, log

import numpy as np
from numpy.typing import ArrayLike

from annotation.core.bootstrap import MAX_GROUPS, Bootstrap, Figure
from models_app.ml.metrics import FEW_POSTS, METRICS, NO_POSTS, tallies

SHUFFLES = 2000


def difference(
    metric: str, truth: ArrayLike, first: ArrayLike, second: ArrayLike, classes: int, bootstrap: Bootstrap
) -> Figure:
    """The first run's metric less the second's, with both judged on the same resamples."""
    if not bootstrap.n:
        return Figure.undefined(NO_POSTS)
    of_sums = METRICS[metric].of_sums
    both = np.stack([tallies(truth, first, classes), tallies(truth, second, classes)], axis=1)
    found = bootstrap.estimate(
        both, lambda sums: of_sums(sums[..., 0, :, :]) - of_sums(sums[..., 1, :, :]), METRICS[metric].undefined
    )
    return if_enough_differ(found, first, second)


def if_enough_differ(gap: Figure, first: ArrayLike, second: ArrayLike) -> Figure:
    """On a handful of differing posts, a resampled interval covers the truth as seldom as half the time."""
    apart = int(np.count_nonzero(np.not_equal(first, second)))
    reason = f"An interval needs {FEW_POSTS} posts on which the runs differ; there are {apart}."
    return replace(gap, ci=None, reason=reason) if gap.ci and apart < FEW_POSTS else gap


def randomisation_p(
    metric: str, truth: ArrayLike, first: ArrayLike, second: ArrayLike, classes: int, clusters: ArrayLike
) -> float | None:
    """Two-sided: how often swapping the runs' answers on random whole threads gives as large a difference."""
    of_sums = METRICS[metric].of_sums
    counts_first, counts_second = tallies(truth, first, classes), tallies(truth, second, classes)
    sums_first, sums_second = counts_first.sum(axis=0), counts_second.sum(axis=0)
    observed = abs(of_sums(sums_first) - of_sums(sums_second))
    if not np.isfinite(observed):
        return None
    differing = np.asarray(first) != np.asarray(second)
    if not differing.any():
        return 1.0
    groups = np.unique(np.asarray(clusters)[differing], return_inverse=True)[1] % MAX_GROUPS
    gains = np.zeros((groups.max() + 1, 3, classes))
    np.add.at(gains, groups, (counts_second - counts_first)[differing])
    swapped = np.random.default_rng(0).integers(2, size=(SHUFFLES, len(gains)), dtype=np.int8)
    moved = np.tensordot(swapped, gains, axes=1)
    shuffled = np.abs(of_sums(sums_first + moved) - of_sums(sums_second - moved))
    return float((1 + np.count_nonzero(~(shuffled < observed - 1e-12))) / (1 + SHUFFLES))


def mcnemar_p(truth: ArrayLike, first: ArrayLike, second: ArrayLike) -> float:
    """McNemar's exact two-sided test. It compares accuracy, not F1, and takes posts to be independent."""
    first_right, second_right = np.equal(first, truth), np.equal(second, truth)
    discordant = int(np.count_nonzero(first_right != second_right))
    only_first = int(np.count_nonzero(first_right & ~second_right))
    log_terms = [
        lgamma(discordant + 1) - lgamma(count + 1) - lgamma(discordant - count + 1) - discordant * log(2)
        for count in range(min(only_first, discordant - only_first) + 1)
    ]
    return min(1.0, 2 * float(np.exp(log_terms).sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for making several tests at once."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]
