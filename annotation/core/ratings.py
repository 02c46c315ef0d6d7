"""One field's ratings as arrays, and the scale that says how far apart two answers are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.core.bootstrap import Floats, Ints
from annotation.core.errors import UserError

LEVELS = ("nominal", "ordinal", "interval", "ratio")
SET_LEVEL = "masi"


@dataclass(frozen=True)
class Scale:
    """The answers that can occur, in their order: option codes, or for `SET_LEVEL` sets of them."""

    level: str
    values: tuple[Any, ...]

    def __post_init__(self) -> None:
        if self.level not in (*LEVELS, SET_LEVEL):
            raise UserError(f"“{self.level}” is no level of measurement. Choose one of {', '.join(LEVELS)}.")
        if self.level == "ratio" and any(value < 0 for value in self.values):
            raise UserError("The ratio level needs option codes of 0 or more.")

    def among(self, codes: Iterable[int]) -> NDArray[np.bool_]:
        """For each value: is it, or does it hold, one of these options?"""
        wanted = set(codes)
        answers = self.values if self.level == SET_LEVEL else zip(self.values)
        return np.array([not wanted.isdisjoint(answer) for answer in answers], dtype=bool)

    @cached_property
    def distances(self) -> Floats:
        """(values, values). Not for the ordinal level, whose distances depend on how often each answer is given."""
        if self.level == "nominal":
            return 1 - np.eye(len(self.values))
        if self.level == SET_LEVEL:
            return _masi_distances(self.values)
        codes = np.array(self.values, dtype=float)
        gaps, sums = codes[:, None] - codes, codes[:, None] + codes
        if self.level == "ratio":
            gaps = np.divide(gaps, sums, out=np.zeros_like(gaps), where=sums > 0)
        return gaps**2


BINARY = Scale("nominal", (0, 1))


def _masi_distances(sets: Sequence[Iterable[int]]) -> Floats:
    """Passonneau's MASI: Jaccard's overlap, times 2/3 for a subset and 1/3 for sets that only intersect."""
    codes = sorted({code for chosen in sets for code in chosen})
    holds = np.array([[code in chosen for code in codes] for chosen in sets], dtype=float).reshape(
        len(sets), len(codes)
    )
    shared, size = holds @ holds.T, holds.sum(axis=1)
    union = size[:, None] + size - shared
    nesting = np.where(shared == np.minimum(size[:, None], size), 2 / 3, 1 / 3)
    return np.where(shared == union, 0, 1 - nesting * shared / np.maximum(union, 1))


@dataclass(frozen=True)
class Ratings:
    """A row a rating, none for a missing one. `post` and `rater` count from 0; `value` indexes `scale.values`."""

    post: Ints
    rater: Ints
    value: Ints
    scale: Scale

    def __len__(self) -> int:
        return len(self.post)

    def __getitem__(self, rows: NDArray[Any]) -> "Ratings":
        return Ratings(self.post[rows], self.rater[rows], self.value[rows], self.scale)

    def choosing(self, codes: Iterable[int]) -> "Ratings":
        """The same ratings as a yes or no: was one of these options chosen?"""
        return replace(self, value=self.scale.among(codes).astype(np.int64)[self.value], scale=BINARY)


def pairs_within(groups: Ints) -> tuple[Ints, Ints]:
    """The indices of every two rows of one group, each pair once and the earlier row first."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    later = np.searchsorted(ordered, ordered, side="right") - np.arange(len(groups)) - 1
    first = np.repeat(np.arange(len(groups)), later)
    step = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later) + 1
    return order[first], order[first + step]
