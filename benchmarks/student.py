"""How long the student takes for a forum of Gren's size, and how fast the embedding cache reads."""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import corpora
from models_app.ml.data import TrainingData
from models_app.ml.embedding_cache import EmbeddingCache
from models_app.ml.registry import make_estimator

FORUM = 760_000


def student(shared: Path, folder: Path, count: int) -> None:
    """Its speed does not depend on its teacher, so a quick one serves."""
    posts = corpora.imsypp(shared).posts
    data = TrainingData(corpora.HATE, posts)
    make_estimator("ngram").fit(data).save(folder)
    model = make_estimator("student").fit(replace(data, base=folder))
    texts = [f"{posts.texts[number % len(posts)]} {number}" for number in range(count)]
    started, processor = time.perf_counter(), time.process_time()
    model.predict_proba(texts)
    rate = count / (time.perf_counter() - started)
    print(f"Student: {rate:,.0f} posts a second, so {FORUM:,} posts in {FORUM / rate:.0f} s (target 300 s)")
    print(f"  {count / (time.process_time() - processor):,.0f} posts for each second of processor time")


def cache(folder: Path) -> None:
    texts = [f"post number {number}" for number in range(100_000)]
    store = EmbeddingCache(folder, "benchmark")
    store.write(texts, np.ones((len(texts), 1536), dtype=np.float16), [False] * len(texts))
    started, processor = time.perf_counter(), time.process_time()
    store.read(texts)
    seconds = f"{time.perf_counter() - started:.2f} s, {time.process_time() - processor:.2f} s of processor time"
    print(f"Embedding cache: 100,000 vectors read in {seconds} (target about 1 s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--posts", type=int, default=50_000)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        student(arguments.shared, Path(folder), arguments.posts)
        cache(Path(folder))


if __name__ == "__main__":
    main()
