"""Bulk writers hold the lock that every answer needs, so they make way while people annotate."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

from django.utils import timezone

from annotation.models import Slot
from annotation.queue.serving import LEASE

T = TypeVar("T")
ROWS_A_TURN = 40
# Longer than a waiting SQLite writer sleeps between its tries.
PAUSE_SECONDS = 0.03
RECENTLY = timedelta(minutes=2)


def people_are_annotating() -> bool:
    return Slot.objects.filter(state=Slot.State.LEASED, lease_until__gt=timezone.now() + LEASE - RECENTLY).exists()


def in_turns(rows: Sequence[T], size: int = ROWS_A_TURN) -> Iterator[Sequence[T]]:
    """The rows at once, or a few at a time with pauses. Write each part in a transaction of its own."""
    if len(rows) <= size or not people_are_annotating():
        yield rows
        return
    for start in range(0, len(rows), size):
        yield rows[start : start + size]
        time.sleep(PAUSE_SECONDS)
