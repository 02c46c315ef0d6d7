"""Dawid and Skene (1979): learn each rater's habits from the votes, and weigh the votes by them."""

from dataclasses import dataclass

import numpy as np

from annotation.core.bootstrap import Floats, Ints
from annotation.core.ratings import Ratings

# Every rater starts from a few imagined answers, most of them right. This keeps somebody with five ratings from
# looking infallible, and keeps the classes from swapping places.
PRIOR_RIGHT, PRIOR_WRONG = 2.0, 1.0
MAX_ROUNDS, TOLERANCE = 200, 1e-5


@dataclass(frozen=True)
class RaterModel:
    prevalence: Floats  # (values,)
    confusion: Floats  # (raters, true value, given value)

    def posterior(self, post: Ints, rater: Ints, value: Ints) -> Floats:
        """(posts, values): the probability of each true value, given the votes."""
        evidence = np.log(self.confusion)
        width = len(self.prevalence)
        scores = np.stack([np.bincount(post, evidence[rater, truth, value]) for truth in range(width)])
        scores = scores + np.log(self.prevalence)[:, None]
        odds = np.exp(scores - scores.max(axis=0))
        return (odds / odds.sum(axis=0)).T


def prior_counts(width: int) -> Floats:
    return np.where(np.eye(width), PRIOR_RIGHT, PRIOR_WRONG / max(1, width - 1))


def fit(ratings: Ratings, raters: int) -> RaterModel:
    """Expectation-maximisation from the vote shares. A post with one vote shows nothing about its rater."""
    ratings = ratings[np.bincount(ratings.post)[ratings.post] > 1]
    post = np.unique(ratings.post, return_inverse=True)[1]
    width = len(ratings.scale.values)
    votes = np.bincount(post * width + ratings.value, minlength=(post.max(initial=-1) + 1) * width).reshape(-1, width)
    belief = votes / votes.sum(axis=1, keepdims=True)
    for _ in range(MAX_ROUNDS):
        model = _most_likely(belief, post, ratings, raters)
        belief, before = model.posterior(post, ratings.rater, ratings.value), belief
        if np.abs(belief - before).max(initial=0) < TOLERANCE:
            break
    return model


def _most_likely(belief: Floats, post: Ints, ratings: Ratings, raters: int) -> RaterModel:
    width = belief.shape[1]
    cell = ratings.rater * width + ratings.value
    seen = [np.bincount(cell, truth[post], raters * width).reshape(raters, width) for truth in belief.T]
    counts = np.stack(seen, axis=1) + prior_counts(width)
    totals = belief.sum(axis=0) + 1
    return RaterModel(totals / totals.sum(), counts / counts.sum(axis=2, keepdims=True))
