"""Finds the rows that speak of the same post, in a few bytes a row, so that no file needs to fit in memory."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]


@dataclass(frozen=True)
class Repeats:
    first: Indices  # for each entry, the first entry with its key
    occurrence: Indices  # 1 for that first entry, 2 for the next, and so on

    @classmethod
    def of(cls, hashes: Sequence[int]) -> "Repeats":
        """From 64-bit hashes. Among four million, two collide about once in two million files."""
        keys = np.asarray(hashes, dtype=np.int64)
        order = np.argsort(keys, kind="stable").astype(np.int32)
        places = np.arange(len(keys), dtype=np.int32)
        opens = np.ones(len(keys), dtype=bool)
        opens[1:] = np.diff(keys[order]) != 0
        start = np.maximum.accumulate(places * opens)
        first, occurrence = np.empty_like(order), np.empty_like(order)
        first[order], occurrence[order] = order[start], places - start + 1
        return cls(first, occurrence)


class Claims:
    """What rows say about keys. Two rows must not say different things about one key."""

    def __init__(self) -> None:
        self.rows, self.keys, self.values = array("I"), array("q"), array("q")

    def add(self, row: int, key: int, value: int) -> None:
        self.rows.append(row)
        self.keys.append(key)
        self.values.append(value)

    def first_conflict(self) -> tuple[int, int] | None:
        """The first two rows that contradict each other."""
        first, values = Repeats.of(self.keys).first, np.asarray(self.values)
        differing = np.flatnonzero(values != values[first])
        return (self.rows[first[differing[0]]], self.rows[differing[0]]) if len(differing) else None
