"""Recipes whose model is a whole transformer: fine-tuned, adapted to a domain, or ready-made."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from annotation.core.errors import UserError
from models_app.ml.data import TrainingData
from models_app.ml.neural import team
from models_app.ml.neural.adaptation import LanguageModel
from models_app.ml.neural.classifier import Classifier, kept_epoch
from models_app.ml.recipes.pretrained_base import MODEL_FOLDER, OnPretrained


class OnClassifier(OnPretrained):
    @cached_property
    def classifier(self) -> Classifier:
        return Classifier.trained(self.source, self.options["max_length"])

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return softmax(self.classifier.logits(texts), axis=1)

    def count_truncated(self, texts: Sequence[str]) -> int:
        return self.classifier.tokenizer.count_truncated(texts)


class Finetune(OnClassifier):
    def _fit(self, data: TrainingData) -> None:
        self._choose_source(data)
        self.context.reporter.progress(0, 0, "Loading the model")
        if (size := team.team_size(self.options)) > 1:
            self.note(f"Trained on {size} devices, each with a share of every batch.")
            self.classifier, scores = team.fine_tune(size, self.source, data, self.options, self.context)
        else:
            self.classifier = Classifier.untrained(self.source, data.classes, self.options, self.context.seed)
            scores = self.classifier.fine_tune(data, self.options, self.context)
        if scores:
            self.note(f"Kept epoch {kept_epoch(scores)} of {len(scores)}, the best on the validation posts.")
            self.add_scores("Epochs", "Epoch", dict(enumerate(scores, start=1)))

    def _save_parts(self, folder: Path) -> None:
        self.classifier.save(folder / MODEL_FOLDER)


class Adapt(OnPretrained):
    """Learns a domain's language from its unlabelled posts. The result is a base for other runs, not a classifier."""

    def _fit(self, data: TrainingData) -> None:
        self._choose_source(data)
        domains = data.source_domains if data.target_domain is None else [data.target_domain]
        texts = data.read_unlabelled(domains, self.options["posts"])
        self.context.reporter.progress(0, 0, "Loading the model")
        self.language = LanguageModel(self.source, self.options["max_length"], self.context.seed)
        if self.language.missing:
            self.note("This model came without a language head, so it had to learn one: expect a high perplexity.")
        self.note(adaptation_note(len(texts), *self.language.adapt(texts, self.options, self.context)))
        if truncated := self.language.tokenizer.count_truncated(texts):
            self.note(f"{truncated:,} of these posts were cut at {self.language.tokenizer.max_length} tokens.")

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        raise UserError("An adapted language model scores no posts. Use it as the base of another run.")

    def _save_parts(self, folder: Path) -> None:
        self.language.model.save_pretrained(folder / MODEL_FOLDER)
        self.language.tokenizer.stock.save_pretrained(folder / MODEL_FOLDER)


def adaptation_note(posts: int, before: float, after: float) -> str:
    return f"Adapted with {posts:,} posts. Perplexity on the held-out eleventh: {before:.1f} before, {after:.1f} after."


class ReadyMade(OnClassifier):
    """Someone else's classifier, with its labels mapped to the field's options."""

    mapping_: np.ndarray  # (the model's labels, classes)

    def _fit(self, data: TrainingData) -> None:
        self._choose_source(data)
        config = self.classifier.model.config
        labels = [config.id2label[index] for index in range(config.num_labels)]
        given = self._given_mapping(labels)
        indices = [data.class_index(given.get(label.casefold(), label)) for label in labels]
        if None in indices:
            raise UserError(
                f"Say what the model's label {labels[indices.index(None)]} means, as in labels='{labels[0]}="
                f"{data.classes[0]}'. Its labels: {', '.join(labels)}. The field's options: {', '.join(data.classes)}."
            )
        if self._independent_labels() and len(data.classes) != 2:
            raise UserError("This model scores each label apart, so it suits only a field with two options.")
        self.mapping_ = np.eye(len(data.classes))[np.array(indices)]
        rows = [[label, data.classes[row.argmax()]] for label, row in zip(labels, self.mapping_, strict=True)]
        self.add_table("Label mapping", ["The model's label", "Option"], rows)
        self.note("Whatever this model was trained on is unknown here: it may have seen public test posts.")

    def _given_mapping(self, labels: list[str]) -> dict[str, str]:
        pairs = [pair.rpartition("=") for pair in self.options["labels"].replace("\n", ",").split(",") if pair.strip()]
        given = {label.strip().casefold(): option for label, _, option in pairs}
        if not set(given) <= {label.casefold() for label in labels}:
            raise UserError(f"Write labels as LABEL=OPTION, with the model's own labels: {', '.join(labels)}.")
        return given

    def _independent_labels(self) -> bool:
        config = self.classifier.model.config
        return config.num_labels == 1 or config.problem_type == "multi_label_classification"

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        if not self._independent_labels():
            return super()._predict_proba(texts, domains) @ self.mapping_
        positive = (expit(self.classifier.logits(texts)) * self.mapping_[:, 1]).max(axis=1)
        return np.column_stack([1 - positive, positive])
