"""Which unlabelled posts to ask about next. The queue and its simulation both call `select`.

A strategy is a function from a pool to positions in it, best first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.core.chunks import round_robin

NEAR_COPY = 0.9  # cosine similarity from which two posts are not served together
SHORTLIST = 4  # candidates considered for each post served
WARM = 3  # labels outside the commonest class from which a model chooses alone
NO_ANSWER = -1


@dataclass(frozen=True)
class Pool:
    """The candidates, and whatever is known about them."""

    size: int
    vectors: Callable[[np.ndarray], Any]  # positions -> rows of length 1, dense or sparse; called on shortlists only
    scores: np.ndarray | None = None  # (size, classes), deciding at the highest; None before there is a model
    class_counts: np.ndarray | None = None  # labels so far, per class
    llm_answers: np.ndarray | None = None  # (size,) a class, or NO_ANSWER
    seed_hits: np.ndarray | None = None  # (size,) how many seed words a post contains


Ranker = Callable[[Pool, int, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Strategy:
    title: str
    summary: str
    rank: Ranker


def select(strategy: str, pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most `count` positions in the pool, in serving order."""
    if strategy == "random" or not pool.size:
        return _random(pool, count, rng)
    wanted = count + count // 2 + 5  # some will be near-copies
    rankings = [] if pool.scores is None else [STRATEGIES[strategy].rank(pool, wanted, rng)]
    if pool.scores is None or (pool.class_counts is not None and is_cold(pool.class_counts)):
        rankings = [*_seeded(pool, wanted, rng), *rankings, _varied(pool, wanted, rng)]
    return _without_near_copies(pool, _take_turns(rankings, wanted))[:count]


def is_cold(class_counts: np.ndarray) -> bool:
    """A model that has seen one odd positive can chase its like for ever, so it shares the choice until it has more."""
    return bool(class_counts.sum() - class_counts.max() < WARM)


def centre_on_threshold(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Two-class scores, shifted in odds so that the threshold lies at one half: a model is least sure there."""
    threshold = float(np.clip(threshold, 1e-6, 1 - 1e-6))
    shifted = scores * np.array([threshold, 1 - threshold])
    return shifted / shifted.sum(axis=1, keepdims=True)


def _random(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(pool.size, min(count, pool.size), replace=False)


def _uncertainty(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    return _top(_doubt(pool), count, rng)


def _likely_positives(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    scores = _scores(pool)
    ordinary = 0 if scores.shape[1] == 2 or pool.class_counts is None else pool.class_counts.argmax()
    return _top(-scores[:, ordinary], count, rng)


def _diverse_uncertainty(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    doubt = _doubt(pool)
    shortlist = _top(doubt, SHORTLIST * count, rng)
    return _spread_out(pool, shortlist, doubt[shortlist], count)


def _llm_disagreement(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    """Posts where the model and the LLM differ, the sharpest conflict first; then the uncertain ones."""
    value = _doubt(pool)
    if pool.llm_answers is not None:
        scores = _scores(pool)
        differ = np.flatnonzero((pool.llm_answers != NO_ANSWER) & (pool.llm_answers != scores.argmax(axis=1)))
        value[differ] = 3 - scores[differ, pool.llm_answers[differ]]
    return _top(value, count, rng)


def _rare_classes(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    """The likeliest posts of each class that has fewer labels than the average class, taking turns from the rarest."""
    scores = _scores(pool)
    counts = scores.sum(axis=0) if pool.class_counts is None else pool.class_counts
    # The pool's ordinary class can have the fewest labels, but its surest posts teach nothing.
    ordinary = np.bincount(scores.argmax(axis=1)).argmax()
    rare = [c for c in np.argsort(counts) if c != ordinary and counts[c] <= counts.mean() and scores[:, c].any()]
    return _take_turns([_top(scores[:, c], count, rng) for c in rare] or [_uncertainty(pool, count, rng)], count)


def _mixed(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    """Two posts of a rare class for each uncertain one: while hate is rare, its examples teach the most."""
    rare = _rare_classes(pool, count, rng)
    rankings = [rare[::2], _diverse_uncertainty(pool, count // 2 + 1, rng), rare[1::2]]
    if pool.llm_answers is not None and (pool.llm_answers != NO_ANSWER).any():
        rankings.append(_llm_disagreement(pool, count, rng))
    return _take_turns(rankings, count)


def _seeded(pool: Pool, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    if pool.seed_hits is None or not pool.seed_hits.any():
        return []
    posts = _top(pool.seed_hits, min(2 * count, int(np.count_nonzero(pool.seed_hits))), rng)
    return [_spread_out(pool, posts, np.zeros(len(posts)), count)]


def _varied(pool: Pool, count: int, rng: np.random.Generator) -> np.ndarray:
    posts = _random(pool, SHORTLIST * count, rng)
    return _spread_out(pool, posts, np.zeros(len(posts)), count)


def _scores(pool: Pool) -> np.ndarray:
    assert pool.scores is not None
    return pool.scores


def _doubt(pool: Pool) -> np.ndarray:
    """One minus the margin between the two likeliest classes."""
    second, first = np.partition(_scores(pool), -2, axis=1)[:, -2:].T
    return 1 - (first - second)


def _top(values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Positions of the highest values. Ties fall at random, not in the order of the imported file."""
    shuffled = rng.permutation(len(values))
    if count < len(values):
        shuffled = shuffled[values[shuffled] >= np.partition(values, -count)[-count]]
    return shuffled[np.argsort(-values[shuffled], kind="stable")[:count]]


def _take_turns(rankings: list[np.ndarray], count: int) -> np.ndarray:
    merged = dict.fromkeys(round_robin(ranking.tolist() for ranking in rankings))
    return np.array(list(merged)[:count], dtype=np.intp)


def _similarities(pool: Pool, positions: np.ndarray) -> np.ndarray:
    vectors = pool.vectors(positions)
    products = vectors @ vectors.T
    return products if isinstance(products, np.ndarray) else products.toarray()


def _spread_out(pool: Pool, shortlist: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Maximal marginal relevance: each pick is worth its value less its likeness to the nearest earlier pick."""
    similarities = _similarities(pool, shortlist)
    nearest = np.zeros(len(shortlist))
    picks = []
    for _ in range(min(count, len(shortlist))):
        picks.append(pick := int(np.argmax(values - nearest)))
        nearest = np.maximum(nearest, similarities[pick])
        nearest[pick] = np.inf
    return shortlist[picks]


def _without_near_copies(pool: Pool, ranking: np.ndarray) -> np.ndarray:
    copies = np.triu(_similarities(pool, ranking) >= NEAR_COPY, k=1)
    return ranking[~copies.any(axis=0)]


STRATEGIES = {
    "mixed": Strategy(
        "Mixed", "Takes turns among rare classes, uncertain but diverse posts, and an LLM’s objections.", _mixed
    ),
    "uncertainty": Strategy("Uncertainty", "Posts closest to the model's threshold.", _uncertainty),
    "positives": Strategy(
        "Likely positives", "Posts that most look like hate, for when it is rare.", _likely_positives
    ),
    "diverse": Strategy("Uncertain and diverse", "Uncertain posts that are unlike each other.", _diverse_uncertainty),
    "disagreement": Strategy("Model against LLM", "Posts on which the model and an LLM differ.", _llm_disagreement),
    "rare": Strategy("Rare classes", "The likeliest posts of the classes with the fewest labels.", _rare_classes),
    "random": Strategy("Random", "No model chooses.", _random),
}
