import numpy as np
import pytest

from annotation.core.bootstrap import Bootstrap, Figure


def mean(values, clusters, **options):
    columns = np.column_stack([values, np.ones(len(values))])
    return Bootstrap(clusters, **options).estimate(columns, lambda sums: sums[..., 0] / sums[..., 1], "No posts.")


def width(figure):
    return figure.ci[1] - figure.ci[0]


def test_copies_within_a_thread_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=50)
    copied = mean(np.repeat(values, 20), np.repeat(np.arange(50), 20))
    assert copied.n == 1000
    assert copied.ci == pytest.approx(mean(values, np.arange(50)).ci)


def test_grouping_many_clusters_keeps_the_width():
    values = np.random.default_rng(0).normal(size=40_000)
    assert width(mean(values, np.arange(40_000))) == pytest.approx(2 * 1.96 / 200, rel=0.1)


def test_ten_clusters_still_cover():
    random = np.random.default_rng(0)
    intervals = [mean(random.normal(size=10), np.arange(10), resamples=400).ci for _ in range(300)]
    assert 0.92 <= np.mean([low <= 0 <= high for low, high in intervals]) <= 0.98


def test_row_weights_and_totals_are_the_same_resamples():
    bootstrap, values = Bootstrap(list("aabcdd")), np.arange(6.0)
    assert np.concatenate([block @ values for block in bootstrap.row_weights()]) == pytest.approx(
        bootstrap.totals(values)
    )


@pytest.mark.parametrize(
    ("values", "clusters", "reason"),
    [([], [], "No posts."), (range(9), list("aaabbbccc"), "only 3 threads"), ([1] * 9, range(9), "same value")],
)
def test_a_missing_interval_says_why(values, clusters, reason):
    figure = mean(values, clusters)
    assert figure.ci is None
    assert reason in figure.reason


def test_a_figure_prints_and_survives_json():
    figure = Figure(0.5, 10, (0.25, 0.75))
    assert (str(figure), f"{figure:.0%}") == ("0.50 (0.25 to 0.75)", "50% (25% to 75%)")
    assert str(Figure.undefined("No posts.")) == "undefined"
    assert Figure.from_json(figure.to_json()) == figure
