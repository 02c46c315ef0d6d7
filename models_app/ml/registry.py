"""The way in: look a recipe up, make its estimator, or load a saved one. Importing this loads no torch or sklearn."""

import json
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from annotation.core.errors import UserError
from models_app.ml.catalogue import CATALOGUE
from models_app.ml.data import Context
from models_app.ml.estimator import MANIFEST, Estimator
from models_app.ml.options import Recipe

DEFAULT_RECIPE = "embedding"
RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in CATALOGUE}


def get_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[name]


def make_estimator(
    name: str, options: Mapping[str, Any] | None = None, context: Context | None = None, preset: str | None = None
) -> Estimator:
    recipe = get_recipe(name)
    module, class_name = recipe.estimator.split(":")
    estimator_class = getattr(import_module(f"models_app.ml.recipes.{module}"), class_name)
    return estimator_class(recipe, recipe.resolve(options, preset), context or Context())


def load_estimator(folder: Path, context: Context | None = None) -> Estimator:
    """The estimator that `save` left in a folder. The folder holds JSON, arrays and safetensors: nothing is run."""
    if not (folder / MANIFEST).is_file():
        raise UserError("This run's model files are gone. Train it again.")
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    return make_estimator(manifest["recipe"], manifest["options"], context).restore(folder)
