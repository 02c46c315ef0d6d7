"""Figures with 95% intervals, from resampling whole threads.

Posts of one thread resemble each other, so resampling single posts would give intervals that are too narrow.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from annotation.core.wording import counted

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

RESAMPLES = 1000
MIN_CLUSTERS = 8
# More clusters than this are dealt at random into this many groups. The groups are still independent, so the
# interval stays valid, and its cost no longer grows with the corpus.
MAX_GROUPS = 2000
MAX_UNDEFINED_SHARE = 0.1
BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Figure:
    """A statistic over `n` posts. `reason` says why the value, or only its interval, is missing."""

    value: float | None
    n: int
    ci: tuple[float, float] | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> "Figure":
        return cls(None, n, None, reason)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Figure":
        return cls(data["value"], data["n"], tuple(data["ci"]) if data["ci"] else None, data["reason"])

    def to_json(self) -> dict[str, Any]:
        return {"value": self.value, "n": self.n, "ci": list(self.ci) if self.ci else None, "reason": self.reason}

    def __format__(self, spec: str) -> str:
        """`0.74 (0.69 to 0.78)`; the spec applies to each number, as in `f"{figure:.1%}"`."""
        spec = spec or ".2f"
        if self.value is None:
            return "undefined"
        interval = f" ({self.ci[0]:{spec}} to {self.ci[1]:{spec}})" if self.ci else ""
        return f"{self.value:{spec}}{interval}"

    def __str__(self) -> str:
        return format(self)


class Bootstrap:
    """Seeded resamples of rows, drawn by cluster. Statistics that share one instance are paired.

    `clusters` has one key a row, integers or strings. A post with no thread needs a key of its own.
    """

    def __init__(self, clusters: ArrayLike, seed: int = 0, resamples: int = RESAMPLES) -> None:
        keys, cluster_of_row = np.unique(np.asarray(clusters), return_inverse=True)
        self._seed, self._resamples = seed, resamples
        self.n, self.clusters = len(cluster_of_row), len(keys)
        self._groups = min(self.clusters, MAX_GROUPS)
        self._group_of_row = np.random.default_rng([seed, 0]).permutation(self.clusters)[cluster_of_row] % MAX_GROUPS

    @property
    def _weights(self) -> Floats:
        return _drawn(self._groups, self._resamples, self._seed)

    def totals(self, values: ArrayLike) -> Floats:
        """The sum of `values` (rows, ...) in each resample: (resamples, ...)."""
        array = np.asarray(values)
        columns = array.reshape(self.n, int(np.prod(array.shape[1:])))
        by_group = np.zeros((self._groups, columns.shape[1]))
        for index, column in enumerate(columns.T):
            by_group[:, index] = np.bincount(self._group_of_row, column, self._groups)
        return (self._weights.T @ by_group).reshape(self._resamples, *array.shape[1:])

    def tally(self, rows: Ints, columns: Ints, values: ArrayLike, width: int) -> Floats:
        """`totals` of a sparse (rows, width) table, given as its cells: (resamples, width)."""
        cells = self._group_of_row[rows] * width + columns
        by_group = np.bincount(cells, np.asarray(values, dtype=float), self._groups * width)
        table = by_group.reshape(self._groups, width)
        # A pair of raters, or one day, often touches few of the groups.
        used = np.flatnonzero(table.any(axis=1))
        return self._weights[used].T @ table[used] if 3 * len(used) < self._groups else self._weights.T @ table

    def row_weights(self) -> Iterator[Floats]:
        """Blocks (some resamples, rows) of weights, for a statistic that is no function of sums."""
        step = max(1, BLOCK_CELLS // max(1, self.n))
        for start in range(0, self._resamples, step):
            yield np.ascontiguousarray(self._weights[:, start : start + step].T)[:, self._group_of_row]

    def estimate(self, values: ArrayLike, statistic: Callable[[Floats], Floats], undefined: str) -> Figure:
        """The figure of a statistic of column sums. It maps (..., columns) to (...), with NaN where it has no value."""
        array = np.asarray(values, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.figure(float(statistic(array.sum(axis=0))), statistic(self.totals(array)), undefined)

    def mean(self, values: ArrayLike, undefined: str, rows: Ints | None = None) -> Figure:
        """The mean of `values`, which belong to `rows` where those are not all."""
        array = np.asarray(values, dtype=float)
        if not len(array):
            return Figure.undefined(undefined)
        rows = np.arange(self.n) if rows is None else rows
        cells = np.concatenate([array, np.ones_like(array)])
        sums, counts = self.tally(np.tile(rows, 2), np.repeat([0, 1], len(rows)), cells, 2).T
        with np.errstate(invalid="ignore"):
            return self.figure(float(array.mean()), sums / counts, undefined, rows)

    def figure(self, value: float, draws: ArrayLike, undefined: str, rows: NDArray[Any] | None = None) -> Figure:
        """`value` with the interval of its resampled `draws`, or the reason `undefined` if it is NaN.

        `rows` (a mask or indices) picks the rows that the statistic uses, where those are not all.
        """
        groups = self._group_of_row if rows is None else self._group_of_row[rows]
        n = len(groups)
        if not np.isfinite(value):
            return Figure.undefined(undefined, n)
        clusters = int(np.count_nonzero(np.bincount(groups)))
        draws = np.asarray(draws, dtype=float)
        defined = draws[np.isfinite(draws)]
        if clusters < MIN_CLUSTERS:
            reason = (
                f"No interval: the posts come from only {counted(clusters, 'thread')}, and it takes {MIN_CLUSTERS}."
            )
        elif len(defined) < (1 - MAX_UNDEFINED_SHARE) * len(draws):
            reason = "No interval: the figure rests on so few threads that many resamples miss them all."
        elif np.ptp(defined) < 1e-12:
            reason = "No interval: every resample gives the same value, which says nothing about its precision."
        else:
            return Figure(float(value), n, percentile_interval(defined, clusters))
        return Figure(float(value), n, None, reason)


@lru_cache(maxsize=3)
def _drawn(groups: int, resamples: int, seed: int) -> Floats:
    """(groups, resamples): how often each resample draws each group. All large data sets share one such table."""
    weights = np.zeros((resamples, groups))
    random = np.random.default_rng([seed, 1])
    for row in weights:
        row[:] = np.bincount(random.integers(groups, size=groups), minlength=groups)
    shared = np.ascontiguousarray(weights.T)
    shared.flags.writeable = False
    return shared


def percentile_interval(draws: ArrayLike, clusters: int) -> tuple[float, float]:
    """The central 95% of `draws`, widened for few clusters as Student's t widens a normal interval."""
    normal, freedom = NormalDist(), clusters - 1
    z = normal.inv_cdf(0.975)
    # The Cornish-Fisher series for t's quantile is within 0.01 from seven degrees of freedom.
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    tail = normal.cdf(-t * (clusters / freedom) ** 0.5)
    low, high = np.quantile(np.asarray(draws, dtype=float), [tail, 1 - tail])
    return float(low), float(high)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 1e-12)
