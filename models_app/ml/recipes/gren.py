"""Gren's pipelines (2023, sections 3.2 and 3.3).

Machine labels live only inside a step: they are never stored, and never trained on together with human ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from annotation.core.errors import UserError
from models_app.ml.data import Context, Examples, TrainingData
from models_app.ml.estimator import Estimator
from models_app.ml.neural.adaptation import LanguageModel, copy_encoder
from models_app.ml.recipes.pretrained_base import MODEL_FOLDER
from models_app.ml.recipes.transformer import Finetune, OnClassifier, adaptation_note
from models_app.ml.registry import get_recipe, load_estimator, make_estimator
from models_app.ml.sources import identity
from models_app.ml.steps import Steps
from models_app.ml.storage import link_tree, read_report

SVM_FOLDER = "svm"  # the pipeline's last SVM, which load_estimator reads like any run
MIN_MACHINE_POSTS = 20


def machine_labels(teacher: Estimator, texts: list[str]) -> Examples:
    """The teacher's labels. Of two classes, the highest scores are positive, as many as its probabilities expect."""
    teacher.context.reporter.progress(0, 0, f"Labelling {len(texts):,} posts")
    probabilities = teacher.predict_proba(texts)
    labels = probabilities.argmax(axis=1)
    if probabilities.shape[1] == 2:
        expected = np.clip(round(float(probabilities[:, 1].sum())), 1, len(texts) - 1)
        labels = (np.argsort(np.argsort(-probabilities[:, 1], kind="stable")) < expected).astype(np.int64)
    if len(set(labels.tolist())) < 2:
        raise UserError("The machine gave every unlabelled post the same label. It needs more human labels.")
    return Examples.of(texts, labels)


class Pipeline(OnClassifier):
    svm: Path | None = None

    def _steps(self, data: TrainingData) -> Path:
        """Run the steps and return the last one's folder."""
        raise NotImplementedError

    def _fit(self, data: TrainingData) -> None:
        self.steps = Steps(self.recipe.steps, self.context)
        self.source = str(self._steps(data) / MODEL_FOLDER)
        self.add_table("Steps", ["Step", "State", "Seconds"], self.steps.done)
        if self.svm:
            self.report_["tables"] += read_report(self.svm)["tables"][-1:]

    def _save_parts(self, folder: Path) -> None:
        super()._save_parts(folder)
        if self.svm:
            link_tree(self.svm, folder / SVM_FOLDER)

    def _options(self, recipe: str, prefix: str = "") -> dict[str, Any]:
        """The pipeline's options that a step's recipe takes. A prefix marks those that are the step's own."""
        shared = {name: self.options[name] for name in ("model", "max_length", "freeze_words")}
        own = {name.removeprefix(prefix): value for name, value in self.options.items() if name.startswith(prefix)}
        takes = {option.name for option in get_recipe(recipe).options}
        return get_recipe(recipe).resolve({name: value for name, value in (shared | own).items() if name in takes})

    def _step(self, recipe: str, options: dict[str, Any], inputs: Any, data: Callable[[Context], TrainingData]) -> Path:
        def build(context: Context) -> Estimator:
            return make_estimator(recipe, options, context).fit(data(context))

        return self._run([recipe, options, identity(options["model"]), inputs], build)

    def _run(self, inputs: Any, build: Callable[[Context], Estimator]) -> Path:
        folder = self.steps.run(inputs, build)
        self.report_["notes"] += [f"Step {len(self.steps.done)}: {note}" for note in read_report(folder)["notes"]]
        return folder

    def _adapt(self, data: TrainingData, domains: Sequence[str]) -> Path:
        texts = data.read_unlabelled(domains, self.options["adapt_posts"])
        unlabelled = TrainingData([], Examples.of([], []), unlabelled=lambda *_: texts, domains=[""])
        return self._step("adapt", self._options("adapt", "adapt_"), texts, lambda _: unlabelled)

    def _human_step(self, recipe: str, data: TrainingData, base: Path | None = None) -> Path:
        inputs = [data.contents(), base and base.name]
        return self._step(recipe, self._options(recipe), inputs, lambda _: replace(data, base=base))

    def _machine_step(
        self, recipe: str, data: TrainingData, teacher: Path, domains: Sequence[str], base: Path | None = None
    ) -> Path:
        held_out = set(data.validation.texts)  # they choose the threshold, so nothing trains on them
        texts = [text for text in data.read_unlabelled(domains, self.options["machine_posts"]) if text not in held_out]
        if len(texts) < MIN_MACHINE_POSTS:
            raise UserError(
                f"This pipeline needs at least {MIN_MACHINE_POSTS} unlabelled posts, and found {len(texts)}."
            )
        # An encoder is calibrated on people's labels. The new domain's SVM only imitates its teacher.
        validation = data.validation if base else Examples.of([], [])

        def labelled(context: Context) -> TrainingData:
            train = machine_labels(load_estimator(teacher, context), texts)
            return TrainingData(data.classes, train, validation, base=base)

        folder = self._step(recipe, self._options(recipe), [teacher.name, texts, base and base.name], labelled)
        self.report_["notes"].append(f"Step {len(self.steps.done)}: Trained on {len(texts):,} machine labels alone.")
        return folder


class Baseline(Pipeline):
    def _steps(self, data: TrainingData) -> Path:
        self.adapted = self._adapt(data, data.source_domains)
        return self._human_step("finetune", data, self.adapted)


class Automatic(Pipeline):
    def _steps(self, data: TrainingData) -> Path:
        adapted = self._adapt(data, data.source_domains)
        self.svm = self._human_step("wordpiece_svm", data)
        return self._machine_step("finetune", data, self.svm, data.source_domains, adapted)


class TransferBaseline(Baseline):
    def _steps(self, data: TrainingData) -> Path:
        baseline = super()._steps(data)
        options = self._options("adapt", "adapt_")
        texts = data.read_unlabelled([str(data.target_domain)], options["posts"])

        def readapt(context: Context) -> Estimator:
            """The trained encoder goes under the first step's language head, and then back under its own head."""
            trained = load_estimator(baseline, context)
            assert isinstance(trained, Finetune)
            language = LanguageModel(str(self.adapted / MODEL_FOLDER), options["max_length"], context.seed)
            copy_encoder(trained.classifier.model, language.model)
            trained.report_["notes"].clear()
            trained.note(adaptation_note(len(texts), *language.adapt(texts, options, context)))
            copy_encoder(language.model, trained.classifier.model)
            return trained

        return self._run(["readapt", baseline.name, options, texts], readapt)


class TransferAutomatic(Automatic):
    def _new_svm(self, data: TrainingData) -> Path:
        return self._machine_step("wordpiece_svm", data, super()._steps(data), [str(data.target_domain)])

    def _steps(self, data: TrainingData) -> Path:
        self.svm, target = self._new_svm(data), [str(data.target_domain)]
        return self._machine_step("finetune", data, self.svm, target, self._adapt(data, target))


class TransferSvm(TransferAutomatic):
    """The transfer stopped at its new SVM, which then does the scoring."""

    def _steps(self, data: TrainingData) -> Path:
        self.svm = self._new_svm(data)
        return self.svm

    @cached_property
    def scorer(self) -> Estimator:
        return load_estimator(Path(str(self.svm)))

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return self.scorer.predict_proba(texts)

    def count_truncated(self, texts: Sequence[str]) -> int:
        return 0

    def _save_parts(self, folder: Path) -> None:
        link_tree(Path(str(self.svm)), folder / SVM_FOLDER)

    def _restore_parts(self, folder: Path) -> None:
        self.svm = folder / SVM_FOLDER
