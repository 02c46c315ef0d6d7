"""What is particular to single recipes."""

from dataclasses import replace

import numpy as np
import pytest
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer, pipeline

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from models_app.ml.data import Context
from models_app.ml.neural import team
from models_app.ml.registry import make_estimator
from tests.ml_support import CUES, QUICK_TUNING, easy_data, easy_posts


class Curves(Silent):
    def __init__(self):
        self.points = []

    def point(self, series, x, y):
        self.points.append(y)


@pytest.fixture(scope="module")
def tuned(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    estimator = make_estimator("finetune", {"model": tiny_encoder, **QUICK_TUNING}, Context(Curves()))
    estimator.fit(easy_data(3)).save(folder)
    return estimator, str(folder / "model")


def test_a_fine_tuned_run_gives_the_same_scores_in_plain_transformers(tuned):
    estimator, folder = tuned
    texts = list(easy_posts(9, 3, seed=5).texts)
    answers = pipeline("text-classification", folder, top_k=None)(texts)
    plain = [
        [{item["label"]: item["score"] for item in answer}[name] for name in estimator.classes_] for answer in answers
    ]
    np.testing.assert_allclose(estimator.predict_proba(texts), plain, atol=0.02)


def test_fine_tuning_draws_a_falling_loss_curve(tuned):
    losses = tuned[0].context.reporter.points
    assert np.mean(losses[-5:]) < np.mean(losses[:5]) / 2


def test_the_best_epoch_is_kept_not_the_last(tiny_encoder):
    data = easy_data()
    contrary = replace(data, validation=replace(data.validation, labels=1 - data.validation.labels))
    options = {"model": tiny_encoder, **QUICK_TUNING, "warmup": 1, "learning_rate": 0.001}
    best, last = (make_estimator("finetune", options | {"best_epoch": keep}).fit(contrary) for keep in (True, False))
    assert best.report_["notes"] == ["Kept epoch 1 of 4, the best on the validation posts."]
    assert np.ptp(best.predict_proba(data.train.texts)[:, 1]) != np.ptp(last.predict_proba(data.train.texts)[:, 1])


@pytest.mark.parametrize("name", ["embedding", "finetune", "bert_cnn"])
def test_truncated_posts_are_counted_against_the_position_table(name, tiny_encoder, tmp_path):
    data = easy_data()
    texts = ["the " * 64, "the " * 65, "the " * 900, *data.train.texts[3:]]  # the table has 66 rows
    estimator = make_estimator(name, {"model": tiny_encoder}, Context(cache=tmp_path))
    assert estimator.fit(replace(data, train=replace(data.train, texts=texts))).report_["truncated"] == 2
    assert estimator.count_truncated([*texts, "a " * 99]) == 3


@pytest.mark.parametrize("name", ["ngram", "wordpiece_svm"])
def test_the_most_predictive_ngrams_are_the_cues(name, tiny_encoder):
    estimator = make_estimator(name, {} if name == "ngram" else {"model": tiny_encoder}).fit(easy_data())
    rows = estimator.report_["tables"][1]["rows"]
    assert {(row[0], row[1]) for row in rows[:3]} == {("hostile", cue) for cue in CUES[1]}


def test_a_ready_made_classifiers_labels_are_mapped_and_summed(tuned):
    estimator, folder = tuned
    options = {"model": folder, "labels": "insulting=hostile, HARMLESS=0"}
    mapped = make_estimator("pretrained", options).fit(easy_data()).predict_proba(["liars expel"])
    assert mapped[0, 1] == pytest.approx(estimator.predict_proba(["liars expel"])[0, 1:].sum(), abs=1e-5)
    with pytest.raises(UserError, match="label insulting means"):
        make_estimator("pretrained", {"model": folder}).fit(easy_data())
    with pytest.raises(UserError, match="LABEL=OPTION"):
        make_estimator("pretrained", {"model": folder, "labels": "toxic=1"}).fit(easy_data())


def test_a_multi_label_classifier_flags_by_its_highest_mapped_label(tuned, tmp_path):
    settings = {"problem_type": "multi_label_classification"}
    AutoModelForSequenceClassification.from_pretrained(tuned[1], **settings).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tuned[1]).save_pretrained(tmp_path)
    plain = pipeline("text-classification", str(tmp_path))("liars crooks")[0]
    estimator = make_estimator("pretrained", {"model": tmp_path, "labels": "insulting=1"}).fit(easy_data())
    assert estimator.predict_proba(["liars crooks"])[0, 1] == pytest.approx(plain["score"], abs=0.02)


