import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from models_app.ml.prevalence import Frame, Sample, clopper_pearson, drawn_by_thread, estimate, sample_size

DRAWS = 300


def sample_of(labels, scores=None, weights=None, units=None):
    labels = np.asarray(labels, dtype=float)
    return Sample(
        labels,
        np.zeros(len(labels)) if scores is None else np.asarray(scores),
        np.ones(len(labels)) if weights is None else weights,
        np.arange(len(labels)) if units is None else units,
    )


def population(share, skill, size=10_000):
    """Labels, and the scores of a model that calls far too much hate."""
    rng = np.random.default_rng(0)
    labels = (np.arange(size) < share * size).astype(float)
    return labels, 1 / (1 + np.exp(-(skill * labels - 1 + rng.normal(size=size))))


def repeat(labels, scores, draw):
    rng = np.random.default_rng(1)
    frame = Frame(len(labels), scores.mean())
    found = [estimate(draw(rng), frame) for _ in range(DRAWS)]
    truth = np.nanmean(labels)
    return np.mean([e.low <= truth <= e.high for e in found]), np.mean([e.high - e.low for e in found])


def simple_draw(labels, scores):
    def draw(rng):
        rows = rng.choice(len(labels), 200, replace=False)
        return sample_of(labels[rows], scores[rows])

    return draw


@pytest.mark.parametrize(("share", "skill", "widest"), [(0.02, 0, 1.1), (0.02, 3, 1.1), (0.3, 0, 1.1), (0.3, 3, 0.8)])
def test_interval_covers_and_a_good_model_narrows_it(share, skill, widest):
    labels, scores = population(share, skill)
    coverage, width = repeat(labels, scores, simple_draw(labels, scores))
    wilson = binomtest(round(200 * share), 200).proportion_ci(method="wilson")
    assert coverage >= 0.93
    assert width <= widest * (wilson.high - wilson.low)


def test_unequal_probabilities_are_weighted_back():
    labels, scores = population(0.1, 2)
    chance = np.where(scores > 0.5, 0.06, 0.015)

    def draw(rng):
        rows = np.flatnonzero(rng.random(len(labels)) < chance)
        return sample_of(labels[rows], scores[rows], 1 / chance[rows])

    assert repeat(labels, scores, draw)[0] >= 0.93


def test_whole_threads_are_noticed_and_widen_the_interval():
    labels, scores = population(0.2, 0)
    threads = np.arange(len(labels)) // 10  # each thread is all hate or none

    def draw(rng):
        rows = np.flatnonzero(np.isin(threads, rng.choice(1000, 30, replace=False)))
        assert drawn_by_thread(threads[rows], threads)
        return sample_of(labels[rows], scores[rows], units=threads[rows])

    assert repeat(labels, scores, draw)[0] >= 0.93
    assert not drawn_by_thread(np.random.default_rng(0).choice(threads, 300, replace=False), threads)


def test_not_applicable_posts_leave_the_denominator():
    labels, scores = population(0.2, 3)
    labels[-4000:] = np.nan
    assert repeat(labels, scores, simple_draw(labels, scores))[0] >= 0.93


def test_no_positive_label_still_leaves_room_for_some():
    found = estimate(sample_of([0] * 100, [0.9] * 100), Frame(10**9, 0.9))
    assert (found.value, found.low) == (0, 0)
    assert found.high == pytest.approx(binomtest(0, 100).proportion_ci().high)


def test_a_census_is_exact_and_known_labels_count():
    found = estimate(sample_of([1, 0, 0, np.nan]), Frame(4, 0.5, known=5, known_positives=1))
    assert (found.value, found.low, found.high) == (0.25, 0.25, 0.25)


def test_ties_widen_the_interval_to_both_outcomes():
    found = estimate(sample_of([1, 0, 0, 0.5]), Frame(4, 0.5))
    assert (found.low, found.value, found.high) == (0.25, 0.375, 0.5)


def test_too_few_draws_give_a_reason():
    found = estimate(sample_of([1, 0] * 10, units=np.arange(20) // 10), Frame(100, 0.5))
    assert found.value is None
    assert "5 threads" in found.reason


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1, 0.5, np.nan]), st.floats(0, 1), st.floats(1, 50)), min_size=1, max_size=30
    ),
    st.floats(0, 1),
    st.integers(0, 1000),
)
def test_the_estimate_lies_in_its_interval(rows, mean_score, unsampled):
    labels, scores, weights = np.array(rows).T
    found = estimate(sample_of(labels, scores, weights), Frame(len(rows) + unsampled, mean_score))
    assert found.reason if found.value is None else 0 <= found.low <= found.value <= found.high <= 1


def test_sample_size_is_the_least_that_gives_the_precision():
    size = sample_size(0.03, 0.1, 10**9)
    widths = [np.ptp(clopper_pearson(0.1 * n, n)) for n in (size, size - 1)]
    assert widths[0] <= 0.06 < widths[1]
    assert sample_size(0.001, 0.1, 50) == 50
