"""Finds the open cases whose texts are nearly the same, by MinHash over runs of five characters."""

import re
import zlib
from collections.abc import Iterable

import numpy as np
from django.db.models import Count

from annotation import sql
from moderation.models import Band, Case

SHINGLE = 5
# Texts that are 70% alike share one of eight bands of three hashes 96 times in 100.
BANDS, ROWS = 8, 3
MIN_LIKENESS = 0.7
MAX_COPIES = 50
COMPARED_CHARACTERS = 5000
MULTIPLIERS = np.array([zlib.crc32(b"a%d" % n) * 0x9E3779B97F4A7C15 % 2**64 | 1 for n in range(BANDS * ROWS)], "u8")


def shingles(text: str) -> set[str]:
    plain = re.sub(r"\W+", " ", text[:COMPARED_CHARACTERS].casefold()).strip() or text
    return {plain[start : start + SHINGLE] for start in range(max(1, len(plain) - SHINGLE + 1))}


def likeness(first: set[str], second: set[str]) -> float:
    return len(first & second) / len(first | second)


def bands(project_id: int, text: str) -> list[int]:
    hashes = np.array([zlib.crc32(shingle.encode(), project_id) for shingle in shingles(text)], dtype=np.uint64)
    least = (hashes[:, None] * MULTIPLIERS).min(axis=0).reshape(BANDS, ROWS)
    return list(np.bitwise_xor.reduce(least, axis=1).view(np.int64).tolist())


def index_cases(cases: Iterable[Case]) -> None:
    rows = [(case.pk, value) for case in cases for value in bands(case.project_id, case.post.text)]
    sql.insert_rows(Band, ["case_id", "value"], rows)


def near_copies(case: Case) -> list[Case]:
    """Only cases that wait for their first decision have bands."""
    if case.state != Case.State.OPEN:
        return []
    sharing = Band.objects.filter(value__in=bands(case.project_id, case.post.text)).exclude(case=case)
    likely = sharing.values("case").annotate(shared=Count("pk")).order_by("-shared", "case")[:MAX_COPIES]
    own = shingles(case.post.text)
    return [
        other
        for other in Case.objects.filter(pk__in=[row["case"] for row in likely]).select_related("post").order_by("pk")
        if other.project_id == case.project_id and likeness(own, shingles(other.post.text)) >= MIN_LIKENESS
    ]
