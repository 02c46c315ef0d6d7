"""Starts the work that keeps the queue in order. Nobody waits for it: the queue serves its last order meanwhile."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.core.progress import Reporter, Silent
from annotation.jobs.services import open_jobs, start_job
from annotation.models import Job, Project
from annotation.queue.filling import current_ranking, waiting
from models_app.active import setup
from models_app.active.curve import measure_curve
from models_app.active.models import Learning, Round
from models_app.active.ordering import order_queue
from models_app.models import Run

ORDER_JOB = f"{__name__}.order_job"
# Automatic rounds pause for this long at least, and so long that they take a small share of one processor.
PAUSE = timedelta(seconds=30)
PAUSE_FACTOR = 20
KEPT_JOBS = 10


def start_ordering(project: Project, run: Run | None = None, user: User | None = None) -> Job:
    params = {"project_id": project.pk, "run_id": run and run.pk}
    if same := open_jobs(project, ORDER_JOB).filter(state=Job.State.QUEUED, params=params).first():
        return same
    done = project.jobs.filter(handler=ORDER_JOB, state=Job.State.DONE).order_by("-pk")
    project.jobs.filter(pk__in=list(done.values_list("pk", flat=True)[KEPT_JOBS:])).delete()
    return start_job(project, ORDER_JOB, params, title="Order the queue", queue="quick", user=user)


def order_job(reporter: Reporter, *, project_id: int, run_id: int | None) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    run = setup.pool_scorers(project, setup.steering_field(project)).filter(pk=run_id or 0).first()
    if run_id and not run:
        raise UserError("That run can no longer order the queue.")
    started = timezone.now()
    ordered = order_queue(project, reporter, run)
    measure_curve(project, reporter)
    pause = max(PAUSE, PAUSE_FACTOR * (timezone.now() - started))
    Learning.objects.filter(project=project).update(quiet_until=timezone.now() + pause)
    return {"summary": f"The queue is ordered by {ordered.ordered_by}.", "url": reverse("active", args=[project.pk])}


def can_order(run: Run) -> bool:
    fields = run.project.scheme.predictable_fields
    return bool(fields) and setup.pool_scorers(run.project, setup.steering_field(run.project)).contains(run)


def order_by_finished_run(run: Run) -> None:
    """In the training's own process, so that `train` orders the queue with no worker running."""
    if run.kind == Run.Kind.MODEL and can_order(run):
        transaction.on_commit(lambda: order_queue(run.project, Silent(), run), robust=True)


def order_by_promoted_run(run: Run | None) -> None:
    """A run that its own job promotes orders the queue there."""
    if run and not (run.job and run.job.is_open) and can_order(run):
        start_ordering(run.project, run)


def reorder_where_due() -> None:
    now = timezone.now()
    for project in Project.objects.filter(learning=None, scheme_version__isnull=False):
        setup.learning_of(project)
    rested = Learning.objects.filter(Q(quiet_until=None) | Q(quiet_until__lte=now))
    changed = ~Q(checked_stamp=F("project__labels_stamp")) | Q(project__rounds=None)
    for learning in rested.filter(changed).exclude(strategy="random").select_related("project").distinct():
        project = learning.project
        # An import or a relabelling is still changing the labels.
        if project.jobs.filter(queue__in=["quick", "default"], state__in=Job.OPEN_STATES).exists():
            continue
        # Only one host wins this update.
        claim = Learning.objects.filter(pk=learning.pk, quiet_until=learning.quiet_until)
        if claim.update(checked_stamp=project.labels_stamp, quiet_until=now + PAUSE):
            start_if_due(project, learning)


def start_if_due(project: Project, learning: Learning) -> None:
    if not (project.serve_pool and project.tallies.exists() and project.scheme.predictable_fields):
        return
    last = setup.last_round(project)
    if last is None:
        if learning.retrain_every and not project.jobs.filter(handler=ORDER_JOB).exists():
            start_ordering(project)
    elif learning.retrain_every and abs(project.labels.count() - last.labels) >= learning.retrain_every:
        start_ordering(project)
    elif last.ranked and not waiting(current_ranking(project), 1):
        start_ordering(project, same_run(last))


def same_run(last: Round | None) -> Run | None:
    """The run that ordered the queue alone, if it still can."""
    return last.run if last and last.ranker == Round.Ranker.RUN and last.run and can_order(last.run) else None
