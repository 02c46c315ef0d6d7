"""Fits a run's model, chooses its threshold on validation posts, and records the labels that it saw."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from time import monotonic
from typing import Any

import numpy as np
from django.db import transaction

from annotation import sql
from annotation.core.bootstrap import Bootstrap
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.domains import domains
from annotation.models import Post
from annotation.posts import ids_among
from models_app.ml import curves, metrics
from models_app.ml.data import Examples, TrainingData
from models_app.ml.estimator import Estimator
from models_app.ml.registry import make_estimator
from models_app.models import Run, SeenLabel
from models_app.training import artifacts
from models_app.training.dataset import Unlabelled, class_names, examples, model_codes
from models_app.training.labelled import Labelled, check_counts, training_labels, validation_labels
from models_app.training.models import ErasedText
from models_app.training.plan import Plan
from models_app.training.reporters import Recording

LIBRARIES = ("hate-speech-workbench", "numpy", "scipy", "scikit-learn", "torch", "transformers", "gensim")
FEW_POSITIVES = 10
# The source of the labels that a run's base or teacher saw.
INHERITED = "base run"


@dataclass
class Fitted:
    model: Estimator
    threshold: float | None
    notes: list[str]
    validation: Examples
    validation_scores: np.ndarray


def fit(
    run: Run, train: Sequence[Labelled], validation: Sequence[Labelled], unlabelled: Unlabelled, reporter: Reporter
) -> Fitted:
    plan = Plan.of(run)
    data = TrainingData(
        classes=class_names(run),
        codes=model_codes(run),
        train=examples(run, train),
        validation=examples(run, validation),
        unlabelled=unlabelled,
        domains=domains(run.project),
        target_domain=plan.test_domain,
        base=artifacts.model_folder(base_of(run)) if plan.base else None,
    )
    model = make_estimator(plan.recipe, plan.options, artifacts.context(run, reporter)).fit(data)
    held_out, scores, threshold, notes = data.validation, np.zeros((0, len(data.classes))), None, []
    if plan.method.classifies:
        scores = model.predict_proba(held_out.texts, held_out.domains)
    if plan.method.classifies and len(data.classes) == 2:
        threshold, note = choose_threshold(model, held_out.labels, scores[:, 1])
        notes.append(note)
    return Fitted(model, threshold, notes + unlabelled.note(plan.test_domain), held_out, scores)


def base_of(run: Run) -> Run:
    name = Plan.of(run).base
    if base := run.project.runs.filter(name=name).first():
        return base
    raise UserError(f"The run “{name}”, which this one builds on, has been deleted.")


def choose_threshold(model: Estimator, labels: np.ndarray, scores: np.ndarray) -> tuple[float, str]:
    """The threshold, and a sentence on where it comes from."""
    if model.threshold_ is not None:
        return float(model.threshold_), "The recipe set the threshold itself, without test labels."
    threshold = curves.best_threshold(labels, scores)
    if threshold is None:
        return 0.5, "The threshold is 0.5, as choosing one takes labelled validation posts of both classes."
    positives = int(labels.sum())
    caution = f" Only {positives} of them are positive, so it is rough." if positives < FEW_POSITIVES else ""
    return threshold, f"The threshold gives the highest F1 on the {len(labels):,} validation posts.{caution}"


def fit_and_store(run: Run, reporter: Reporter) -> Estimator:
    plan, started = Plan.of(run), monotonic()
    reporter.progress(0, 0, "Reading the labels")
    train = training_labels(run.project, plan)
    if plan.method.uses_labels:
        check_counts(run.project, plan, Counter(row.code for row in train))
    validation = validation_labels(run.project, plan, train)
    reporter.log(f"Training on {len(train):,} labelled posts, with {len(validation):,} for validation.")
    fitted = fit(run, train, validation, Unlabelled(run.project), recording := Recording(reporter))
    seconds = monotonic() - started
    reporter.progress(0, 0, "Saving the model")
    record_seen(run, train, validation)
    artifacts.store(run, fitted.model)
    run.threshold, run.metrics = fitted.threshold, {"validation": validation_figures(fitted)}
    run.report = fitted.model.report_ | {
        "notes": fitted.notes + fitted.model.report_["notes"],
        "curves": recording.curves(),
    }
    save_fit(run, seconds)
    return fitted.model


@transaction.atomic
def save_fit(run: Run, seconds: float) -> None:
    run.versions, run.training.seconds = versions(), seconds
    run.training.save(update_fields=["seconds"])
    run.save(update_fields=["artifact", "threshold", "metrics", "report", "versions"])


def validation_figures(fitted: Fitted) -> dict[str, Any]:
    """For choosing between runs. They flatter each, as it was tuned on these posts."""
    truth, scores = fitted.validation.labels, fitted.validation_scores
    bootstrap = Bootstrap(np.asarray(fitted.validation.groups))
    figures = metrics.figures(truth, metrics.decide(scores, fitted.threshold), scores.shape[1], bootstrap)
    figures["average_precision"] = curves.average_precision_figure(truth, scores, bootstrap)
    return {name: figure.to_json() for name, figure in figures.items()}


def record_seen(run: Run, train: Iterable[Labelled], validation: Iterable[Labelled] = ()) -> None:
    """What its base learnt from, this run has learnt from too."""
    seen: dict[int, tuple[Any, ...]] = {row.id: (row.code, "validation", row.source) for row in validation}
    if Plan.of(run).base:
        erased = base_of(run).erased_texts.values_list("duplicate_group", flat=True)
        sql.insert_rows(ErasedText, ["run_id", "duplicate_group"], [(run.pk, group) for group in erased])
        for pk, code, role in base_of(run).seen_labels.values_list("post_id", "code", "role"):
            if role == "train" or pk not in seen:
                seen[pk] = (code, role, INHERITED)
    seen |= {row.id: (row.code, "train", row.source) for row in train}
    run.seen_labels.all().delete()
    for ids in chunked(seen):
        with transaction.atomic():
            # Posts can be erased while a model trains.
            rows = [(run.pk, pk, *seen[pk]) for pk in sorted(ids_among(Post.objects.all(), ids))]
            sql.insert_rows(SeenLabel, ["run_id", "post_id", "code", "role", "source"], rows)


def versions() -> dict[str, str]:
    found = {"python": python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
