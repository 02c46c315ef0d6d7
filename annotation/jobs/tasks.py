"""The one task that both backends run: it watches a job's child process."""

import subprocess
import sys
from contextlib import suppress

from django.db import Error, close_old_connections
from django.utils import timezone
from django_tasks import task

from annotation.models import Job

SECONDS_TO_STOP = 5


@task()
def supervise(job_id: int) -> None:
    # The database may have restarted since the last job, and rq's worker does not look.
    close_old_connections()
    if not claim(job_id):
        return
    # The child ends itself when its standard input closes, so it cannot outlive this process.
    command = [sys.executable, "-m", "workbench", "run_job", str(job_id)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        while child.returncode is None and beat(job_id):
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(SECONDS_TO_STOP)
        child.kill()
    unfinished = Job.objects.filter(pk=job_id, state=Job.State.RUNNING)
    unfinished.filter(cancel_requested=True).update(state=Job.State.CANCELLED, finished=timezone.now())
    error = f"Its process ended early (status {child.returncode}), perhaps for lack of memory. Try again to resume it."
    unfinished.update(state=Job.State.FAILED, finished=timezone.now(), error=error)


def claim(job_id: int) -> bool:
    now = timezone.now()
    waiting = Job.objects.filter(pk=job_id, state=Job.State.QUEUED)
    return bool(waiting.update(state=Job.State.RUNNING, started=now, heartbeat=now, done=0, seconds_left=None))


def beat(job_id: int) -> bool:
    """Shows that the job is alive. False once it should stop."""
    try:
        wanted = Job.objects.filter(pk=job_id, state__in=[Job.State.RUNNING, Job.State.DONE], cancel_requested=False)
        return bool(wanted.update(heartbeat=timezone.now()))
    except Error:
        # The database is away for a moment, which is no reason to kill an hour's work.
        close_old_connections()
        return True
