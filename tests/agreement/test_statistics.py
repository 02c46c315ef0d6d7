import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from annotation.core.agreement import NO_OVERLAP, NO_REPEATS, NO_VARIATION, Agreement
from annotation.core.bootstrap import Bootstrap
from annotation.core.errors import UserError
from annotation.core.raters import leans, pairwise, without
from annotation.core.ratings import BINARY, LEVELS, SET_LEVEL, Ratings, Scale
from benchmarks.agreement_coverage import coverage
from tests.agreement.support import ratings_of

CODES = (0, 1, 3, 7)
tables = st.lists(st.lists(st.sampled_from([None, *CODES]), min_size=4, max_size=4), min_size=1, max_size=15)


def measure(table, scale=BINARY):
    return Agreement(ratings_of(table, scale), Bootstrap(range(len(table)), resamples=50))


def oracle(table, level):
    return krippendorff.alpha(np.array(table, dtype=float).T, value_domain=CODES, level_of_measurement=level)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(tables, st.sampled_from(LEVELS))
def test_alpha_matches_an_independent_implementation(table, level):
    paired = [given for row in table if len(given := [value for value in row if value is not None]) > 1]
    alpha = measure(table, Scale(level, CODES)).alpha
    assert alpha.n == len(paired)
    if len({value for row in paired for value in row}) > 1:
        assert alpha.value == pytest.approx(oracle(table, level))
    else:
        assert (alpha.value, alpha.reason) == (None, NO_VARIATION if paired else NO_OVERLAP)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(tables, st.sampled_from(LEVELS))
def test_a_resample_gives_the_alpha_of_the_posts_it_drew(table, level):
    bootstrap = Bootstrap(range(len(table)), resamples=1)
    drawn = np.repeat(np.array(table, dtype=float), next(bootstrap.row_weights())[0].astype(int), axis=0)
    estimate = Agreement(ratings_of(table, Scale(level, CODES)), bootstrap).alpha_estimates[1]
    assume(np.isfinite(estimate))
    assert estimate == pytest.approx(oracle(drawn, level))


def test_raw_agreement_kappa_and_coincidences_by_hand():
    result = measure([[1, 1, 1], [1, 1, 0], [0, 0, 0], [0, 0, 0], [1, None, None]])
    chance = (5 / 12) ** 2 + (7 / 12) ** 2
    assert result.raw.value == pytest.approx(5 / 6)
    assert result.fleiss.value == pytest.approx((5 / 6 - chance) / (1 - chance))
    assert result.share(1).value == pytest.approx(5 / 12)
    assert result.coincidences.tolist() == [[6, 1], [1, 4]]
    assert result.disputed.tolist() == [1]


def test_no_variation_leaves_only_raw_agreement():
    result = measure([[0, 0]] * 20)
    assert (result.alpha.value, result.fleiss.value, result.raw.value) == (None, None, 1)


def test_no_ratings_at_all():
    result = measure([])
    assert {result.alpha.reason, result.raw.reason, result.fleiss.reason} == {NO_OVERLAP}


def test_sets_that_overlap_are_closer_than_sets_that_do_not():
    scale = Scale(SET_LEVEL, ((), (1,), (1, 2), (2, 3)))
    assert scale.distances[0].tolist() == [0, 1, 1, 1]
    assert scale.distances[2] == pytest.approx([1, 1 - 2 / 3 / 2, 0, 1 - 1 / 3 / 3])
    ratings = ratings_of([[(1,), (1, 2)], [(), (2, 3)]], scale)
    assert ratings.choosing([2]).value.tolist() == [0, 1, 0, 1]


def test_self_agreement_compares_a_person_only_with_themselves():
    post, rater, value = np.array([[0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 0, 0, 1], [1, 1, 0, 0, 0, 0, 1]])
    ratings, bootstrap = Ratings(post, rater, value, BINARY), Bootstrap([0, 1])
    assert Agreement(ratings, bootstrap, within_rater=True).alpha.value == 1
    assert Agreement(ratings[np.array([0, 2])], bootstrap, within_rater=True).alpha.reason == NO_REPEATS


def test_an_eager_rater_stands_out():
    table = [[post % 2, post % 2, max(post % 2, post % 4 == 0)] for post in range(80)]
    ratings, bootstrap = ratings_of(table, BINARY), Bootstrap(range(80))
    pairs = {(a, b): result.alpha.value for a, b, result in pairwise(ratings, bootstrap, [0, 1, 2])}
    assert pairs[0, 1] == 1
    assert pairs[0, 2] == pairs[1, 2] == pytest.approx(oracle([row[1:] for row in table], "nominal"))
    alpha, change = without(ratings, bootstrap, Agreement(ratings, bootstrap), 2)
    assert alpha.value == 1
    assert change.ci[0] > 0
    assert [lean.value for lean in leans(ratings, bootstrap, [0, 2])] == [-0.125, 0.25]


def test_the_interval_covers_a_known_alpha_and_narrows():
    covered, width = coverage(posts=400, trials=300, thread_size=4)
    assert 0.92 <= covered <= 0.98
    assert coverage(posts=1600, trials=20, thread_size=4)[1] == pytest.approx(width / 2, rel=0.15)


@pytest.mark.parametrize(("level", "codes"), [("fuzzy", (0, 1)), ("ratio", (-1, 1))])
def test_an_impossible_scale_is_refused(level, codes):
    with pytest.raises(UserError):
        Scale(level, codes)
