"""Seeded sampling designs. Each returns its picks in a random order, so a half-finished batch is a sample too."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from annotation.core.errors import UserError

MAX_SEED = 2**31 - 1
T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)


def simple_random(items: Sequence[T], size: int, seed: int) -> list[T]:
    """All the items, if there are no more than `size`."""
    chosen = np.random.default_rng(seed).choice(len(items), min(size, len(items)), replace=False)
    return [items[index] for index in chosen.tolist()]


def thread_ends(posts: Sequence[T], first: int, last: int) -> list[T]:
    """The opening and closing posts of a thread, each once."""
    return [*posts[:first], *posts[max(first, len(posts) - last) :]]


def allocate(sizes: Mapping[Key, int], total: int, *, equal: bool) -> dict[Key, int]:
    """How many to draw from each stratum: at least one, so that every post has a chance, and never more than it has."""
    if total < len(sizes):
        raise UserError(f"There are {len(sizes):,} strata, so the sample needs at least as many posts.")
    available = np.array(list(sizes.values()))
    total = min(total, int(available.sum()))
    weights = np.ones(len(available)) if equal else available / available.sum()
    # The fair shares are the weights times a factor, held within those bounds. Bisect for the factor.
    low, high = 0.0, float(available.sum())
    for _ in range(80):
        factor = (low + high) / 2
        low, high = (factor, high) if np.clip(weights * factor, 1, available).sum() < total else (low, factor)
    fair = np.clip(weights * high, 1, available)
    counts = np.floor(fair).astype(int)
    counts[np.argsort(counts - fair, kind="stable")[: total - counts.sum()]] += 1
    return dict(zip(sizes, counts.tolist(), strict=True))


def stratified(strata: Mapping[Key, Sequence[T]], counts: Mapping[Key, int], seed: int) -> list[tuple[T, float]]:
    """A simple random sample from each stratum, with each pick's inclusion probability."""
    rng = np.random.default_rng(seed)
    picks = [
        (items[index], counts[key] / len(items))
        for key, items in strata.items()
        for index in rng.choice(len(items), counts[key], replace=False).tolist()
    ]
    return [picks[index] for index in rng.permutation(len(picks)).tolist()]


def enriched_counts(flagged: int, others: int, total: int, share: float) -> dict[bool, int]:
    """`share` of the sample is flagged posts. Where either kind runs out, the other makes up the number."""
    from_flagged = min(flagged, max(round(total * share), total - others))
    return {True: from_flagged, False: min(others, total - from_flagged)}


def grouped(pairs: Sequence[tuple[T, Key]]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for item, key in pairs:
        groups[key].append(item)
    return dict(groups)
