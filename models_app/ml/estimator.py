"""The one interface of all recipes, in scikit-learn's manner.

The constructor only stores settings. `fit` starts afresh and returns the estimator. What it learns goes in attributes
that end in an underscore, and those are what `save` writes.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from models_app.ml.data import Context, TrainingData
from models_app.ml.failures import clear_failures
from models_app.ml.options import Recipe
from models_app.ml.storage import read_state, write_state

MANIFEST = "estimator.json"
SCORING_CHUNK = 2000
MAX_HIGHLIGHTS = 40


class Highlight(NamedTuple):
    """text[start:end] adds `weight` to the log-odds of the explained class."""

    start: int
    end: int
    weight: float


class Estimator:
    classes_: list[str]
    # {"notes": [sentence], "tables": [{"title", "columns", "rows"}], "truncated": training posts cut short}
    report_: dict[str, Any]
    # Binary fields only: the cut-off that the recipe itself chose on held-out posts. None leaves it to the caller.
    threshold_: float | None

    def __init__(self, recipe: Recipe, options: Mapping[str, Any], context: Context) -> None:
        self.recipe = recipe
        self.options = dict(options)
        self.context = context

    def fit(self, data: TrainingData) -> Self:
        self._check(data)
        self.__dict__ = {name: vars(self)[name] for name in ("recipe", "options", "context")}
        self.classes_ = list(data.classes)
        self.report_ = {"notes": [], "tables": [], "truncated": 0}
        self.threshold_ = None
        with clear_failures():
            self._fit(data)
            self.report_["truncated"] = self.count_truncated(data.train.texts)
        return self

    def predict_proba(self, texts: Sequence[str], domains: Sequence[str] | None = None) -> np.ndarray:
        """Shape (texts, classes), float32, rows summing to 1. A text's row does not depend on its neighbours."""
        domains = [""] * len(texts) if domains is None else domains
        parts = [np.zeros((0, len(self.classes_)))]
        with clear_failures():
            for some, their_domains in zip(chunked(texts, SCORING_CHUNK), chunked(domains, SCORING_CHUNK), strict=True):
                parts.append(self._predict_proba(some, their_domains))
        return np.concatenate(parts).astype(np.float32)

    def explain(self, text: str, domain: str = "") -> list[Highlight]:
        """How far the log-odds of a class fall when each word is left out. Long texts go by runs of words.

        The class is the positive one of a binary field, and otherwise to the predicted one.
        """
        words = [match.span() for match in re.finditer(r"\S+", text)]
        runs = chunked(words, max(1, -(-len(words) // MAX_HIGHLIGHTS)))
        spans = [(run[0][0], run[-1][1]) for run in runs]
        variants = [text, *(text[:start] + text[end:].lstrip() for start, end in spans)]
        context, self.context = self.context, replace(self.context, cache=None)  # variants are not posts
        try:
            probabilities = self.predict_proba(variants, [domain] * len(variants))
        finally:
            self.context = context
        class_index = 1 if len(self.classes_) == 2 else int(probabilities[0].argmax())
        chosen = probabilities[:, class_index].astype(np.float64).clip(1e-6, 1 - 1e-6)
        odds = np.log(chosen / (1 - chosen))
        return [Highlight(*span, float(odds[0] - without)) for span, without in zip(spans, odds[1:], strict=True)]

    def count_truncated(self, texts: Sequence[str]) -> int:
        """How many of the texts are longer than the model reads."""
        return 0

    def save(self, folder: Path) -> None:
        with clear_failures():
            folder.mkdir(parents=True, exist_ok=True)
            write_state(folder, {name: value for name, value in vars(self).items() if name.endswith("_")})
            self._save_parts(folder)
            # Written last: a folder without it is unfinished.
            manifest = {"recipe": self.recipe.name, "options": self.options}
            (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")

    def restore(self, folder: Path) -> Self:
        with clear_failures():
            vars(self).update(read_state(folder))
            self._restore_parts(folder)
        return self

    def note(self, sentence: str) -> None:
        self.report_["notes"].append(sentence)
        self.context.reporter.log(sentence)

    def add_table(self, title: str, columns: list[str], rows: list[list[Any]]) -> None:
        self.report_["tables"].append({"title": title, "columns": columns, "rows": rows})

    def add_scores(self, title: str, setting: str, scores: Mapping[Any, float]) -> None:
        """A table of held-out scores, as `selection_score` gives them."""
        measure = "Average precision" if len(self.classes_) == 2 else "Macro-F1"
        self.add_table(title, [setting, measure], [[key, round(score, 3)] for key, score in scores.items()])

    def _check(self, data: TrainingData) -> None:
        title, needs = self.recipe.title, self.recipe.needs
        if self.recipe.uses_labels and len(set(data.train.labels.tolist())) < 2:
            raise UserError(f"{title} needs training posts of at least two classes. Label more posts first.")
        if "target_domain" in needs and data.target_domain is None:
            raise UserError(f"{title} needs a target domain to move to.")
        if "teacher" in needs and data.base is None:
            raise UserError(f"{title} needs a trained run to learn from.")

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        raise NotImplementedError

    def _save_parts(self, folder: Path) -> None:
        """Write what is not plain state, such as a transformer's weights."""

    def _restore_parts(self, folder: Path) -> None:
        """Read what `_save_parts` wrote."""
