"""Many people's judgements of many posts, in the shape that the statistics need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.core.bootstrap import Bootstrap, Ints
from annotation.core.ratings import SET_LEVEL, Ratings, Scale
from annotation.core.scheme import Field

NO_ANSWER = -1


@dataclass
class Judgements:
    """`post`, `rater`, `round`, `form` and `hour` have a row a judgement; the first two index the ids below.

    Most people fill in the form alike, so `form` indexes `forms`: the distinct results of `Scheme.values`.
    """

    post: Ints
    rater: Ints
    round: Ints
    form: Ints
    hour: NDArray[np.datetime64]
    forms: Sequence[dict[str, Any]]
    post_ids: Ints
    annotator_ids: Ints
    # A key a post; posts of one thread share theirs.
    threads: Ints

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.threads)

    def column(self, field: Field, level: str | None = None) -> Ratings:
        """The field's value in every judgement, with `NO_ANSWER` where it was not asked."""
        answers = [form.get(field.name) for form in self.forms]
        if field.type == "multiple":
            answers = [answer if answer is None else tuple(answer) for answer in answers]
            scale = Scale(SET_LEVEL, tuple(sorted(set(answers) - {None})))
        else:
            scale = Scale(level or field.level, tuple(field.codes))
        index = {value: position for position, value in enumerate(scale.values)}
        value_of_form = np.array([index.get(answer, NO_ANSWER) for answer in answers], dtype=np.int64)
        return Ratings(self.post, self.rater, value_of_form[self.form], scale)

    def first_round(self, column: Ratings) -> NDArray[np.bool_]:
        """The rows that agreement between people uses."""
        return (column.value != NO_ANSWER) & (self.round == 1)

    def between_people(self, column: Ratings) -> Ratings:
        return column[self.first_round(column)]

    def repeats(self, column: Ratings) -> Ratings:
        """The answers, in every round, on the posts that somebody judged again."""
        return column[(column.value != NO_ANSWER) & self._on_repeated_post]

    @cached_property
    def _on_repeated_post(self) -> NDArray[np.bool_]:
        return np.isin(self.post, self.post[self.round > 1])


def marked_codes(field: Field) -> list[int]:
    """The options that prevalence and lean count: all but code 0, which by convention means "no" or "none".

    A field with no such code counts its first option.
    """
    if field.type == "multiple":
        return field.codes
    return [code for code in field.codes if code] if 0 in field.codes else field.codes[:1]
