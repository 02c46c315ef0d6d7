from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def chunked(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Lists of at most `size` items: short enough for one `IN` clause or one short transaction."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk
