import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models_app.ml.strategies import NO_ANSWER, STRATEGIES, Pool, centre_on_threshold, select


def pool_of(positive, vectors=None, **known):
    scores = np.array(positive, dtype=float)
    scores = scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])
    vectors = np.eye(len(scores)) if vectors is None else np.array(vectors)
    return Pool(len(scores), vectors.__getitem__, scores, **known)


def picks(strategy, pool, count):
    return select(strategy, pool, count, np.random.default_rng(0)).tolist()


def test_uncertainty_and_likely_positives_want_different_posts():
    pool = pool_of([0.05, 0.52, 0.99, 0.4, 0.8])
    assert picks("uncertainty", pool, 2) == [1, 3]
    assert picks("positives", pool, 2) == [2, 4]


def test_uncertainty_is_measured_at_the_runs_threshold():
    scores = centre_on_threshold(pool_of([0.5, 0.21, 0.02]).scores, 0.2)
    assert picks("uncertainty", pool_of(scores), 1) == [1]


def test_diversity_passes_over_a_similar_post():
    pool = pool_of([0.5, 0.51, 0.6], [[1, 0, 0], [0.8, 0.6, 0], [0, 0, 1]])
    assert picks("uncertainty", pool, 2) == [0, 1]
    assert picks("diverse", pool, 2) == [0, 2]


def test_a_missing_llm_answer_is_no_disagreement():
    pool = pool_of([0.99, 0.9, 0.02, 0.5, 0.95], llm_answers=np.array([NO_ANSWER, 0, 1, NO_ANSWER, 1]))
    assert picks("disagreement", pool, 3) == [2, 1, 3]
    assert 2 in picks("mixed", pool, 4)


def test_rare_classes_take_turns_from_the_rarest():
    scores = [[0.9, 0.05, 0.05], [0.6, 0.3, 0.1], [0.7, 0.05, 0.25]]
    assert picks("rare", pool_of(scores, class_counts=np.array([90, 8, 2])), 2) == [2, 1]


@pytest.mark.parametrize("strategy", sorted(set(STRATEGIES) - {"random"}))
def test_near_copies_are_not_served_together(strategy):
    chosen = picks(strategy, pool_of([0.6, 0.6, 0.6, 0.1], [[1, 0], [1, 0], [0.99, 0.141], [0, 1]]), 4)
    assert len(chosen) == 2
    assert 3 in chosen


def test_with_no_model_seed_words_come_first_and_the_rest_is_diverse():
    topics = np.repeat(np.eye(4), 3, axis=0)
    hits = np.zeros(12)
    hits[7] = 2
    chosen = picks("mixed", Pool(12, topics.__getitem__, seed_hits=hits), 3)
    assert chosen[0] == 7
    assert len({post // 3 for post in chosen}) == 3


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(STRATEGIES)), st.lists(st.floats(0, 1), max_size=30), st.integers(1, 40))
def test_every_strategy_gives_distinct_posts_and_repeats_with_its_seed(strategy, scores, count):
    chosen = picks(strategy, pool_of(scores), count)
    assert len(set(chosen)) == len(chosen) == min(count, len(scores))
    assert chosen == picks(strategy, pool_of(scores), count)
