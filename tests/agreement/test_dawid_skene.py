import numpy as np
import pytest

from annotation.core.dawid_skene import UNDECIDED, confident_values, fit
from annotation.core.ratings import BINARY
from tests.agreement.support import ratings_of


def test_it_finds_the_careful_raters_and_beats_the_majority():
    random = np.random.default_rng(0)
    truth = (random.random(2000) < 0.3).astype(int)
    accuracy = np.array([0.95, 0.9, 0.6, 0.55, 0.55])
    table = np.where(random.random((2000, 5)) < accuracy, truth[:, None], 1 - truth[:, None])
    ratings = ratings_of(table.tolist(), BINARY)
    model = fit(ratings, 5)
    decided = model.posterior(ratings).argmax(axis=1)
    assert model.confusion[:, 0, 0] == pytest.approx(accuracy, abs=0.05)
    assert model.prevalence[1] == pytest.approx(0.3, abs=0.04)
    assert (decided == truth).mean() > (table.mean(axis=1).round() == truth).mean() + 0.05


def test_without_overlap_all_raters_are_alike():
    model = fit(ratings_of([[1, None], [None, 0]], BINARY), 2)
    assert model.confusion[0].tolist() == model.confusion[1].tolist()


def test_it_overturns_a_careless_majority_but_never_a_unanimous_one():
    truth = [post % 2 for post in range(200)]
    table = [[label, label, label, post // 2 % 2, post // 4 % 2] for post, label in enumerate(truth)]
    table += [[1, None, None, 0, 0], [None, None, None, 1, 1], [None, None, None, 1, 0]]
    ratings = ratings_of(table, BINARY)
    assert confident_values(fit(ratings, 5), ratings)[-3:].tolist() == [1, 1, UNDECIDED]
