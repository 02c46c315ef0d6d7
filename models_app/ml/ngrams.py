"""Sparse TF-IDF feature spaces. Terms are hashed in NumPy over a whole batch, many times faster than term by term."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self
from zlib import crc32

import numpy as np
from scipy import sparse

from annotation.core.chunks import chunked
from models_app.ml.storage import storable

_ROW_BITS = 9  # a term's key is its hash and then its row in the batch; 54 bits of hash make collisions negligible
_MIX = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"\w+|[^\w\s]")
_BATCH = 1 << _ROW_BITS


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(normalise(text))


def spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "


def needle(term: str) -> str:
    """What the `spaced` words of a text hold where it has a user's term. A * at either end stands for any letters."""
    return spaced(words_of(term.strip("*")))[term.startswith("*") : -1 if term.endswith("*") else None]


@storable
@dataclass
class Space:
    """Terms made of characters, words or ready-made tokens (texts that are already split by spaces).

    A pattern lists the offsets of a term's units: [0, 1, 2] is a trigram, and [0, 3] a pair at distance three.
    """

    unit: Literal["char", "word", "token"]
    patterns: list[list[int]]
    hashes: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))  # of the kept terms, ascending
    idf: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.float32))

    @classmethod
    def ngrams(cls, unit: Literal["char", "word", "token"], shortest: int, longest: int) -> Self:
        return cls(unit, [list(range(size)) for size in range(shortest, longest + 1)])

    @classmethod
    def pairs(cls, unit: Literal["char", "word", "token"], furthest: int) -> Self:
        return cls(unit, [[0, distance] for distance in range(1, furthest + 1)])

    def fit(self, texts: Sequence[str], min_posts: int = 2, max_terms: int = 300_000) -> Self:
        found = [np.unique(self._count(batch)[1], return_counts=True) for batch in chunked(texts, _BATCH)]
        hashes, places = np.unique(np.concatenate([part[0] for part in found]), return_inverse=True)
        posts = np.bincount(places, np.concatenate([part[1] for part in found]))
        kept = np.flatnonzero(posts >= min(min_posts, posts.max(initial=0)))
        kept = np.sort(kept[np.argsort(-posts[kept], kind="stable")[:max_terms]])
        # A last column that no term has keeps every search in range, and no space empty.
        self.hashes = np.append(hashes[kept], np.iinfo(np.int64).max)
        self.idf = np.append(np.log((1 + len(texts)) / (1 + posts[kept])) + 1, 0).astype(np.float32)
        return self

    def transform(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """Rows of unit length, with logarithmic term counts."""
        parts = [self._transform_batch(batch) for batch in chunked(texts, _BATCH)]
        return sparse.vstack(parts, format="csr") if parts else sparse.csr_matrix((0, len(self.idf)), dtype=np.float32)

    def name_columns(self, columns: Sequence[int], texts: Sequence[str]) -> list[str]:
        """The terms behind some columns, found again in the texts that the space was fitted on."""
        wanted = self.hashes[list(columns)]
        names: dict[int, str] = {}
        for batch in chunked(texts, _BATCH):
            missing = [value for value in wanted.tolist() if value not in names]
            if not missing:
                break
            pieces = self._split(batch)
            units = [unit for piece in pieces for unit in piece]
            for pattern, starts, _, hashes in self._terms(pieces):
                for place in np.flatnonzero(np.isin(hashes, missing)):
                    names.setdefault(int(hashes[place]), self._name(units, starts[place], pattern))
        return [names.get(value, "") for value in wanted.tolist()]

    def _name(self, units: list[str], start: int, pattern: list[int]) -> str:
        parts = [units[start + offset].replace(" ", "␣") for offset in pattern]
        if pattern[-1] >= len(pattern):
            return f"{parts[0]}–{pattern[-1]}–{parts[1]}"
        return ("" if self.unit == "char" else " ").join(parts)

    def _transform_batch(self, texts: list[str]) -> sparse.csr_matrix:
        rows, hashes, counts = self._count(texts)
        columns = np.searchsorted(self.hashes, hashes)
        known = self.hashes[columns] == hashes
        rows, columns = rows[known], columns[known]
        values = (1 + np.log(counts[known].astype(np.float32))) * self.idf[columns]
        values /= np.sqrt(np.bincount(rows, values**2, len(texts))).astype(np.float32)[rows]
        return sparse.csr_matrix((values, (rows, columns)), shape=(len(texts), len(self.idf)))

    def _count(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row, hash and count of each distinct term in each text, sorted by hash."""
        keys = [hashes << _ROW_BITS | rows for _, _, rows, hashes in self._terms(self._split(texts))]
        distinct, counts = np.unique(np.concatenate(keys), return_counts=True)
        return distinct & (_BATCH - 1), distinct >> _ROW_BITS, counts

    def _split(self, texts: list[str]) -> list[Sequence[str]]:
        if self.unit == "char":
            return [f" {normalise(text)} " for text in texts]
        return [words_of(text) if self.unit == "word" else text.split() for text in texts]

    def _terms(self, pieces: list[Sequence[str]]) -> Iterator[tuple[list[int], np.ndarray, np.ndarray, np.ndarray]]:
        """For each pattern: where its terms start among all units, their rows and their hashes."""
        if self.unit == "char":
            joined = "".join(map(str, pieces)).encode("utf-32-le", errors="replace")
            codes = np.frombuffer(joined, dtype=np.uint32).astype(np.uint64)
        else:
            codes = np.array([crc32(unit.encode(errors="replace")) for piece in pieces for unit in piece], np.uint64)
        rows = np.repeat(np.arange(len(pieces), dtype=np.int32), [len(piece) for piece in pieces])
        for pattern in self.patterns:
            size = max(0, len(codes) - pattern[-1])
            mixed = np.full(size, pattern[-1] + 1, dtype=np.uint64) * _MIX
            for offset in pattern:
                mixed = (mixed ^ (mixed >> np.uint64(29)) ^ codes[offset : offset + size]) * _MIX
            starts = np.flatnonzero(rows[:size] == rows[pattern[-1] : pattern[-1] + size])
            yield pattern, starts, rows[starts], (mixed[starts] >> np.uint64(_ROW_BITS + 1)).astype(np.int64)


def word_space() -> Space:
    return Space.ngrams("word", 1, 2)


def char_space() -> Space:
    return Space.ngrams("char", 2, 5)


def transform_all(spaces: Sequence[Space], texts: Sequence[str]) -> sparse.csr_matrix:
    """The spaces side by side, in rows of about unit length."""
    return sparse.hstack([space.transform(texts) for space in spaces], format="csr") * np.float32(len(spaces) ** -0.5)
