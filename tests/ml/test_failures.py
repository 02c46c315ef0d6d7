"""Bad models, bad files and a machine at its limits."""

import errno
import json
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch

from annotation.core.errors import UserError
from models_app.ml.failures import clear_failures
from models_app.ml.registry import RECIPES, get_recipe, load_estimator, make_estimator
from tests.ml_support import easy_data, make_tiny_encoder


def fit(model, recipe="finetune", **options):
    return make_estimator(recipe, {"model": str(model), **options}).fit(easy_data())


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "copy")


def test_a_failed_download_names_the_model(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no route to host")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(UserError, match=r"some/model could not be downloaded \(no route to host\)"):
        fit("some/model", "embedding")


def test_folders_that_hold_no_model(copy, tmp_path):
    with pytest.raises(UserError, match="no model folder"):
        fit(tmp_path / "missing")
    (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match="could not be loaded"):
        fit(copy)
    (copy / "tokenizer.json").unlink()
    with pytest.raises(UserError, match="not a transformers model"):
        fit(copy)


def test_weights_that_leave_part_of_the_encoder_random(copy):
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(UserError, match="would be random"):
        fit(copy, "embedding")


def test_a_run_refuses_an_encoder_that_changed_under_it(copy, tmp_path):
    fit(copy, "embedding").save(tmp_path / "run")
    make_tiny_encoder(copy, "roberta")
    with pytest.raises(UserError, match="moved or changed"):
        load_estimator(tmp_path / "run")


def test_a_models_own_code_is_not_run(copy):
    config = json.loads((copy / "config.json").read_text())
    config |= {"model_type": "homemade", "auto_map": {"AutoConfig": "homemade.Config"}}
    (copy / "config.json").write_text(json.dumps(config))
    (copy / "homemade.py").write_text(f"open({str(copy / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="code of its own"):
        fit(copy)
    assert not (copy / "ran").exists()


def test_saved_arrays_are_never_unpickled(tmp_path):
    make_estimator("majority").fit(easy_data()).save(tmp_path)
    np.savez(tmp_path / "state.npz", a0=np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="allow_pickle"):
        load_estimator(tmp_path)


def test_a_full_disk_leaves_no_loadable_run(tmp_path, monkeypatch):
    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(UserError, match="disk is full"):
        make_estimator("majority").fit(easy_data()).save(tmp_path)
    with pytest.raises(UserError, match="files are gone"):
        load_estimator(tmp_path)


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_too_little_memory(allocate):
    with pytest.raises(UserError, match="too little memory"), clear_failures():
        allocate(2**55)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": "2.5"}, "whole number"),
        ({"epochs": 0}, "1 to 1000"),
        ({"learning_rate": "nan"}, "learning_rate must be"),
        ({"best_epoch": "perhaps"}, "yes or no"),
        ({"model": " "}, "needs the option model"),
        ({"colour": "red"}, "no option colour"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        get_recipe("finetune").resolve(options)


def test_every_preset_names_real_options_and_yields_to_given_ones():
    for recipe in RECIPES.values():
        for preset in recipe.presets:
            assert recipe.resolve(preset=preset.name).items() >= preset.options.items()
    options = get_recipe("gren_baseline").resolve({"adapt_epochs": "2"}, "gren")
    assert (options["adapt_epochs"], options["learning_rate"], options["dropout"]) == (2, 1e-5, 0.2)


def test_the_registry_is_light():
    script = "import sys, models_app.ml.registry; print({'torch', 'sklearn', 'scipy', 'django'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
