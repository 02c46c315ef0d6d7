from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as oracle

from annotation.core.bootstrap import Bootstrap
from annotation.core.errors import UserError
from models_app.ml import curves, metrics, paired
from models_app.ml.folds import grouped_folds, linked_groups

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


def value(metric, truth, predicted, classes):
    return float(metrics.METRICS[metric].of_sums(metrics.tallies(truth, predicted, classes).sum(axis=0)))


def sample(seed, classes, n=60):
    random = np.random.default_rng(seed)
    truth = np.concatenate([[0, 1], random.integers(classes, size=n - 2)])
    scores = (random.random((n, classes)) + 0.4 * np.eye(classes)[truth]).round(1)
    return truth, scores


@quick
@given(seeds, st.integers(2, 9))
def test_figures_match_scikit_learn(seed, classes):
    truth, scores = sample(seed, classes, n=20)
    predicted = scores.argmax(axis=1)
    found = metrics.figures(truth, predicted, classes, Bootstrap(np.arange(20), resamples=20))
    macro = oracle.precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    assert [found[f"macro_{name}"].value for name in ("precision", "recall", "f1")] == pytest.approx(macro[:3])
    assert found["weighted_f1"].value == pytest.approx(oracle.f1_score(truth, predicted, average="weighted"))
    assert found["accuracy"].value == pytest.approx(oracle.accuracy_score(truth, predicted))
    assert found["f1"].value == (pytest.approx(oracle.f1_score(truth, predicted)) if classes == 2 else None)


@quick
@given(seeds)
def test_average_precision_matches_scikit_learn_with_equal_scores(seed):
    truth, scores = sample(seed, 2)
    figure = curves.average_precision_figure(truth, scores, Bootstrap(np.arange(60), resamples=200))
    assert figure.value == pytest.approx(oracle.average_precision_score(truth, scores[:, 1]))
    assert figure.ci[0] < figure.value < figure.ci[1]


def test_a_figure_without_positives_is_undefined_not_zero_or_one():
    found = metrics.figures([0] * 10, [0] * 10, 2, Bootstrap(np.arange(10)))
    assert all(found[name].value is None and found[name].reason for name in ("f1", "precision", "macro_f1"))
    assert metrics.figures([], [], 2, Bootstrap([]))["accuracy"].reason == metrics.NO_POSTS


def test_repeating_each_post_within_its_thread_does_not_narrow_the_interval():
    truth, scores = sample(1, 2)
    predicted, threads = scores.argmax(axis=1), np.arange(60)
    once = metrics.figures(truth, predicted, 2, Bootstrap(threads))["f1"]
    tenfold = metrics.figures(truth.repeat(10), predicted.repeat(10), 2, Bootstrap(threads.repeat(10)))["f1"]
    assert tenfold.ci == pytest.approx(once.ci)


@quick
@given(seeds)
def test_the_chosen_threshold_has_the_highest_f1(seed):
    truth, scores = sample(seed, 2)
    f1 = {cut: value("f1", truth, scores[:, 1] >= cut, 2) for cut in scores[:, 1]}
    chosen = metrics.decide(scores, curves.best_threshold(truth, scores[:, 1]))
    assert value("f1", truth, chosen, 2) == pytest.approx(max(f1.values()))
    assert curves.best_threshold([0, 0], [0.1, 0.9]) is None


@quick
@given(seeds, st.sampled_from([("f1", 2), ("recall", 2), ("macro_f1", 2), ("accuracy", 3)]))
def test_the_tie_range_spans_every_way_of_settling_the_ties(seed, case):
    metric, classes = case
    truth, scores = sample(seed, classes, n=24)
    predicted = scores.argmax(axis=1)
    outcomes = [
        value(metric, [*truth[:20], *settled], predicted, classes) for settled in product(range(classes), repeat=4)
    ]
    found = metrics.tie_range(metric, truth[:20], predicted[:20], predicted[20:], classes)
    assert found == pytest.approx((min(outcomes), max(outcomes)))


