"""N-gram spaces, calibration, evolution and the embedding cache."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

from models_app.ml.calibration import Calibration
from models_app.ml.data import Context
from models_app.ml.embedder import Embedder
from models_app.ml.embedding_cache import EmbeddingCache
from models_app.ml.evolution import evolve
from models_app.ml.ngrams import Space, char_space, normalise


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=20), min_size=1, max_size=6))
def test_hashed_tfidf_equals_scikit_learns(texts):
    def ngrams(text):
        padded = f" {normalise(text)} "
        return [padded[start : start + size] for size in range(2, 6) for start in range(len(padded) - size + 1)]

    theirs = TfidfVectorizer(analyzer=ngrams, sublinear_tf=True).fit_transform(texts)
    ours = char_space().fit(texts, min_posts=1).transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_pairs_are_named_with_their_distance_and_never_span_two_texts():
    texts = ["a b c", "d"]
    space = Space.pairs("word", 2).fit(texts, min_posts=1)
    assert sorted(space.name_columns(range(len(space.idf) - 1), texts)) == ["a b", "a–2–c", "b c"]


def test_calibration_recovers_a_known_curve():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=20_000)
    truth = expit(3 * margins - 2)
    scores = np.column_stack([-margins / 2, margins / 2])
    calibration = Calibration.fit(scores, (rng.random(len(truth)) < truth).astype(int))
    np.testing.assert_allclose(calibration(scores)[:, 1], truth, atol=0.02)


def test_evolution_finds_the_useful_weight():
    found = evolve(lambda weights: weights[2], 5, 15, 60, Context())
    assert found.weights[2] > 0.95
    assert found.history == sorted(found.history)


def test_a_text_is_embedded_once_per_encoder(tiny_encoder, tmp_path, monkeypatch):
    context = Context(cache=tmp_path)
    first = Embedder(tiny_encoder).embed(["a", "b", "a"], context)
    assert Embedder(tiny_encoder).cached(["c", "a"], context).tolist() == [False, True]
    assert not Embedder(tiny_encoder, max_length=16).cached(["a"], context).any()
    np.testing.assert_array_equal(Embedder(tiny_encoder).embed(["c", "b"], context)[1], first[1])
    monkeypatch.delattr(Embedder, "_compute")
    np.testing.assert_array_equal(Embedder(tiny_encoder).embed(["b", "a"], context), first[[1, 2]])


def test_processes_fill_one_cache_together(tmp_path):
    cache = EmbeddingCache(tmp_path, "some/encoder")
    parts = [np.arange(start, start + 400) for start in range(0, 1600, 200)]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        jobs = [pool.submit(cache.write, list(map(str, part)), part[:, None], [False] * 400) for part in parts]
    assert [job.result() for job in jobs] == [None] * len(parts)
    vectors, found = cache.read([str(number) for number in range(1801)])
    assert found.tolist() == [True] * 1800 + [False]
    assert vectors[:1800, 0].tolist() == list(range(1800))
