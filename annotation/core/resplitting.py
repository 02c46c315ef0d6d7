"""Deals all of a project's posts to the splits afresh, keeping threads and copies together."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from annotation.core.errors import UserError
from annotation.core.splits import SHARES, SPARE, TEST, TRAIN, VALIDATION, Arrival, Placement, lottery


class Entry(NamedTuple):
    domain: str
    external_id: str
    thread: str
    group: int | None
    time: datetime | None
    label: int | None


def threads_of(entries: Sequence[Entry]) -> list[list[int]]:
    """Indexes into `entries`. A post with no thread is one by itself."""
    threads: dict[Hashable, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        threads[(entry.domain, entry.thread) if entry.thread else index].append(index)
    return list(threads.values())


def split_at_random(entries: Sequence[Entry], seed: int) -> list[str]:
    """64/16/20 within each domain and label. A thread counts under the rarest label that it holds."""
    frequency = Counter(entry.label for entry in entries)
    arrivals: dict[int, Arrival] = {}
    for thread in threads_of(entries):
        labels = {entries[index].label for index in thread} - {None}
        rarest = min(labels, key=lambda label: (frequency[label], label), default=None)
        first = entries[thread[0]]
        number = lottery(seed, first.domain, f"split {first.thread or first.external_id}")
        # A placement balances the splits within whatever it is given as the domain.
        stratum = f"{rarest} {first.domain}"
        arrivals |= {index: Arrival(stratum, first.thread, entries[index].group, number) for index in thread}
    Placement({}, {}, Counter()).place(list(arrivals.values()))
    return [arrivals[index].split for index in range(len(entries))]


def split_by_time(
    entries: Sequence[Entry], validation_from: datetime | None = None, test_from: datetime | None = None
) -> list[str]:
    """A thread goes where it starts. Spare: its posts from a later period, later copies, and posts with no time."""
    started = sorted(dated_threads(entries))
    if not started:
        raise UserError("No post has a time. Import the posts with a time column, or split them at random.")
    post_starts = [start for start, thread in started for _ in thread]
    test_from = test_from or post_starts[int(len(post_starts) * (1 - SHARES[TEST]))]
    earlier = [start for start in post_starts if start < test_from]
    if not earlier or len(earlier) == len(post_starts):
        raise UserError("That leaves no thread to train on or none to test on: they all start in the same period.")
    validation_from = validation_from or earlier[int(len(earlier) * SHARES[TRAIN] / (1 - SHARES[TEST]))]
    if validation_from <= earlier[0]:
        raise UserError("That leaves no thread to train on: none starts before the validation period.")

    def period(time: datetime) -> str:
        return TEST if time >= test_from else VALIDATION if time >= validation_from else TRAIN

    splits = [SPARE] * len(entries)
    groups: dict[int, str] = {}
    for start, thread in started:
        split = period(start)
        for index in thread:
            time, group = entries[index].time, entries[index].group
            if time and period(time) == split and (group is None or groups.setdefault(group, split) == split):
                splits[index] = split
    return splits


def dated_threads(entries: Sequence[Entry]) -> Iterator[tuple[datetime, list[int]]]:
    for thread in threads_of(entries):
        if times := [time for index in thread if (time := entries[index].time)]:
            yield min(times), thread
