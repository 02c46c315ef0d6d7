"""One field's agreement in depth: by option, by annotator, by pair, over time and by cause."""

from dataclasses import dataclass

import numpy as np

from annotation.agreement.loading import name_order
from annotation.agreement.post_sets import Count, PostSets
from annotation.core import raters
from annotation.core.agreement import Agreement
from annotation.core.bootstrap import Figure
from annotation.core.causes import find_causes
from annotation.core.judgements import Judgements, marked_codes
from annotation.core.periods import periods
from annotation.core.ratings import LEVELS, SET_LEVEL
from annotation.core.scheme import Field, Scheme

# A heat map of more people cannot be read. Those with the most shared posts are shown.
MAX_PAIRED = 20
MAX_PEOPLE = 100


@dataclass(frozen=True)
class Part:
    """Agreement on some of the ratings."""

    name: str
    alpha: Figure
    raw: Figure
    posts: Count


@dataclass(frozen=True)
class Slice(Part):
    prevalence: Figure


@dataclass(frozen=True)
class Pair(Part):
    other: str


@dataclass(frozen=True)
class Person:
    name: str
    shared: Count
    alpha_without: Figure
    change: Figure
    self_alpha: Figure
    repeated: Count


@dataclass(frozen=True)
class Coincidence:
    weight: float
    posts: Count


@dataclass(frozen=True)
class Cause:
    field: str
    differs: Count
    decides: Count
    share: Figure


class Depth:
    def __init__(
        self, judgements: Judgements, field: Field, level: str | None, names: list[str], sets: PostSets
    ) -> None:
        """`names` has each rater's name."""
        self._judgements, self._field, self._names, self._sets = judgements, field, names, sets
        self._bootstrap = judgements.bootstrap
        self._column = judgements.column(field, level)
        rows = judgements.first_round(self._column)
        rows &= np.bincount(judgements.post, rows)[judgements.post] > 1
        self._ratings, self._hours = self._column[rows], judgements.hour[rows]
        self._everyone = Agreement(self._ratings, self._bootstrap)
        self._repeats = judgements.repeats(self._column)
        activity = np.bincount(np.concatenate([self._ratings.rater, self._repeats.rater]))
        self._busiest: list[int] = [r for r in np.argsort(-activity, kind="stable").tolist() if activity[r]]

    @property
    def raters(self) -> int:
        return len(self._busiest)

    def levels(self) -> dict[str, Figure]:
        """Alpha at each level, where the levels can differ."""
        if self._column.scale.level == SET_LEVEL or len(self._field.codes) < 3:
            return {}
        columns = {level: self._judgements.column(self._field, level) for level in LEVELS}
        return {
            level: Agreement(self._judgements.between_people(column), self._bootstrap).alpha
            for level, column in columns.items()
        }

    def options(self) -> list[Slice]:
        """Each option against all the others. Its count is of the posts where somebody chose it."""
        found = []
        for code in self._field.codes:
            chosen = self._ratings.choosing([code])
            result = Agreement(chosen, self._bootstrap)
            posts = self._sets.add(chosen.post[chosen.value == 1], "option", code)
            found.append(Slice(self._field.name_of(code), result.alpha, result.raw, posts, result.share(1)))
        return found

    def people(self) -> list[Person]:
        found = []
        for rater in self._most_active(MAX_PEOPLE):
            alone = Agreement(self._repeats[self._repeats.rater == rater], self._bootstrap, within_rater=True)
            alpha, change = raters.without(self._ratings, self._bootstrap, self._everyone, rater)
            shared = self._sets.add(self._ratings.post[self._ratings.rater == rater], "shared", self._id(rater))
            repeated = self._sets.add(alone.posts, "repeats", self._id(rater))
            found.append(Person(self._names[rater], shared, alpha, change, alone.alpha, repeated))
        return found

    def pairs(self) -> list[Pair]:
        return [
            Pair(
                name=self._names[a],
                other=self._names[b],
                alpha=result.alpha,
                raw=result.raw,
                posts=self._sets.add(result.posts, "pair", self._id(a), self._id(b)),
            )
            for a, b, result in raters.pairwise(self._ratings, self._bootstrap, self._most_active(MAX_PAIRED))
        ]

    def coincidences(self) -> list[list[Coincidence]]:
        """In the order of the field's codes. Multiple choice has too many distinct answers for a matrix."""
        if self._column.scale.level == SET_LEVEL:
            return []
        codes, weights = self._field.codes, self._everyone.coincidences
        counts = {
            (low, high): self._sets.add(self._everyone.posts_with(low, high), "answers", codes[low], codes[high])
            for high in range(len(codes))
            for low in range(high + 1)
        }
        return [
            [Coincidence(float(weight), counts[min(row, at), max(row, at)]) for at, weight in enumerate(weights[row])]
            for row in range(len(codes))
        ]

    def drift(self) -> list[Slice]:
        """A post belongs to the period of its last judgement."""
        finished = np.zeros(len(self._judgements.post_ids), dtype=np.int64)
        np.maximum.at(finished, self._ratings.post, self._hours.astype(np.int64))
        found = []
        for name, rows in periods(finished[self._ratings.post].astype("datetime64[h]")):
            result = Agreement(self._ratings[rows], self._bootstrap)
            posts = self._sets.add(result.posts, "period", name)
            found.append(Slice(name, result.alpha, result.raw, posts, result.share(marked_codes(self._field))))
        return found

    def causes(self, scheme: Scheme) -> tuple[list[Cause], Count | None]:
        """For a derived field: its inputs, most decisive first, and the disputes that no single one decides."""
        rule = next((rule for rule in scheme.rules if rule.name == self._field.name), None)
        if not rule:
            return [], None
        causes = find_causes(scheme, rule, self._judgements)
        found = [
            Cause(
                field=scheme.field(name).label,
                differs=self._sets.add(causes.differs[name], "differs", name),
                decides=self._sets.add(posts, "decides", name),
                share=self._bootstrap.mean(np.isin(causes.disputed, posts), "No post is disputed.", causes.disputed),
            )
            for name, posts in causes.decides.items()
        ]
        undecided = np.setdiff1d(causes.disputed, np.concatenate(list(causes.decides.values())))
        return sorted(found, key=lambda cause: -cause.decides.n), self._sets.add(undecided, "several")

    def _most_active(self, limit: int) -> list[int]:
        return sorted(self._busiest[:limit], key=lambda rater: name_order(self._names[rater]))

    def _id(self, rater: int) -> int:
        return int(self._judgements.annotator_ids[rater])
