"""What every recipe promises, on a tiny encoder and easy posts."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from annotation.core.errors import UserError
from models_app.ml.data import Context
from models_app.ml.registry import RECIPES, load_estimator, make_estimator
from tests.ml_support import CUES, QUICK_TUNING, easy_data, easy_posts

ODD_TEXTS = ["", " ", "😀", "[SEP] <pad> [MASK]", "a\x00b", "vermin " * 500]
QUICK = QUICK_TUNING | {"generations": 1, "vector_size": 16, "finder": "ngram", "filters": 8, "adapt_posts": 40}
CASES = [
    (name, n_classes)
    for name, recipe in RECIPES.items()
    for n_classes in (2, 3)
    if recipe.classifies and ("gate" not in recipe.needs or n_classes == 3)
]


@pytest.fixture(scope="module")
def teachers(tmp_path_factory, tiny_encoder):
    folders = {n_classes: tmp_path_factory.mktemp("teacher") for n_classes in (2, 3)}
    for n_classes, folder in folders.items():
        make_estimator("finetune", {"model": tiny_encoder, **QUICK_TUNING}).fit(easy_data(n_classes)).save(folder)
    return folders


@pytest.fixture
def prepare(tiny_encoder, teachers):
    def prepare(name, n_classes, context=None):
        recipe = RECIPES[name]
        words = "\n".join(f"{cue}, {index}" for index in range(1, n_classes) for cue in CUES[index])
        model = str(teachers[n_classes] / "model") if name == "pretrained" else tiny_encoder
        wanted = QUICK | {"model": model, "words": words} | ({"epochs": 100} if name == "doc2vec" else {})
        options = {option.name: wanted[option.name] for option in recipe.options if option.name in wanted}
        data = easy_data(
            n_classes,
            target_domain="south" if "target_domain" in recipe.needs else None,
            base=teachers[n_classes] if "teacher" in recipe.needs else None,
        )
        return make_estimator(name, options, context), data

    return prepare


@pytest.mark.parametrize(("name", "n_classes"), CASES)
def test_learns_scores_saves_and_explains(name, n_classes, prepare, tmp_path):
    estimator, data = prepare(name, n_classes, Context(cache=tmp_path / "cache"))
    assert estimator.fit(data) is estimator
    test = easy_posts(60, n_classes, seed=2)
    texts, domains = [*test.texts, *ODD_TEXTS], ["north"] * 60 + ["unheard of"] * len(ODD_TEXTS)
    probabilities = estimator.predict_proba(texts, domains)

    assert probabilities.shape == (len(texts), n_classes)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    if name != "majority":
        assert (probabilities[:60].argmax(axis=1) == test.labels).mean() > (0.55 if name == "doc2vec" else 0.8)
    assert estimator.predict_proba([]).shape == (0, n_classes)
    json.dumps(estimator.report_, allow_nan=False)

    estimator.save(tmp_path / "run")
    assert {path.suffix for path in (tmp_path / "run").rglob("*.*")} <= {".json", ".npz", ".safetensors"}
    loaded = load_estimator(tmp_path / "run")
    assert (loaded.report_, loaded.threshold_) == (estimator.report_, estimator.threshold_)
    np.testing.assert_allclose(loaded.predict_proba(texts, domains), probabilities, atol=0.02)
    np.testing.assert_allclose(loaded.predict_proba(texts[3:4], domains[3:4]), probabilities[3:4], atol=0.02)

    text = "the people are vermin today"
    highlights = loaded.explain(text, "north")
    assert [text[start:end] for start, end, _ in highlights] == text.split()
    both = loaded.predict_proba([text, "the people are today"], ["north"] * 2)
    whole, without = both[:, 1 if n_classes == 2 else both[0].argmax()].clip(1e-6, 1 - 1e-6)
    assert highlights[3].weight == pytest.approx(logit(whole) - logit(without), abs=0.1)
    if name in ("embedding", "ngram", "wordlist", "student"):
        assert max(highlights, key=lambda highlight: highlight.weight) == highlights[3]


@pytest.mark.parametrize("name", [name for name, n_classes in CASES if n_classes == 3 and "transfer" not in name])
def test_fitting_again_starts_afresh_and_repeats_exactly(name, prepare):
    estimator, data = prepare(name, 3)
    data = replace(data, train=data.train.take(range(36)))
    first = estimator.fit(data).predict_proba(data.validation.texts)
    np.testing.assert_array_equal(estimator.fit(data).predict_proba(data.validation.texts), first)


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.uses_labels])
def test_one_class_is_refused(name, prepare):
    estimator, data = prepare(name, 2)
    with pytest.raises(UserError, match="at least two classes"):
        estimator.fit(replace(data, train=data.train.take([0, 2, 4])))


@pytest.mark.parametrize("name", ["embedding", "ngram", "finetune", "embedding_svm", "autobot", "bert_cnn"])
def test_survives_two_posts_an_unseen_class_and_no_validation(name, prepare):
    estimator, data = prepare(name, 3)
    estimator.fit(replace(data, train=data.train.take([0, 2]), validation=data.validation.take([])))
    probabilities = estimator.predict_proba(data.validation.texts)
    assert np.isfinite(probabilities).all()
    assert probabilities[:, 1].mean() < 1 / 3
