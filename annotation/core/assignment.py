"""Who judges the nth post of a batch. It depends on n alone, so slots can be made a few at a time."""

import random
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb, floor

MAX_LISTED_GROUPS = 5000


def one_of_share(index: int, share: float) -> tuple[bool, int]:
    """Whether this index is among an evenly spread `share` of all, and how many before it were."""
    before = floor(index * share + 1e-9)
    return floor((index + 1) * share + 1e-9) > before, before


@dataclass(frozen=True)
class Plan:
    overlap: int
    overlap_share: float = 1.0
    team: tuple[int, ...] = ()
    self_share: float = 0.0
    seed: int = 0

    def judges(self, position: int) -> list[int | None]:
        """An entry for each wanted judgement: a member of the team, or None for anyone."""
        overlapped, earlier = one_of_share(position, self.overlap_share)
        wanted = self.overlap if overlapped else 1
        if len(self.team) < wanted:
            return [None] * wanted
        if not overlapped:
            return [self.team[(position - earlier) % len(self.team)]]
        repeated, repeats = one_of_share(earlier, self.self_share if wanted > 1 else 0)
        if repeated:
            first = repeats % len(self.team)
            return [self.team[(first + step) % len(self.team)] for step in (0, *range(wanted - 1))]
        return list(self.group(earlier - repeats))

    def group(self, turn: int) -> tuple[int, ...]:
        if self.groups:
            return self.groups[turn % len(self.groups)]
        return tuple(random.Random(f"{self.seed} {turn}").sample(self.team, self.overlap))

    @cached_property
    def groups(self) -> list[tuple[int, ...]]:
        """Going round all possible groups evens out the overlap between pairs."""
        if comb(len(self.team), self.overlap) > MAX_LISTED_GROUPS:
            return []
        groups = list(combinations(self.team, self.overlap))
        random.Random(self.seed).shuffle(groups)
        return groups
