"""Each option's share of the votes on a post. As in the majority, a person has one vote, shared among their rounds."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from annotation.core.scheme import Scheme
from annotation.exporting.writers import Columns
from annotation.importing.layout import vote_column

# Post, person and their answers as JSON, ordered by post and person.
Vote = tuple[int, int, str | None]


class VoteShares:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.columns: Columns = {}
        # (field, None) is the column that counts the field's voters.
        self.place: dict[tuple[str, int | None], int] = {}
        for field in scheme.coded_fields:
            for code in (None, *field.codes):
                self.place[field.name, code] = len(self.place)
                name = vote_column(field.name, "votes" if code is None else f"share_{code}")
                self.columns[name] = int if code is None else float
        self.voters_place = np.array([self.place[name, None] for name, _ in self.place])
        self.ballot = lru_cache(20_000)(self._ballot)

    def _ballot(self, answers: str | None) -> bytes:
        """A 1 in the column of each answered field and each chosen option. "Not applicable" marks none."""
        marks = bytearray(len(self.place))
        for name, value in self.scheme.values(orjson.loads(answers)).items() if answers else ():
            for code in (None, *value) if isinstance(value, list) else (None, value):
                if (place := self.place.get((name, code))) is not None:
                    marks[place] = 1
        return bytes(marks)

    def cells(self, post_ids: Sequence[int], votes: Sequence[Vote]) -> list[Any]:
        """The columns for these posts, given in rising order. A share is empty where nobody answered the field."""
        weights = np.zeros((len(post_ids), len(self.place)))
        voters = np.zeros(weights.shape, dtype=np.int64)
        if votes:
            posts, people, answers = zip(*votes, strict=True)
            ballots = np.frombuffer(b"".join(map(self.ballot, answers)), np.uint8).reshape(len(votes), -1)
            rows = np.searchsorted(post_ids, posts)
            by_person = _starts(rows, np.array(people))
            rounds = np.diff(by_person, append=len(votes))
            shared = np.add.reduceat(ballots, by_person, dtype=float) / rounds[:, None]
            rows = rows[by_person]
            by_post = _starts(rows)
            weights[rows[by_post]] = np.add.reduceat(shared, by_post)
            voters[rows[by_post]] = np.add.reduceat(shared > 0, by_post, dtype=np.int64)
        totals = weights[:, self.voters_place].T
        unanswered = totals == 0
        shares = np.round(weights.T / (totals + unanswered), 6)
        return [
            voters[:, place] if code is None else np.ma.array(shares[place], mask=unanswered[place])
            for (_, code), place in self.place.items()
        ]


def _starts(*keys: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.any([np.diff(key, prepend=-1) != 0 for key in keys], axis=0))
