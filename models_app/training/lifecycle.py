"""Promotes runs, rolls back, and frees the space that they take."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotation import events, sql
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.jobs.services import start_job
from annotation.models import Annotation, Job, Label, Project
from annotation.posts import post_count
from models_app.ml.steps import clear_steps
from models_app.models import Run, SeenLabel
from models_app.training.artifacts import delete_files, require_files, storage_name
from models_app.training.models import ErasedText, Promotion, Training
from models_app.training.plan import Plan
from models_app.training.scoring import QUEUE

DELETE_BATCH = 5000
# Besides the active run, the newest keep their scores of unlabelled posts: as many as fit in KEPT_SCORES,
# and KEPT_POOLS at least.
KEPT_SCORES = 1_000_000
KEPT_POOLS = 3


def is_busy(run: Run) -> bool:
    return run.job is not None and run.job.is_open


def require_idle(run: Run) -> None:
    if is_busy(run):
        raise UserError(f"A job is working on “{run.name}”. Let it finish, or cancel it first.")


def can_be_active(run: Run) -> bool:
    return bool(run.artifact and run.training.finished and Plan.of(run).method.classifies)


def promote(run: Run, user: User | None = None) -> None:
    """Makes it the project's active model: the one behind suggestions and moderation."""
    require_files(run)
    if not can_be_active(run):
        raise UserError(f"Only a finished classifier can be the active model, and “{run.name}” is none.")
    with transaction.atomic():
        sql.lock(run.project)
        if not Run.objects.filter(pk=run.pk, active=True).exists():
            Promotion.objects.create(run=run, created_by=user)
            activate(run.project, run)


def activate(project: Project, run: Run | None) -> None:
    project.runs.filter(active=True).update(active=False)
    if run:
        run.active = True
        run.save(update_fields=["active"])
    transaction.on_commit(lambda: events.active_run_changed.send(Run, project=project, run=run))


def previous_promotion(project: Project) -> Promotion | None:
    return (
        Promotion.objects.filter(run__project=project, run__active=False, run__published__isnull=False)
        .order_by("pk")
        .last()
    )


@transaction.atomic
def roll_back(project: Project) -> Run | None:
    """Returns the model that is active again, or None if there was no earlier one and now none is."""
    sql.lock(project)
    if not project.runs.filter(active=True).exists():
        raise UserError("The project has no active model to roll back from.")
    previous = previous_promotion(project)
    Promotion.objects.filter(run__project=project, pk__gt=previous.pk if previous else 0).delete()
    activate(project, run := previous.run if previous else None)
    return run


def mark_stale(project: Project, fields: Iterable[str]) -> None:
    """The scheme has changed these fields' labels, so models no longer stand for what the labels mean."""
    project.runs.filter(kind=Run.Kind.MODEL, field__in=list(fields)).update(stale=True)


def remember_erased(post_ids: list[int]) -> None:
    seen = SeenLabel.objects.filter(post_id__in=post_ids, post__duplicate_group__isnull=False)
    sql.insert_rows(
        ErasedText, ["run_id", "duplicate_group"], list(seen.values_list("run_id", "post__duplicate_group"))
    )


def withdraw(run: Run) -> None:
    """From here on nothing uses the run."""
    with transaction.atomic():
        sql.lock(run.project)
        run.refresh_from_db()
        require_idle(run)
        if run.active:
            raise UserError(f"“{run.name}” is the active model. Promote another or roll back first.")
        run.published = None
        run.save(update_fields=["published"])
        Training.objects.filter(run=run).update(finished=None)


def start_deleting(run: Run, user: User | None = None) -> Job | None:
    """Returns None where the run was small enough to go at once."""
    if not run.predictions.all()[4 * DELETE_BATCH :].exists():
        delete_run(run)
        return None
    with transaction.atomic():
        withdraw(run)
        run.job = start_job(
            run.project, f"{__name__}.delete_job", {"run_id": run.pk}, title=f"Delete {run.name}", user=user
        )
        run.save(update_fields=["job"])
    return run.job


def delete_run(run: Run) -> None:
    withdraw(run)
    remove(run)


def delete_job(reporter: Reporter, *, run_id: int) -> dict[str, Any]:
    reporter.progress(0, 0, "Deleting predictions")
    for run in Run.objects.filter(pk=run_id):
        remove(run)
    return {"summary": "The run is deleted."}


def remove(run: Run) -> None:
    delete_in_batches(run.predictions.all())
    delete_in_batches(run.seen_labels.all())
    if run.kind == Run.Kind.MODEL:
        delete_files(storage_name(run))
    run.delete()
    # Kept pipeline steps share their weights with runs, so the space is free only once they go too.
    unfinished = Training.objects.filter(finished=None).exists()
    if not unfinished and not Job.objects.filter(queue=QUEUE, state__in=Job.OPEN_STATES).exists():
        clear_steps(settings.CACHE_FOLDER)


def delete_in_batches(rows: QuerySet[Any]) -> None:
    while rows.model.objects.filter(pk__in=rows.values("pk")[:DELETE_BATCH]).delete()[0]:
        pass


def prune_predictions(project: Project) -> None:
    """Keeps the database from growing with every retraining. What goes can be scored again from the run's page."""
    kept = max(KEPT_POOLS, KEPT_SCORES // max(post_count(project), 1))
    pools = project.runs.filter(training__covers_pool=True, active=False).order_by("-pk")
    for run in pools[kept:]:
        if not is_busy(run):
            Training.objects.filter(run=run).update(covers_pool=False, scored=0, truncated=0)
            judged = [model.objects.filter(post=OuterRef("post")) for model in (Label, Annotation)]
            delete_in_batches(run.predictions.filter(*(~Exists(rows) for rows in judged)))
