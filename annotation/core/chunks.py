from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import TypeVar

T = TypeVar("T")


def chunked(items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Lists of at most `size` items: short enough for one `IN` clause or one short transaction."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def round_robin(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each list, then the second of each, and so on. No item may be None."""
    return (item for row in zip_longest(*lists) for item in row if item is not None)
