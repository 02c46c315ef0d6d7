"""How single raters stand to the others."""

from collections.abc import Iterator, Sequence

import numpy as np

from annotation.core.agreement import NO_OVERLAP, Agreement
from annotation.core.bootstrap import Bootstrap, Figure
from annotation.core.ratings import Ratings, pairs_within


def pairwise(ratings: Ratings, bootstrap: Bootstrap, raters: Sequence[int]) -> Iterator[tuple[int, int, Agreement]]:
    """The agreement of every two of `raters` who share a post, the lower index first."""
    ratings = ratings[np.isin(ratings.rater, raters)]
    ratings = ratings[np.argsort(ratings.rater, kind="stable")]
    first, second = pairs_within(ratings.post)
    if not len(first):
        return
    pair = ratings.rater[first] * (max(raters) + 1) + ratings.rater[second]
    order = np.argsort(pair, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(pair[order])) + 1):
        both = ratings[np.concatenate([first[rows], second[rows]])]
        yield int(both.rater[0]), int(both.rater[-1]), Agreement(both, bootstrap)


def without(ratings: Ratings, bootstrap: Bootstrap, everyone: Agreement, rater: int) -> tuple[Figure, Figure]:
    """Alpha without one rater, and how far that is above everyone's alpha, on paired resamples."""
    rest = Agreement(ratings[ratings.rater != rater], bootstrap)
    return rest.alpha, rest.figure(rest.alpha_estimates - everyone.alpha_estimates)


def leans(ratings: Ratings, bootstrap: Bootstrap, raters: Sequence[int]) -> Iterator[Figure]:
    """For yes-or-no ratings: how much more often each rater says yes than the others do on the same posts."""
    others = np.bincount(ratings.post)[ratings.post] - 1
    others_yes = np.bincount(ratings.post, ratings.value)[ratings.post] - ratings.value
    for rater in raters:
        rows = np.flatnonzero((ratings.rater == rater) & (others > 0))
        gaps = ratings.value[rows] - others_yes[rows] / others[rows]
        yield bootstrap.mean(gaps, NO_OVERLAP, ratings.post[rows])
