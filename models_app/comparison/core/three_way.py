"""Human label × run A × run B, over class indices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotation.core.bootstrap import Bootstrap, Figure, Floats, Ints
from models_app.ml import metrics, paired

# With more than two classes, the pairs of answers are too many to read, so they are grouped by who is right.
BOTH_RIGHT, ONLY_A, ONLY_B, WRONG_ALIKE, WRONG_APART = range(5)


@dataclass(frozen=True)
class ThreeWay:
    truth: Ints
    a: Ints
    b: Ints
    threads: Ints
    classes: int

    @property
    def n(self) -> int:
        return len(self.truth)

    @property
    def matrix(self) -> Ints:
        """Rows are human labels. Columns are the pairs (A, B), with A changing fastest: 00, 10, 01, 11."""
        return self._counts(self.a + self.classes * self.b, self.classes**2)

    @cached_property
    def columns(self) -> Ints:
        """Each post's column in `cells`."""
        if self.classes == 2:
            return self.a + 2 * self.b
        a_right, b_right = self.a == self.truth, self.b == self.truth
        cases = [a_right & b_right, a_right, b_right, self.a == self.b]
        return np.select(cases, [BOTH_RIGHT, ONLY_A, ONLY_B, WRONG_ALIKE], WRONG_APART)

    @property
    def cells(self) -> Ints:
        """The matrix as people read it: all of it for two classes, else by who is right."""
        return self._counts(self.columns, 4 if self.classes == 2 else 5)

    def verdict(self, row: int, column: int) -> int:
        """Who is right in a cell."""
        if self.classes > 2:
            return column
        a_right, b_right = column % 2 == row, column // 2 == row
        return BOTH_RIGHT if a_right and b_right else ONLY_A if a_right else ONLY_B if b_right else WRONG_ALIKE

    @cached_property
    def figures(self) -> list[dict[str, Figure]]:
        """A's and B's, by metric."""
        return [metrics.figures_of_sums(sums[0], sums[1:], self._bootstrap) for sums in self._sums]

    @property
    def headline(self) -> str:
        return metrics.headline(self.classes)

    @cached_property
    def difference(self) -> Figure:
        """A's F1 less B's, or macro-F1 with more than two classes, on the same resamples."""
        metric = metrics.METRICS[self.headline]
        gaps = metric.of_sums(self._sums[0]) - metric.of_sums(self._sums[1])
        gap = self._bootstrap.figure(gaps[0], gaps[1:], metric.undefined if self.n else metrics.NO_POSTS)
        return paired.if_enough_differ(gap, self.a, self.b)

    @property
    def only_right(self) -> tuple[int, int]:
        """The posts that only A gets right, and those that only B does: all that McNemar's test looks at."""
        apart = self.a != self.b
        return int((apart & (self.a == self.truth)).sum()), int((apart & (self.b == self.truth)).sum())

    @cached_property
    def mcnemar_p(self) -> float | None:
        return paired.mcnemar_p(self.truth, self.a, self.b) if self.n else None

    def tie_ranges(self, tied_a: Ints, tied_b: Ints) -> list[tuple[float, float] | None]:
        pairs = ((self.a, tied_a), (self.b, tied_b))
        return [metrics.tie_range(self.headline, self.truth, run, tied, self.classes) for run, tied in pairs]

    @cached_property
    def _sums(self) -> list[Floats]:
        """Each run's `metrics.tallies`, summed over the posts and then over each resample.

        Posts with the same label and answer tally alike, so counting those is several times quicker.
        """
        sums = []
        for run in (self.a, self.b):
            kinds, kind, posts = np.unique(self.truth * self.classes + run, return_inverse=True, return_counts=True)
            resampled = self._bootstrap.tally(np.arange(self.n), kind, np.ones(self.n), len(kinds))
            tallies = metrics.tallies(*np.divmod(kinds, self.classes), self.classes)
            sums.append(np.tensordot(np.vstack([posts, resampled]), tallies, axes=1))
        return sums

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.threads)

    def _counts(self, columns: Ints, width: int) -> Ints:
        return np.bincount(self.truth * width + columns, minlength=self.classes * width).reshape(self.classes, width)
