"""Krippendorff's alpha, raw agreement and Fleiss' kappa, with missing ratings and bootstrap intervals.

All three are functions of sums over units, so a thousand resamples cost one matrix product. An array of "estimates"
holds a statistic on the data itself first and on each resample after it, with NaN where it is undefined.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from annotation.core.bootstrap import Bootstrap, Figure, Floats, Ints, ratio
from annotation.core.ratings import Ratings, pairs_within

NO_OVERLAP = "No post has answers from two people."
NO_REPEATS = "Nobody has answered the same post twice."
NO_VARIATION = "All the answers are the same, so agreement cannot be told from chance."


class _Sums(NamedTuple):
    """Each has a row an estimate."""

    # By answer: the ratings, and the units with each split among its answers.
    ratings: Floats
    units: Floats
    # The units, each by its share of identical pairs.
    agreeing: Floats
    # By kind of clash.
    clashes: Floats


class Agreement:
    """Agreement among ratings of the same unit: a post, or with `within_rater` one person's repeats of a post.

    `bootstrap` has a row a post. Units with a single rating say nothing about agreement and are left out.
    """

    def __init__(self, ratings: Ratings, bootstrap: Bootstrap, within_rater: bool = False) -> None:
        self._scale, self._bootstrap = ratings.scale, bootstrap
        self._width = len(ratings.scale.values)
        self._no_units = NO_REPEATS if within_rater else NO_OVERLAP
        units_per_post = int(ratings.rater.max(initial=0)) + 1 if within_rater else 1
        unit = ratings.post * units_per_post + (ratings.rater if within_rater else 0)

        # A cell is one answer within one unit, with the number of ratings that gave it.
        cells, count = np.unique(unit * self._width + ratings.value, return_counts=True)
        unit, value = np.divmod(cells, self._width)
        unit_index = np.cumsum(np.diff(unit, prepend=-1) > 0) - 1
        size = np.bincount(unit_index, count)[unit_index]
        pairable = size > 1
        self._unit, self._value, self._count, self._size = (array[pairable] for array in (unit, value, count, size))
        self._post = self._unit // units_per_post
        self.posts: Ints = self._post[np.diff(self._post, prepend=-1) > 0]

    @property
    def alpha(self) -> Figure:
        return self.figure(self.alpha_estimates)

    @property
    def raw(self) -> Figure:
        """The share of pairs of ratings that are identical. Each unit counts once, however many rated it."""
        return self.figure(self._raw)

    @property
    def fleiss(self) -> Figure:
        """Nominal at every level. Where units differ in their number of ratings, each unit counts once."""
        chance = ratio((self._sums.units**2).sum(axis=1), self._sums.units.sum(axis=1) ** 2)
        return self.figure(1 - ratio(1 - self._raw, 1 - chance))

    def share(self, codes: int | list[int]) -> Figure:
        """How often one of these options is chosen on the compared units."""
        chosen = self._sums.units[:, np.flatnonzero(self._scale.among(np.atleast_1d(codes).tolist()))]
        return self.figure(ratio(chosen.sum(axis=1), self._sums.units.sum(axis=1)))

    def posts_with(self, low: int, high: int) -> Ints:
        """The posts where the answers with these indices meet."""
        if low == high:
            return self._post[(self._value == low) & (self._count > 1)]
        first, second, _ = self._clashes
        return self._post[first[(self._value[first] == low) & (self._value[second] == high)]]

    @property
    def disputed(self) -> Ints:
        """The posts with two different answers."""
        return np.unique(self._post[self._clashes[0]])

    @property
    def coincidences(self) -> Floats:
        """Krippendorff's (values, values) matrix: how often two answers meet in a unit."""
        low, high, weight = self._clashes
        matrix = np.bincount(self._value[low] * self._width + self._value[high], weight, self._width**2)
        matrix = matrix.reshape(self._width, self._width)
        same = np.bincount(self._value, self._count * (self._count - 1) / (self._size - 1), self._width)
        return matrix + matrix.T + np.diag(same)

    @cached_property
    def alpha_estimates(self) -> Floats:
        totals, clashes = self._sums.ratings, self._sums.clashes
        n = totals.sum(axis=1)
        if self._scale.level == "ordinal":
            # The distance is the squared gap between mid-ranks, which differ from resample to resample.
            ranks = totals.cumsum(axis=1) - totals / 2
            low, high = np.divmod(self._clash_kinds[0], self._width)
            observed = (clashes * (ranks[:, low] - ranks[:, high]) ** 2).sum(axis=1)
            expected = 2 * n * (totals * (ranks - n[:, None] / 2) ** 2).sum(axis=1)
        else:
            observed, expected = clashes.sum(axis=1), ((totals @ self._scale.distances) * totals).sum(axis=1)
        return 1 - ratio((n - 1) * observed, expected)

    def figure(self, estimates: Floats) -> Figure:
        reason = NO_VARIATION if len(self.posts) else self._no_units
        return self._bootstrap.figure(float(estimates[0]), estimates[1:], reason, self.posts)

    @cached_property
    def _clashes(self) -> tuple[Ints, Ints, Floats]:
        """Every two cells of one unit, and what they add to the coincidence matrix."""
        low, high = pairs_within(self._unit)
        return low, high, self._count[low] * self._count[high] / (self._size[low] - 1)

    @cached_property
    def _clash_kinds(self) -> tuple[Ints, Ints, Floats]:
        """The kinds of clash, each clash's kind, and its weight. Where distances are fixed, one weighted kind does."""
        low, high, weight = self._clashes
        if self._scale.level == "ordinal":
            kinds, kind = np.unique(self._value[low] * self._width + self._value[high], return_inverse=True)
            return kinds, kind, 2 * weight
        distance = self._scale.distances[self._value[low], self._value[high]]
        return np.zeros(1, dtype=np.int64), np.zeros_like(low), 2 * weight * distance

    @cached_property
    def _sums(self) -> _Sums:
        """All in one table, because the time goes into passing over the resamples."""
        kinds, kind, weight = self._clash_kinds
        share, width = self._count / self._size, self._width
        posts = np.concatenate([self._post, self._post, self._post, self._post[self._clashes[0]]])
        columns = np.concatenate(
            [self._value, self._value + width, np.full_like(self._value, 2 * width), kind + 2 * width + 1]
        )
        values = np.concatenate([self._count, share, share * (self._count - 1) / (self._size - 1), weight])
        total = 2 * width + 1 + len(kinds)
        table = np.vstack([np.bincount(columns, values, total), self._bootstrap.tally(posts, columns, values, total)])
        return _Sums(*np.hsplit(table, [width, 2 * width, 2 * width + 1]))

    @property
    def _raw(self) -> Floats:
        return ratio(self._sums.agreeing[:, 0], self._sums.units.sum(axis=1))
