"""Frozen text vectors, computed once a text. Torch is loaded only when a text is not in the cache."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from annotation.core.chunks import chunked
from models_app.ml.catalogue.common import DEFAULT_ENCODER
from models_app.ml.data import Context
from models_app.ml.embedding_cache import EmbeddingCache
from models_app.ml.failures import clear_failures
from models_app.ml.sources import identity

if TYPE_CHECKING:
    from models_app.ml.neural.scoring import Encoder

DEPTHS = (2 / 3, 1.0)  # a middle layer keeps tone and wording that the last has traded for topic
SAVE_EVERY = 256  # texts; a cancelled job loses no more than this


def unit_layers(vectors: np.ndarray) -> np.ndarray:
    """Rows of unit length, to which each depth contributes equally."""
    layers = vectors.reshape(len(vectors), len(DEPTHS), vectors.shape[1] // len(DEPTHS))
    lengths = np.sqrt(len(DEPTHS) * np.einsum("ijk,ijk->ij", layers, layers)).clip(min=1e-12)
    return (layers / lengths[..., None]).reshape(vectors.shape)


class Embedder:
    """A vector is the mean over a text's tokens at each of DEPTHS, side by side."""

    def __init__(self, model: str = DEFAULT_ENCODER, max_length: int = 256) -> None:
        self.model = model
        self.max_length = max_length

    def cached(self, texts: Sequence[str], context: Context) -> np.ndarray:
        """Which of the texts can be had at once."""
        cache = self._cache(context)
        return cache.contains(texts) if cache else np.zeros(len(texts), dtype=bool)

    def read(self, texts: Sequence[str], context: Context) -> tuple[np.ndarray, np.ndarray]:
        """Only what is cached: float16 rows, zero where a text is missing, and a mask of the others."""
        cache = self._cache(context)
        return cache.read(texts) if cache else (np.zeros((len(texts), 0), np.float16), np.zeros(len(texts), bool))

    def embed(self, texts: Sequence[str], context: Context, progress: bool = True) -> np.ndarray:
        """A float32 row for each text, computing and caching the missing ones."""
        with clear_failures():
            vectors, found = self.read(texts, context)
            missing = np.flatnonzero(~found).tolist()
            if missing:
                fresh = self._compute({texts[row] for row in missing}, context, progress)
                if not found.any():
                    return np.array([fresh[text] for text in texts], dtype=np.float32)
                vectors[missing] = [fresh[texts[row]] for row in missing]
            return vectors.astype(np.float32)

    def count_truncated(self, texts: Sequence[str], context: Context) -> int:
        cache = self._cache(context)
        unknown = [text for text, known in zip(texts, self.cached(texts, context), strict=True) if not known]
        counted = cache.count_truncated(texts) if cache else 0
        return counted + (self._encoder.tokenizer.count_truncated(unknown) if unknown else 0)

    def cache_in(self, folder: Path) -> EmbeddingCache:
        return EmbeddingCache(folder, self._key)

    def _compute(self, texts: set[str], context: Context, progress: bool) -> dict[str, np.ndarray]:
        cache = self._cache(context)
        ordered = sorted(texts, key=lambda text: (len(text), text))
        total, done = sum(map(len, ordered)) + len(ordered), 0
        fresh: dict[str, np.ndarray] = {}
        if progress:
            context.reporter.progress(0, 0, f"Loading {self.model}")
        for some in chunked(ordered, SAVE_EVERY * self._encoder.parallelism):
            if progress:  # counted in characters, which is what takes the time
                context.reporter.progress(done, total, f"Embedding posts: {len(fresh):,} of {len(ordered):,}")
            tokens, truncated = self._encoder.tokenizer.encode(some)
            vectors = self._encoder.pooled(tokens).astype(np.float16)  # as cached, so that a rerun repeats exactly
            if cache:
                cache.write(some, vectors, truncated)
            fresh.update(zip(some, vectors, strict=True))
            done += sum(map(len, some)) + len(some)
        return fresh

    @cached_property
    def _encoder(self) -> "Encoder":
        from models_app.ml.neural.scoring import shared_encoder

        return shared_encoder(self.model, self._key, self.max_length, DEPTHS)

    @cached_property
    def _key(self) -> str:
        return f"{identity(self.model)} {self.max_length} " + " ".join(f"{depth:.2f}" for depth in DEPTHS)

    def _cache(self, context: Context) -> EmbeddingCache | None:
        return self.cache_in(context.cache) if context.cache else None
