import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from models_app.ml.data import Context, no_unlabelled
from models_app.ml.recipes.transformer import Finetune
from models_app.ml.registry import load_estimator, make_estimator
from models_app.ml.steps import clear_steps
from tests.ml_support import easy_data, easy_posts


@pytest.fixture
def fit(tiny_encoder, tmp_path):
    def fit(name, data=None, reporter=None, **options):
        context = Context(reporter or Silent(), tmp_path / "cache")
        options = {"model": tiny_encoder, "epochs": 1} | options
        return make_estimator(name, options, context).fit(data or easy_data(target_domain="south"))

    return fit


def states(estimator):
    return [row[1] for row in estimator.report_["tables"][0]["rows"]]


def test_pipelines_share_finished_steps(fit):
    assert states(fit("gren_baseline")) == ["trained", "trained"]
    assert states(fit("gren_automatic")) == ["reused", "trained", "trained"]
    assert states(fit("gren_transfer_svm")) == ["reused"] * 3 + ["trained"]
    assert states(fit("gren_transfer_automatic")) == ["reused"] * 4 + ["trained"] * 2


def test_a_changed_label_or_option_redoes_only_what_depends_on_it(fit):
    data = easy_data()
    fit("gren_baseline", data)
    relabelled = replace(data, train=replace(data.train, labels=np.r_[1, data.train.labels[1:]]))
    assert states(fit("gren_baseline", relabelled)) == ["reused", "trained"]
    assert states(fit("gren_baseline", data, dropout=0.3)) == ["reused", "trained"]
    assert states(fit("gren_baseline", data, adapt_masking=0.3)) == ["trained", "trained"]


def test_a_crashed_pipeline_resumes(fit):
    class Crashing(Silent):
        def progress(self, done, total, message=""):
            if message.startswith("Step 3 of 3") and done:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit("gren_automatic", reporter=Crashing())
    assert states(fit("gren_automatic")) == ["reused", "reused", "trained"]


def test_the_automatic_encoder_trains_on_machine_labels_alone(fit, monkeypatch):
    seen, real_fit = [], Finetune._fit
    monkeypatch.setattr(Finetune, "_fit", lambda self, data: (seen.append(data), real_fit(self, data)))
    pool = easy_posts(40, seed=9).texts
    data = easy_data()
    fit("gren_automatic", replace(data, unlabelled=lambda *_: [*pool, *data.validation.texts]))
    assert set(seen[0].train.texts) == set(pool) - set(data.validation.texts)


def test_the_transferred_baseline_keeps_its_head_and_moves_its_encoder(fit, tmp_path):
    for name in ("gren_baseline", "gren_transfer_baseline"):
        fit(name).save(tmp_path / name)
    before, after = (load_file(path) for path in sorted(tmp_path.glob("gren*/model/model.safetensors")))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert "bert.encoder.layer.0.output.dense.weight" in changed
    assert not {name for name in changed if "classifier" in name or "pooler" in name}


def test_a_run_outlives_its_steps(fit, tmp_path):
    estimator = fit("gren_automatic")
    expected = estimator.predict_proba(["filthy vermin"])
    estimator.save(tmp_path / "run")
    clear_steps(tmp_path / "cache")
    assert not list((tmp_path / "cache" / "steps").glob("*/"))
    np.testing.assert_allclose(load_estimator(tmp_path / "run").predict_proba(["filthy vermin"]), expected)
    assert load_estimator(tmp_path / "run" / "svm").predict_proba(["filthy vermin"])[0, 1] > 0.5


@pytest.mark.parametrize("name", ["embedding", "finetune", "bert_cnn"])
def test_an_adapted_model_is_a_base_that_can_then_be_deleted(name, fit, tmp_path):
    adapted = fit("adapt", epochs=3, learning_rate=0.003)
    before, after = (float(word) for word in adapted.report_["notes"][0].split()[-4::2])
    assert after < before
    adapted.save(tmp_path / "base")
    estimator = make_estimator(name, {"model": "/no/such/model"}).fit(easy_data(base=tmp_path / "base"))
    expected = estimator.predict_proba(["filthy vermin"])
    estimator.save(tmp_path / "run")
    shutil.rmtree(tmp_path / "base")
    np.testing.assert_allclose(load_estimator(tmp_path / "run").predict_proba(["filthy vermin"]), expected, atol=1e-5)


def test_missing_ingredients_are_named(fit):
    with pytest.raises(UserError, match="target domain"):
        fit("gren_transfer_baseline", easy_data())
    with pytest.raises(UserError, match="at least 20 posts"):
        fit("gren_baseline", easy_data(unlabelled=no_unlabelled))
