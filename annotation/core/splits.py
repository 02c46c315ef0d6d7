"""Places arriving posts in the training, validation or test split, by thread and duplicate group."""

import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

TRAIN, VALIDATION, TEST = "train", "validation", "test"
# A copy whose thread and original lie in different splits: neither trained nor tested on.
SPARE = "spare"
SHARES = {TRAIN: 0.64, VALIDATION: 0.16, TEST: 0.20}
SPLITS = (*SHARES, SPARE)

# The columns of a post that `cluster_key` takes.
CLUSTER_COLUMNS = ("pk", "domain", "thread", "duplicate_group")

MIN_DUPLICATE_BYTES = 10
# A longer thread that followed one copied post would skew the shares.
MAX_THREAD_TO_FOLLOW_A_COPY = 20
IGNORED = (string.whitespace + string.punctuation).encode()


def duplicate_group(text: str) -> int | None:
    """Equal for texts that differ only in case, spacing and punctuation. Very short texts join no group."""
    letters = unicodedata.normalize("NFKC", text).casefold().encode().translate(None, IGNORED)
    if len(letters) < MIN_DUPLICATE_BYTES:
        return None
    return hash64(letters)


def hash64(content: bytes) -> int:
    """Fits a signed 64-bit column, and is the same in every process."""
    return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


def lottery(seed: int, domain: str, key: str) -> float:
    """A number in [0, 1) that looks random and is the same on every machine."""
    digest = blake2b(f"{seed}\0{domain}\0{key}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


@dataclass(slots=True)
class Arrival:
    domain: str
    thread: str
    group: int | None
    lottery: float
    split: str = ""


@dataclass
class Placement:
    """What is placed so far: the split of each thread and duplicate group, and the posts by domain and split."""

    threads: dict[tuple[str, str], str]
    groups: dict[int, str]
    counts: Counter[tuple[str, str]]

    def place(self, arrivals: Sequence[Arrival]) -> int:
        """Gives every arrival a split. Returns how many brought one that parts them from their thread or copies."""
        leaks = sum(not self.record(arrival, arrival.split) for arrival in arrivals if arrival.split)
        units: dict[Hashable, list[Arrival]] = defaultdict(list)
        for index, arrival in enumerate(arrivals):
            if not arrival.split:
                units[(arrival.domain, arrival.thread) if arrival.thread else index].append(arrival)
        for unit in sorted(units.values(), key=lambda unit: unit[0].lottery):
            split = self.split_for(unit)
            for arrival in unit:
                fits = arrival.group is None or self.groups.get(arrival.group, split) == split
                self.record(arrival, split if fits else SPARE)
        return leaks

    def split_for(self, unit: list[Arrival]) -> str:
        domain = unit[0].domain
        if known := self.threads.get((domain, unit[0].thread)):
            return known
        if len(unit) <= MAX_THREAD_TO_FOLLOW_A_COPY:
            for arrival in unit:
                if arrival.group is not None and arrival.group in self.groups:
                    return self.groups[arrival.group]
        # The split furthest behind its share: with few threads, plain dice could leave one empty.
        return min(SHARES, key=lambda split: self.counts[domain, split] / SHARES[split])

    def record(self, arrival: Arrival, split: str) -> bool:
        """Whether the post now lies with its thread and its copies."""
        arrival.split = split
        self.counts[arrival.domain, split] += 1
        if split == SPARE:
            return True
        with_thread = not arrival.thread or self.threads.setdefault((arrival.domain, arrival.thread), split) == split
        with_copies = arrival.group is None or self.groups.setdefault(arrival.group, split) == split
        return with_thread and with_copies


def cluster_key(post_id: int, domain: str, thread: str, group: int | None) -> str:
    """What a post is resampled with: its thread, else its copies, else nothing."""
    return f"t{domain}\n{thread}" if thread else f"p{post_id}" if group is None else f"c{group}"


def cluster_numbers(posts: Iterable[Sequence[Any]]) -> list[int]:
    """From each post's `CLUSTER_COLUMNS`. Clusters are numbered as they come."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(cluster_key(*post), len(numbers)) for post in posts]
