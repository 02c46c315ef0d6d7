import numpy as np
import pytest

from annotation.core.dawid_skene import fit
from annotation.core.ratings import BINARY, Ratings


def test_it_finds_the_careful_raters_and_beats_the_majority():
    random = np.random.default_rng(0)
    truth = (random.random(2000) < 0.3).astype(int)
    accuracy = np.array([0.95, 0.9, 0.6, 0.55, 0.55])
    table = np.where(random.random((2000, 5)) < accuracy, truth[:, None], 1 - truth[:, None])
    ratings = Ratings.from_table(table.tolist(), BINARY)
    model = fit(ratings, 5)
    decided = model.posterior(ratings).argmax(axis=1)
    assert model.confusion[:, 0, 0] == pytest.approx(accuracy, abs=0.05)
    assert model.prevalence[1] == pytest.approx(0.3, abs=0.04)
    assert (decided == truth).mean() > (table.mean(axis=1).round() == truth).mean() + 0.05


def test_without_overlap_all_raters_are_alike():
    model = fit(Ratings.from_table([[1, None], [None, 0]], BINARY), 2)
    assert model.confusion[0].tolist() == model.confusion[1].tolist()
