"""Starts, cancels and retries long work. A handler is `handler(reporter, **params) -> dict`."""

import logging
from collections import Counter
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.jobs.tasks import supervise
from annotation.models import Job, Project, Worker

# A running job or a worker that has been silent for this long is dead.
SILENCE = timedelta(seconds=45)
RESEND_AFTER = timedelta(minutes=2)


def start_job(
    project: Project,
    handler: str,
    params: dict[str, Any],
    *,
    title: str,
    queue: str = "default",
    user: User | None = None,
) -> Job:
    """Queues: "quick" (seconds), "default" (imports, exports), "network" (LLMs), "crawl" and "training"."""
    job = project.jobs.create(handler=handler, params=params, title=title, queue=queue, created_by=user)
    enqueue(job)
    return job


def open_jobs(project: Project, handler: str) -> QuerySet[Job]:
    return project.jobs.filter(handler=handler, state__in=Job.OPEN_STATES)


def enqueue(job: Job) -> None:
    # If Redis is away the job stays queued, and `resend_waiting` sends it later.
    transaction.on_commit(lambda: supervise.using(queue_name=job.queue).enqueue(job.pk), robust=True)


def cancel_job(job: Job) -> None:
    same = Job.objects.filter(pk=job.pk)
    same.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED, finished=timezone.now())
    same.filter(state=Job.State.RUNNING).update(cancel_requested=True)


def retry_job(job: Job) -> None:
    """Runs the same handler again, which takes up whatever it had finished."""
    stopped = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    if not stopped.update(
        state=Job.State.QUEUED, cancel_requested=False, error="", finished=None, heartbeat=timezone.now()
    ):
        raise UserError("Only a job that failed or was cancelled can be tried again.")
    enqueue(job)


def fail_silent_jobs() -> None:
    now = timezone.now()
    silent = Job.objects.filter(state=Job.State.RUNNING, heartbeat__lt=now - SILENCE)
    if silent.exists():
        logging.warning("Jobs %s lost their worker", list(silent.values_list("pk", flat=True)))
        silent.update(state=Job.State.FAILED, finished=now, error="Its worker stopped. Try again to resume it.")


def resend_waiting() -> None:
    """A task can be lost with Redis or a killed worker. Sending twice is harmless: only one claim succeeds."""
    now = timezone.now()
    running = Counter(Job.objects.filter(state=Job.State.RUNNING).values_list("queue", flat=True))
    idle = Counter(live_workers().values_list("queue", flat=True)) - running
    for job in Job.objects.filter(state=Job.State.QUEUED, heartbeat__lt=now - RESEND_AFTER, queue__in=list(idle)):
        if Job.objects.filter(pk=job.pk, heartbeat=job.heartbeat).update(heartbeat=now):
            enqueue(job)


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen__gte=timezone.now() - SILENCE)


def live_queues() -> set[str]:
    return set(live_workers().values_list("queue", flat=True))


def forget_dead_workers() -> None:
    Worker.objects.exclude(pk__in=live_workers()).delete()


def unfinished_job(project: Project, *handlers: str) -> Job | None:
    """The newest job of these kinds, if it is still at work or has failed."""
    job = project.jobs.filter(handler__in=handlers).order_by("pk").last()
    return job if job and job.state not in (Job.State.DONE, Job.State.CANCELLED) else None


def running_job(handler: str, **params: Any) -> Job | None:
    """The job in which a handler finds itself, by some of its parameters."""
    lookups = {f"params__{name}": value for name, value in params.items()}
    return Job.objects.filter(handler=handler, state=Job.State.RUNNING, **lookups).order_by("started", "pk").last()
