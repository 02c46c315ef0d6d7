import pytest

from models_app.ml.estimator import Estimator


@pytest.fixture
def fits(monkeypatch):
    """The TrainingData of every real fit, in order."""
    given, fit = [], Estimator.fit
    monkeypatch.setattr(Estimator, "fit", lambda self, data: given.append(data) or fit(self, data))
    return given
