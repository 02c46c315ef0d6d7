"""Runs a job's handler and writes down how it goes."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import OperationalError, close_old_connections, connection
from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.core.errors import UserError
from annotation.core.progress import Reporter, Silent
from annotation.failures import explain
from annotation.jobs.tasks import beat
from annotation.jobs.terminal import terminal_progress
from annotation.models import Job, Project
from annotation.posts import storable

SECONDS_BETWEEN_WRITES = 0.5
MAX_LOG_LENGTH = 50_000
MAX_POINTS = 1000


class Cancelled(BaseException):
    """Not an `Exception`, so that a handler's own error handling does not swallow it."""


class JobReporter:
    def __init__(self, job: Job, echo: Reporter) -> None:
        self.job, self.echo = job, echo
        self.job.series = {}
        self.written = 0.0
        self.step = (time.monotonic(), 0.0)

    def progress(self, done: float, total: float, message: str = "") -> None:
        job, now = self.job, time.monotonic()
        new_step = total != job.total or done < job.done
        if new_step:
            self.step = (now, done)
        began, done_before = self.step
        job.seconds_left = (
            (total - done) * (now - began) / (done - done_before) if total >= done > done_before else None
        )
        job.done, job.total, job.message = float(done), float(total), storable(message) or job.message
        self.echo.progress(done, total, job.message)
        self.write(at_once=new_step and now - self.written > 0.05)

    def log(self, text: str) -> None:
        self.job.log = f"{self.job.log}{storable(text)}\n"[-MAX_LOG_LENGTH:]
        self.echo.log(text)
        self.write()

    def point(self, series: str, x: float, y: float) -> None:
        points = self.job.series.setdefault(series, [])
        if abs(y) < float("inf"):
            points.append([float(x), float(y)])
        if len(points) > MAX_POINTS:
            del points[1::2]
        self.write()

    def state(self) -> dict[str, Any]:
        return {name: getattr(self.job, name) for name in ("done", "total", "seconds_left", "message", "log", "series")}

    def write(self, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self.written > SECONDS_BETWEEN_WRITES:
            self.written = time.monotonic()
            wanted = Job.objects.filter(pk=self.job.pk, state=Job.State.RUNNING, cancel_requested=False)
            try:
                if not wanted.update(**self.state(), heartbeat=timezone.now()):
                    raise Cancelled
            except OperationalError:
                # A training run needs no database between its steps, so it can outlast a restart.
                if connection.in_atomic_block:
                    raise
                close_old_connections()


def execute(job: Job, echo: Reporter | None = None) -> dict[str, Any]:
    """Runs a job that is already marked as running. A failure is recorded, then raised again."""
    reporter = JobReporter(job, echo or Silent())

    def finish(state: str, **outcome: Any) -> None:
        Job.objects.filter(pk=job.pk).update(**reporter.state(), **outcome, state=state, finished=timezone.now())

    try:
        result: dict[str, Any] = import_string(job.handler)(reporter, **job.params)
    except (Cancelled, KeyboardInterrupt):
        if Job.objects.filter(pk=job.pk, cancel_requested=True).exists():
            finish(Job.State.CANCELLED)
        else:
            finish(Job.State.FAILED, error="It was interrupted. Try again to resume it.")
        raise KeyboardInterrupt from None
    except Exception as error:
        if not isinstance(error, UserError):
            logging.exception("Job %s failed", job.pk)
        if not connection.in_atomic_block:
            close_old_connections()
        finish(Job.State.FAILED, error=storable(explain(error)))
        raise
    finish(Job.State.DONE, result=result)
    return result


def run_here(
    project: Project, handler: str, params: dict[str, Any], *, title: str, queue: str = "default"
) -> dict[str, Any]:
    """What a command calls in place of `start_job`: no worker is needed, and the browser still shows the job."""
    job = project.jobs.create(
        handler=handler, params=params, title=title, queue=queue, state=Job.State.RUNNING, started=timezone.now()
    )
    with heartbeat(job), terminal_progress() as echo:
        return execute(job, echo)


@contextmanager
def heartbeat(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def keep_beating() -> None:
        while not finished.wait(10):
            beat(job.pk)
        connection.close()

    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
