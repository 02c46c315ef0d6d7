"""The words that set one group of posts apart from the rest."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

WORD = re.compile(r"[^\W\d_]{2,40}")
MOST_WORDS = 20
LEAST_POSTS = 3
LEAST_G2 = 10.83  # p < 0.001 for one word; thousands are looked at, so a few still pass by chance
LONGEST_READ = 2000


@dataclass(frozen=True)
class Keyword:
    word: str
    inside: int
    outside: int
    g2: float


def over_represented(inside: Sequence[str], outside: Sequence[str]) -> list[Keyword]:
    """Words that more posts use inside than outside, by Dunning's log-likelihood ratio.

    Long posts hold more of every word, so a word's posts are weighed against all the words of its side.
    """
    here, there = _posts_by_word(inside), _posts_by_word(outside)
    size_here, size_there = here.total(), there.total()
    found = [
        Keyword(word, count, there[word], _g2(count, there[word], size_here, size_there))
        for word, count in here.items()
        if count >= LEAST_POSTS and count * size_there > there[word] * size_here
    ]
    return sorted((one for one in found if one.g2 >= LEAST_G2), key=lambda one: (-one.g2, one.word))[:MOST_WORDS]


def _posts_by_word(texts: Sequence[str]) -> Counter[str]:
    return Counter(word for text in texts for word in set(WORD.findall(text[:LONGEST_READ].lower())))


def _g2(here: int, there: int, size_here: int, size_there: int) -> float:
    rate = (here + there) / (size_here + size_there)
    return 2 * sum(
        seen * math.log(seen / (rate * size)) for seen, size in ((here, size_here), (there, size_there)) if seen
    )
