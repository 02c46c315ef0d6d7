import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.bootstrap import Bootstrap
from annotation.core.ratings import BINARY
from models_app.comparison.core.peers import as_peer
from models_app.comparison.core.three_way import BOTH_RIGHT, ONLY_A, ONLY_B, WRONG_ALIKE, ThreeWay
from models_app.comparison.core.words import over_represented
from models_app.ml import metrics, paired
from tests.agreement.support import ratings_of


@given(st.integers(2, 4).flatmap(lambda k: st.tuples(st.just(k), st.lists(st.tuples(*[st.integers(0, k - 1)] * 3)))))
def test_every_post_lands_in_the_one_cell_that_describes_it(case):
    classes, posts = case
    truth, a, b = np.array(posts, dtype=int).reshape(-1, 3).T
    table = ThreeWay(truth, a, b, np.arange(len(posts)), classes)
    assert table.cells.sum() == table.matrix.sum() == len(posts)
    for (human, first, second), column in zip(posts, table.columns, strict=True):
        assert table.matrix[human, first + classes * second] == posts.count((human, first, second))
        verdict = table.verdict(human, column)
        assert (verdict in (BOTH_RIGHT, ONLY_A)) == (first == human)
        assert (verdict in (BOTH_RIGHT, ONLY_B)) == (second == human)
        assert (verdict == WRONG_ALIKE) == (first == second != human)


@pytest.mark.parametrize("classes", [2, 5])
def test_figures_are_those_that_a_runs_own_page_gives(classes):
    truth, a, b, threads = np.random.default_rng(0).integers([[classes]] * 3 + [[40]], size=(4, 300))
    table, bootstrap = ThreeWay(truth, a, b, threads, classes), Bootstrap(threads)
    assert table.figures == [metrics.figures(truth, run, classes, bootstrap) for run in (a, b)]
    assert table.difference == paired.difference(table.headline, truth, a, b, classes, bootstrap)


def test_a_planted_word_stands_out_and_common_words_do_not():
    inside = [f"they said Vermin again in that thread {'very ' * 30}" for _ in range(12)]
    outside = ["they said hello again in that very thread"] * 200 + ["vermin in the cellar"]
    assert [(one.word, one.inside, one.outside) for one in over_represented(inside, outside)] == [("vermin", 12, 1)]
    assert over_represented(outside[:20], outside[20:]) == over_represented(inside, []) == []


def noisy(truth, rate, random):
    return truth ^ (random.random(len(truth)) < rate)


def test_a_run_is_set_against_single_people_on_the_same_posts():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=1500)
    first, second, as_good, worse = (noisy(truth, rate, random) for rate in (0.1, 0.1, 0.1, 0.3))
    table = [[x, y if post >= 100 else None] for post, (x, y) in enumerate(zip(first, second, strict=True))]
    ratings, bootstrap = ratings_of(table, BINARY), Bootstrap(np.arange(1500))
    as_good[100:200] = -1

    peer = as_peer(ratings, as_good, bootstrap)
    pairs = [np.concatenate([first[200:], second[200:]]), np.tile(as_good[200:], 2)]
    assert peer.among_people.n == peer.with_run.n == 1300
    assert peer.among_people.value == pytest.approx(krippendorff.alpha([first[200:], second[200:]]))
    assert peer.with_run.value == pytest.approx(krippendorff.alpha(pairs))
    assert peer.gap.ci[0] < 0 < peer.gap.ci[1]
    assert as_peer(ratings, worse, bootstrap).gap.ci[1] < 0
    assert as_peer(ratings, np.full(1500, -1), bootstrap).gap.value is None
