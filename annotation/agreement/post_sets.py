"""The posts behind each count of a report, so that a count and the list it opens cannot differ."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from annotation.core.bootstrap import Ints

STEPS = "steps"


@dataclass(frozen=True)
class Count:
    n: int
    key: str


class PostSets:
    """Each set is kept as one bit a post."""

    def __init__(self, post_ids: ArrayLike = ()) -> None:
        self._post_ids = np.asarray(post_ids, dtype=np.int64)
        self._bits: dict[str, np.ndarray] = {}

    def add(self, posts: Ints, *key: object) -> Count:
        """`posts` index the post ids."""
        member = np.zeros(len(self._post_ids), dtype=bool)
        member[posts] = True
        name = "-".join(map(str, key))
        self._bits[name] = np.packbits(member)
        return Count(int(member.sum()), name)

    def packed(self) -> dict[str, str]:
        """As JSON. Post ids mostly run in sequence, so their steps compress to almost nothing."""
        arrays = {STEPS: np.diff(self._post_ids, prepend=0), **self._bits}
        return {name: b64encode(zlib.compress(array.tobytes(), 1)).decode() for name, array in arrays.items()}


def unpack(packed: dict[str, str], key: str) -> list[int]:
    """The post ids of one set."""
    steps, bits = (zlib.decompress(b64decode(packed[name])) for name in (STEPS, key))
    post_ids = np.frombuffer(steps, dtype=np.int64).cumsum()
    return post_ids[np.unpackbits(np.frombuffer(bits, dtype=np.uint8), count=len(post_ids)).astype(bool)].tolist()
