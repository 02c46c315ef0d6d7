"""The default recipe's head, its handling of domains, and the student."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.linear_model import Ridge

from annotation.core.errors import UserError
from models_app.ml.calibration import Calibration
from models_app.ml.data import Context, Examples
from models_app.ml.registry import make_estimator
from models_app.ml.ridge import Features, fit_head, solve
from tests.ml_support import easy_data, easy_posts


def random_features(count, rng):
    dense = rng.normal(size=(count, 100)).astype(np.float32) / 10
    return Features(dense, sparse.random(count, 50, 0.05, "csr", np.float32, rng))


def test_the_solver_equals_scikit_learns_weighted_ridge():
    rng = np.random.default_rng(0)
    features, targets, weights = random_features(80, rng), rng.normal(size=(80, 1)), rng.integers(0, 3, (80, 1))
    whole = np.hstack([features.dense, features.sparse.toarray()])
    theirs = Ridge(2, fit_intercept=False).fit(whole, targets[:, 0], weights[:, 0]).coef_
    np.testing.assert_allclose(whole.T @ solve(features, weights, targets, np.array(2.0))[:, 0], theirs, atol=0.01)


def test_out_of_fold_outputs_know_nothing_of_their_own_labels():
    rng = np.random.default_rng(0)
    features, posts = random_features(200, rng), Examples.of([""] * 200, rng.integers(0, 2, 200))
    prior = np.zeros((200, 1), np.float32)
    head, outputs = fit_head(features, prior, posts, 2, ((0.1,), (0.0,)), Context())
    assert np.corrcoef(head.outputs(features, prior)[:, 0], posts.labels)[0, 1] > 0.7
    assert abs(np.corrcoef(outputs[:, 0], posts.labels)[0, 1]) < 0.2


def test_a_changed_share_of_positives_is_recovered():
    rng = np.random.default_rng(0)
    margins = rng.normal(np.where(np.arange(20_000) < 2000, 1, -1))  # 10% positive; the true log-odds at 50% are 2x
    scores = np.column_stack([-margins, margins])
    calibration = Calibration(1.0, np.array([0, logit(0.3)]))
    assert calibration.estimate_share(scores, 0.3) == pytest.approx(0.1, abs=0.015)


def test_the_threshold_is_left_to_validation_posts_when_there_are_enough(tiny_encoder):
    estimator, data = make_estimator("embedding", {"model": tiny_encoder}), easy_data()
    assert estimator.fit(data).threshold_ is None
    assert 0.2 < estimator.fit(replace(data, validation=data.validation.take([0, 1]))).threshold_ < 0.6


def test_a_stated_prevalence_sets_the_new_domains_scores(tiny_encoder):
    data = easy_data(target_domain="south")
    estimator = make_estimator("embedding", {"model": tiny_encoder, "prevalence": 0.05}).fit(data)
    texts = data.unlabelled("south", 1000)
    assert estimator.predict_proba(texts, ["south"] * len(texts))[:, 1].mean() == pytest.approx(0.05, abs=1e-3)


def test_the_target_domains_own_labels_outweigh_the_prior(tiny_encoder):
    posts = easy_posts(160)
    south = np.arange(160) >= 100  # where the same words mean the opposite
    train = replace(posts, domains=np.where(south, "south", "north").tolist(), labels=posts.labels ^ south)
    estimator = make_estimator("embedding", {"model": tiny_encoder}).fit(easy_data(train=train, target_domain="south"))
    test = easy_posts(40, seed=3, domain="south")
    assert (estimator.predict_proba(test.texts, test.domains).argmax(axis=1) != test.labels).mean() > 0.9


def test_votes_count_as_soft_labels(tiny_encoder):
    data = easy_data()
    split = np.array(
        [label == 1 and "vermin" in text for text, label in zip(data.train.texts, data.train.labels, strict=True)]
    )
    soft = np.where(split[:, None], [0.45, 0.55], data.train.targets(2))

    def lead_of_vermin(train):
        estimator = make_estimator("embedding", {"model": tiny_encoder}).fit(replace(data, train=train))
        return np.diff(logit(estimator.predict_proba(["the filthy", "the vermin"], ["north"] * 2)[:, 1]))[0]

    assert lead_of_vermin(replace(data.train, soft=soft)) < lead_of_vermin(data.train) - 0.5


def test_a_student_follows_its_teacher_and_not_the_labels(tmp_path):
    make_estimator("wordlist", {"words": "river"}).fit(easy_data()).save(tmp_path)
    data = easy_data(base=tmp_path, validation=Examples.of([], []))
    student = make_estimator("student", {"model": ""}).fit(data)
    scores = student.predict_proba(["the lovely river town", "the filthy vermin town"])[:, 1]
    assert scores[0] > student.threshold_ > scores[1]
    with pytest.raises(UserError, match="another field"):
        student.fit(easy_data(3, base=tmp_path))
