"""Whether a run agrees with the annotators as well as they agree with each other."""

from dataclasses import dataclass

import numpy as np

from annotation.core.agreement import Agreement
from annotation.core.bootstrap import Bootstrap, Figure, Ints
from annotation.core.ratings import Ratings


@dataclass(frozen=True)
class AsPeer:
    among_people: Figure
    with_run: Figure
    gap: Figure  # the run's alpha less the people's


def as_peer(ratings: Ratings, predicted: Ints, bootstrap: Bootstrap) -> AsPeer:
    """Both alphas, on the posts that two people or more rated and the run answered.

    `predicted` has an index into the scale for each post, or a negative number. The run is set against each person's
    own answer, as people are against each other: the majority is a steadier target, and would flatter it.
    """
    raters = np.bincount(ratings.post, minlength=len(predicted))
    people = ratings[(raters[ratings.post] > 1) & (predicted[ratings.post] >= 0)]
    values = np.concatenate([people.value, predicted[people.post]])
    pairs = Ratings(np.tile(people.post, 2), np.tile(people.rater, 2), values, people.scale)
    among, against = Agreement(people, bootstrap), Agreement(pairs, bootstrap, within_rater=True)
    if not len(people):
        return AsPeer(among.alpha, among.alpha, among.alpha)
    return AsPeer(among.alpha, against.alpha, among.figure(against.alpha_estimates - among.alpha_estimates))
