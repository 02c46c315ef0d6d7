"""Dawid and Skene (1979): learn each rater's habits from the votes, and weigh the votes by them."""

from dataclasses import dataclass, replace

import numpy as np

from annotation.core.bootstrap import Floats, Ints
from annotation.core.ratings import Ratings

# Every rater starts from a few imagined answers, most of them right. This keeps somebody with five ratings from
# looking infallible, and keeps the classes from swapping places.
PRIOR_RIGHT, PRIOR_WRONG = 2.0, 1.0
MAX_ROUNDS, TOLERANCE = 200, 1e-5
# A value must be this many times as probable as the next, or a tie would be settled by a coin's toss.
MIN_ODDS = 2
UNDECIDED = -1


@dataclass(frozen=True)
class RaterModel:
    prevalence: Floats  # (values,)
    confusion: Floats  # (raters, true value, given value)

    def posterior(self, ratings: Ratings) -> Floats:
        """(posts, values): the probability of each true value, given the votes."""
        evidence = np.log(self.confusion).swapaxes(0, 1)
        scores = np.stack([np.bincount(ratings.post, given[ratings.rater, ratings.value]) for given in evidence])
        scores = scores + np.log(self.prevalence)[:, None]
        odds = np.exp(scores - scores.max(axis=0))
        return (odds / odds.sum(axis=0)).T


def fit(ratings: Ratings, raters: int) -> RaterModel:
    """Expectation-maximisation from the vote shares. A post with one vote shows nothing about its rater."""
    ratings, copies = _distinct_posts(ratings[np.bincount(ratings.post)[ratings.post] > 1], raters)
    width = len(ratings.scale.values)
    votes = np.bincount(ratings.post * width + ratings.value, minlength=len(copies) * width).reshape(-1, width)
    belief = votes / votes.sum(axis=1, keepdims=True)
    for _ in range(MAX_ROUNDS):
        model = _most_likely(belief * copies[:, None], ratings, raters)
        belief, before = model.posterior(ratings), belief
        if np.abs(belief - before).max(initial=0) < TOLERANCE:
            break
    return model


def confident_values(model: RaterModel, ratings: Ratings) -> Ints:
    """For each post, the index of its most probable value, or `UNDECIDED` where the votes are too even.

    Where the votes are unanimous they stand: the model only weighs people against each other.
    """
    posterior = model.posterior(ratings)
    ranked = np.sort(posterior, axis=1)
    best = np.where(
        ranked[:, -1] >= MIN_ODDS * ranked[:, :-1].max(axis=1, initial=0), posterior.argmax(axis=1), UNDECIDED
    )
    voted = np.zeros(posterior.shape, dtype=bool)
    voted[ratings.post, ratings.value] = True
    # Nor may a post get a label that nobody gave it.
    best[~voted[np.arange(len(best)), best]] = UNDECIDED
    return np.where(voted.sum(axis=1) == 1, voted.argmax(axis=1), best)


def _distinct_posts(ratings: Ratings, raters: int) -> tuple[Ratings, Ints]:
    """One post for each pattern of who voted what, and how many share it: few, however large the campaign."""
    tags = np.random.default_rng(0).integers(2**63, size=(raters, len(ratings.scale.values)), dtype=np.uint64)
    posts, post = np.unique(ratings.post, return_inverse=True)
    pattern = np.zeros(len(posts), dtype=np.uint64)
    np.add.at(pattern, post, tags[ratings.rater, ratings.value])
    _, example, kind, copies = np.unique(pattern, return_index=True, return_inverse=True, return_counts=True)
    return replace(ratings, post=kind[post])[example[kind[post]] == post], copies


def _most_likely(belief: Floats, ratings: Ratings, raters: int) -> RaterModel:
    width = belief.shape[1]
    cell = ratings.rater * width + ratings.value
    seen = [np.bincount(cell, truth[ratings.post], raters * width).reshape(raters, width) for truth in belief.T]
    counts = np.stack(seen, axis=1) + np.where(np.eye(width), PRIOR_RIGHT, PRIOR_WRONG / max(1, width - 1))
    totals = belief.sum(axis=0) + 1
    return RaterModel(totals / totals.sum(), counts / counts.sum(axis=2, keepdims=True))