def test_a_model_without_a_trained_head_is_no_ready_made_classifier(tiny_encoder):
    with pytest.raises(UserError, match="no trained classification head"):
        make_estimator("pretrained", {"model": tiny_encoder}).fit(easy_data())


def test_word_lists_match_whole_words_phrases_and_stars():
    estimator = make_estimator("wordlist", {"words": "\ufeffRat\r\n\r\ngo  home\r\nskurk*\r\n*害虫*\r\na+b"}).fit(
        easy_data()
    )
    flagged = ["a RAT!", "Go home now", "skurkarna", "他们是害虫啊", "a+b"]
    spared = ["separate", "go to my home", "storskurk", "aab", ""]
    assert estimator.predict_proba(flagged + spared).argmax(axis=1).tolist() == [1] * 5 + [0] * 5


def test_word_lists_name_options_by_code_or_name():
    data = easy_data(3, codes=[1, 2, 3])
    estimator = make_estimator("wordlist", {"words": "rat, 1\nliar;Hostile", "otherwise": "3"}).fit(data)
    assert estimator.predict_proba(["rat", "liar", "hello"]).argmax(axis=1).tolist() == [0, 1, 2]
    with pytest.raises(UserError, match="'term, option'"):
        make_estimator("wordlist", {"words": "rat"}).fit(data)


@pytest.mark.parametrize(("variant", "spaces"), [("symbolic", 7), ("neural", 2), ("neurosymbolic-full", 10)])
def test_the_search_reports_each_space_and_stops_on_time(variant, spaces, tiny_encoder, tmp_path):
    AutoModelForTokenClassification.from_pretrained(tiny_encoder, num_labels=4).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(tmp_path)
    options = {"variant": variant, "model": tiny_encoder, "tagger": tmp_path, "minutes": 0.001, "generations": 10**6}
    report = make_estimator("autobot", options).fit(easy_data()).report_
    weights = [row[1] for row in report["tables"][-1]["rows"]]
    assert len(weights) == spaces
    assert weights == sorted(weights, reverse=True)
    assert any("Time ran out" in note for note in report["notes"])


def test_doc2vec_infers_at_the_papers_vector_size():
    estimator = make_estimator("doc2vec", {"epochs": 3}).fit(easy_data())
    first, again = (estimator.predict_proba(easy_posts(200).texts) for _ in range(2))
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, again)


def test_two_processes_fine_tune_what_one_does(tiny_encoder, monkeypatch):
    def fit():
        options = {"model": tiny_encoder, **QUICK_TUNING, "epochs": 2, "batch_size": 19}  # the last batch is one post
        return make_estimator("finetune", options, Context(Curves())).fit(easy_data())

    alone = fit()
    monkeypatch.setattr(team, "team_size", lambda options: 2)
    together = fit()
    np.testing.assert_allclose(together.context.reporter.points, alone.context.reporter.points, atol=0.01)
    texts = easy_posts(20).texts
    np.testing.assert_allclose(together.predict_proba(texts), alone.predict_proba(texts), atol=0.05)


def test_the_cascade_names_a_target_only_for_what_it_finds():
    estimator = make_estimator("cascade", {"finder": "ngram", "classifier": "ngram"}).fit(easy_data(3))
    probabilities = estimator.predict_proba(["lovely thanks", "vermin expel", "liars crooks"])
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2]
    assert probabilities[1:, 0].tolist() == [0, 0]
    with pytest.raises(UserError, match="at least two targets"):
        estimator.fit(easy_data(2))