def test_mcnemar_reproduces_grens_table():
    cells = np.array([[840, 26, 43, 22], [18, 9, 11, 9]]).ravel()
    truth, first, second = (np.repeat(row, cells) for row in ([0] * 4 + [1] * 4, [0, 1] * 4, [0, 0, 1, 1] * 2))
    assert paired.mcnemar_p(truth, first, second) == pytest.approx(binomtest(37, 89).pvalue)
    gap = paired.difference("f1", truth, first, second, 2, Bootstrap(np.arange(len(truth))))
    assert gap.value == pytest.approx(0.02, abs=0.005)
    assert gap.ci[0] < 0 < gap.ci[1]


def test_the_randomisation_test_counts_threads_not_posts():
    truth = np.tile([0, 1], 50)
    worse = np.where(np.arange(100) < 30, 1 - truth, truth)
    assert paired.randomisation_p("accuracy", truth, truth, worse, 2, np.arange(100)) < 0.001
    assert paired.randomisation_p("accuracy", truth, truth, worse, 2, np.arange(100) // 15) == pytest.approx(0.5, 0.1)
    assert paired.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_calibration_tells_honest_scores_from_inflated_ones():
    random = np.random.default_rng(0)
    scores = random.random(4000)
    positive, bootstrap = random.random(4000) < scores, Bootstrap(np.arange(4000) // 20, resamples=100)
    honest = curves.calibration(positive, scores, bootstrap)
    assert honest.error < 0.03 < 0.2 < curves.calibration(positive, scores**0.25, bootstrap).error
    assert honest.brier.value == pytest.approx(oracle.brier_score_loss(positive, scores))
    assert sum(each.share.n for each in honest.bins) == 4000


def test_a_copied_text_links_its_threads():
    groups = linked_groups(["a", "a", "b", "c", None, None], [None, 7, 7, None, None, None])
    assert groups[0] == groups[1] == groups[2]
    assert len(set(groups)) == 4


@quick
@given(seeds, st.integers(2, 5))
def test_folds_keep_groups_whole_and_spread_the_rare_class(seed, folds):
    random = np.random.default_rng(seed)
    groups, labels = random.integers(150, size=400), random.random(400) < 0.15
    fold = grouped_folds(labels, groups, folds, seed)
    assert all(len(set(fold[groups == group])) == 1 for group in set(groups))
    assert np.ptp(np.bincount(fold[labels], minlength=folds)) <= 4
    assert np.ptp(np.bincount(fold, minlength=folds)) <= 20


def test_too_few_threads_for_the_folds_is_explained():
    with pytest.raises(UserError, match="only 2"):
        grouped_folds([0, 1, 0], ["a", "b", "b"], 3)


def test_the_interval_of_macro_f1_covers_the_truth_when_a_class_is_rare():
    joint = np.array([[0.52, 0.01, 0.08, 0], [0.01, 0.02, 0.01, 0], [0.09, 0.01, 0.24, 0], [0.005, 0, 0.003, 0.002]])
    true = np.mean(2 * np.diag(joint) / (joint.sum(axis=0) + joint.sum(axis=1)))
    random, bootstrap = np.random.default_rng(0), Bootstrap(np.arange(500) // 5, resamples=200)
    samples = (np.divmod(random.choice(16, 500, p=joint.ravel()), 4) for _ in range(150))
    intervals = [metrics.figures(*drawn, 4, bootstrap)["macro_f1"].ci for drawn in samples]
    assert np.mean([low <= true <= high for low, high in intervals]) >= 0.93


def test_figures_that_a_rare_class_would_bias_say_why_they_have_no_interval():
    truth, scores = sample(1, 2)
    truth[:3], scores, bootstrap = 2, np.column_stack([scores, np.zeros(60)]), Bootstrap(np.arange(60))
    ranking = curves.average_precision_figure(truth, scores, bootstrap)
    precision = metrics.figures(truth, scores.argmax(axis=1), 3, bootstrap)["macro_precision"]
    assert (ranking.ci, ranking.reason) == (None, curves.RARE_CLASS)
    assert precision.ci is None
    assert "never predicts" in precision.reason
