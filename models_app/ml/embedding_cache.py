"""Vectors on disk, keyed by encoder and text. Each encoder has an SQLite file, so processes can share it."""

import hashlib
import io
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.lib.npyio import NpzFile

from annotation.core.chunks import chunked
from annotation.core.splits import hash64

INSERT = "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)"


def _key(text: str) -> int:
    return hash64(text.encode(errors="replace"))


class EmbeddingCache:
    def __init__(self, folder: Path, encoder_key: str) -> None:
        readable = re.sub(r"[^\w.-]+", "-", encoder_key)[-80:]
        digest = hashlib.sha256(encoder_key.encode()).hexdigest()[:12]
        self.path = folder / "embeddings" / f"{readable}-{digest}.sqlite3"

    def contains(self, texts: Sequence[str]) -> np.ndarray:
        found = np.zeros(len(texts), dtype=bool)
        found[[row for row, _ in self._select("1", texts)]] = True
        return found

    def count_truncated(self, texts: Sequence[str]) -> int:
        """Of the cached texts, how many the encoder cut short."""
        return sum(truncated for _, truncated in self._select("truncated", texts))

    def read(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The float16 vectors, with zeros for texts that are not cached, and a mask of those that are."""
        found = np.zeros(len(texts), dtype=bool)
        vectors = np.zeros((len(texts), 0), dtype=np.float16)
        for row, blob in self._select("vector", texts):
            if not vectors.shape[1]:
                vectors = np.zeros((len(texts), len(blob) // 2), dtype=np.float16)
            vectors[row] = np.frombuffer(blob, dtype=np.float16)
            found[row] = True
        return vectors, found

    def write(self, texts: Sequence[str], vectors: np.ndarray, truncated: Sequence[bool]) -> None:
        rows = zip(map(_key, texts), truncated, map(np.ndarray.tobytes, vectors.astype(np.float16)), strict=True)
        with self._connect() as database, database:
            database.executemany(INSERT, rows)

    def pack(self, texts: Sequence[str]) -> bytes:
        """The cached vectors of these texts, as a file that another machine's cache can `unpack`."""
        vectors, found = self.read(texts)
        keys, truncated, file = np.array([*map(_key, texts)], np.int64), np.zeros(len(texts), bool), io.BytesIO()
        truncated[[row for row, cut in self._select("truncated", texts) if cut]] = True
        np.savez(file, keys=keys[found], truncated=truncated[found], vectors=vectors[found])
        return file.getvalue()

    def unpack(self, name: str, content: bytes) -> None:
        """Raises `BadZipFile` for a file that is not whole."""
        with NpzFile(io.BytesIO(content)) as pack, self._connect() as database, database:
            blobs = map(np.ndarray.tobytes, pack["vectors"])
            database.executemany(INSERT, zip(pack["keys"].tolist(), pack["truncated"].tolist(), blobs, strict=True))
            database.execute("INSERT OR IGNORE INTO packs VALUES (?)", [name])

    def packs(self) -> set[str]:
        """The names of those that have been unpacked."""
        with self._connect() as database:
            return {name for (name,) in database.execute("SELECT name FROM packs")}

    def _select(self, column: str, texts: Sequence[str]) -> Iterator[tuple]:
        """(position in texts, value) for each cached text."""
        positions: dict[int, list[int]] = {}
        for position, text in enumerate(texts):
            positions.setdefault(_key(text), []).append(position)
        with self._connect() as database:
            for keys in chunked(sorted(positions), 900):
                query = f"SELECT key, {column} FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
                for key, value in database.execute(query, keys):
                    for position in positions[key]:
                        yield position, value

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=120, isolation_level="IMMEDIATE")) as database:
            # Switching to WAL ignores the timeout, so two processes must not both try it on a new file.
            with FileLock(self.path.with_suffix(".lock")):
                database.executescript(
                    "PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                    "CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, truncated INTEGER, vector BLOB);"
                    "CREATE TABLE IF NOT EXISTS packs (name TEXT PRIMARY KEY)"
                )
            yield database
