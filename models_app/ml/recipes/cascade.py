from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotation.core.errors import UserError
from models_app.ml.curves import best_threshold
from models_app.ml.data import Context, Examples, TrainingData
from models_app.ml.estimator import Estimator
from models_app.ml.registry import get_recipe, load_estimator, make_estimator
from models_app.ml.sources import identity
from models_app.ml.steps import Steps
from models_app.ml.storage import link_tree

STAGES = ("finder", "classifier")


def _any_target(examples: Examples) -> Examples:
    soft = None if examples.soft is None else np.column_stack([examples.soft[:, 0], 1 - examples.soft[:, 0]])
    return replace(examples, labels=(examples.labels > 0).astype(np.int64), soft=soft)


def _which_target(examples: Examples) -> Examples:
    found = examples.take(np.flatnonzero(examples.labels > 0))
    soft = None if found.soft is None else found.soft[:, 1:] + 1e-6 * np.eye(found.soft.shape[1])[found.labels, 1:]
    return replace(found, labels=found.labels - 1, soft=None if soft is None else soft / soft.sum(1, keepdims=True))


class Cascade(Estimator):
    """One model finds hate, and a second names the target of what it found. Class 0 is "no hate"."""

    cutoff_: float

    def _fit(self, data: TrainingData) -> None:
        if not (data.train.labels == 0).any() or len(set(data.train.labels.tolist())) < 3:
            raise UserError("The cascade needs posts without hate, and hateful posts with at least two targets.")
        self.steps = Steps(self.recipe.steps, self.context)
        finding = replace(data, train=_any_target(data.train), validation=_any_target(data.validation))
        naming = replace(data, train=_which_target(data.train), validation=_which_target(data.validation))
        self.folders = [
            self._stage("finder", replace(finding, classes=[data.classes[0], "any"])),
            self._stage("classifier", replace(naming, classes=data.classes[1:])),
        ]
        self.finder, self.classifier = (load_estimator(folder, self.context) for folder in self.folders)
        self.cutoff_ = self._choose_cutoff(finding.validation)
        self.note(f"Posts that the first stage scores at {self.cutoff_:.2f} or more go on to the second.")
        self.add_table("Steps", ["Step", "State", "Seconds"], self.steps.done)

    def _stage(self, stage: str, data: TrainingData) -> Path:
        recipe = get_recipe(self.options[stage])
        takes_model = self.options["model"] and any(option.name == "model" for option in recipe.options)
        options = recipe.resolve({"model": self.options["model"]} if takes_model else {})

        def build(context: Context) -> Estimator:
            return make_estimator(recipe.name, options, context).fit(data)

        inputs: list[object] = [
            recipe.name,
            options,
            identity(options["model"]) if "model" in options else "",
            data.contents(),
        ]
        if "unlabelled" in recipe.needs:
            inputs += [data.target_domain, list(data.domains), data.read_unlabelled(data.domains, 100_000)]
        return self.steps.run(inputs, build)

    def _choose_cutoff(self, validation: Examples) -> float:
        if self.finder.threshold_ is not None:
            return self.finder.threshold_
        scores = self.finder.predict_proba(validation.texts, validation.domains)[:, 1]
        return best_threshold(validation.labels == 1, scores) or 0.5

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        for stage in (self.finder, self.classifier):
            stage.context = self.context
        hate = self.finder.predict_proba(texts, domains)[:, 1]
        # Below the cut-off "no hate" must win, and above it a target, so that the top class is the cascade's answer.
        asked = np.where(hate >= self.cutoff_, 1, (0.5 * hate / max(self.cutoff_, 1e-9)).clip(min=1e-6))[:, None]
        # The second stage reads every post, as it is also judged alone, on those that the first stage missed too.
        return np.hstack([1 - asked, asked * self.classifier.predict_proba(texts, domains)])

    def count_truncated(self, texts: Sequence[str]) -> int:
        return max(self.finder.count_truncated(texts), self.classifier.count_truncated(texts))

    def _save_parts(self, folder: Path) -> None:
        for stage, source in zip(STAGES, self.folders, strict=True):
            link_tree(source, folder / stage)

    def _restore_parts(self, folder: Path) -> None:
        self.folders = [folder / stage for stage in STAGES]
        self.finder, self.classifier = (load_estimator(stage, self.context) for stage in self.folders)
