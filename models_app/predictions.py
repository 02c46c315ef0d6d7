"""Creates and publishes runs and stores their predictions. This module is annotation's `PredictionStore`."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation import events, sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.wording import checked_name
from annotation.models import Project
from annotation.predictions import Predicted, RunInfo
from models_app.models import Prediction, Run

REPLACED = ["label", "score", "probabilities", "outcome", "out_of_fold"]


def create_run(project: Project, *, name: str, kind: str, field: str, **details: Any) -> Run:
    checked_name(name, "A run’s name")
    coded = project.scheme.field(field)
    if coded.type in ("text", "multiple"):
        raise UserError(f"A run predicts one option a post, and “{coded.label}” is not a single choice.")
    if project.runs.filter(name=name).exists():
        raise UserError(f"A run named “{name}” exists already. Choose another name.")
    details = {"classes": sorted(coded.codes), "scheme_version_id": project.scheme_version_id} | details
    return project.runs.create(name=name, kind=kind, field=field, **details)


def free_name(project: Project, stem: str) -> str:
    taken = set(project.runs.values_list("name", flat=True))
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def save_predictions(run: Run, rows: Iterable[Predicted], *, out_of_fold: bool = False) -> None:
    """Commits in short batches. A post's earlier prediction by this run is replaced."""
    updates = ", ".join(f"{column} = excluded.{column}" for column in REPLACED)
    for chunk in chunked(rows):
        with transaction.atomic():
            sql.insert_rows(
                Prediction,
                ["run_id", "post_id", *REPLACED],
                [
                    (run.pk, r.post_id, r.label, r.score, sql.as_json(r.probabilities), r.outcome, out_of_fold)
                    for r in chunk
                ],
                f"ON CONFLICT (post_id, run_id) DO UPDATE SET {updates}",
            )
            run.predictions_changed = timezone.now()
            run.save(update_fields=["predictions_changed"])


def publish(run: Run) -> None:
    run.published = timezone.now()
    run.save(update_fields=["published"])
    events.run_published.send(Run, project=run.project, run=run)


def published(project: Project) -> QuerySet[Run]:
    return project.runs.filter(published__isnull=False).order_by("-pk")


def find_run(project: Project, name: str) -> Run:
    if run := published(project).filter(name=name).first():
        return run
    names = ", ".join(published(project).values_list("name", flat=True)) or "none yet"
    raise UserError(f"“{project.name}” has no finished run named “{name}”. Its runs: {names}.")


def active_run(project: Project) -> Run | None:
    return published(project).filter(active=True).first()


def published_runs(project: Project) -> list[RunInfo]:
    return [RunInfo(*row) for row in published(project).values_list("pk", "name", "kind", "field")]


def read_predictions(run_id: int, post_ids: Sequence[int]) -> dict[int, Predicted]:
    columns = ["post_id", "label", "score", "probabilities", "outcome"]
    return {
        row[0]: Predicted(*row)
        for ids in chunked(post_ids)
        for row in Prediction.objects.filter(run_id=run_id, post_id__in=ids).values_list(*columns)
    }


def import_run(project: Project, name: str, field: str, rows: Iterable[Predicted], origin: str) -> RunInfo:
    run = project.runs.filter(name=name, kind=Run.Kind.IMPORTED, field=field).first()
    run = run or create_run(project, name=name, kind=Run.Kind.IMPORTED, field=field, origin=origin)
    save_predictions(run, rows)
    publish(run)
    return RunInfo(run.pk, run.name, run.kind, run.field)


def delete_imported_runs(project: Project, origin: str) -> None:
    project.runs.filter(kind=Run.Kind.IMPORTED, origin=origin).delete()


def suggestion(project: Project, post_id: int) -> dict[str, int] | None:
    found = Prediction.objects.filter(post_id=post_id, run__active=True, label__isnull=False)
    return dict(found.values_list("run__field", "label")) or None  # type: ignore[arg-type]


def stored_predictions(run: Run, post_ids: list[int]) -> dict[int, Sequence[Any]]:
    """(label, score, probabilities as JSON text, outcome) by post: quicker than `read_predictions` for many."""
    return {
        row[0]: row[1:]
        for ids in chunked(post_ids)
        for row in sql.rows(
            "SELECT post_id, label, score, probabilities, outcome FROM models_app_prediction"
            f" WHERE run_id + 0 = %s AND post_id IN ({sql.marks(ids)})",
            [run.pk, *ids],
        )
    }


def class_scores(run: Run, probabilities: str | None, score: float | None) -> list[float]:
    """From a stored prediction's columns. Empty where it has only a label."""
    return [1 - score, score] if score is not None and len(run.classes) == 2 else orjson.loads(probabilities or "[]")
