import logging
import os
import socket
import threading
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import close_old_connections
from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.commands import WorkbenchCommand
from annotation.events import PERIODIC
from annotation.models import Worker

SECONDS_BETWEEN_ROUNDS = 5


class Command(WorkbenchCommand):
    help = "Runs one queue's jobs, one at a time. `serve` starts a worker for each queue."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("queue", choices=settings.JOB_QUEUES)

    def result(self, **options: Any) -> None:
        queue = options["queue"]
        threading.Thread(target=keep_house, args=[queue], daemon=True).start()
        if settings.REDIS_URL:
            # Jobs get their own child process, so rq need not fork.
            call_command(
                "rqworker",
                queue,
                "--job-class=django_tasks_rq.Job",
                f"--serializer={settings.RQ_QUEUES[queue]['SERIALIZER']}",
                "--worker-class=rq.SimpleWorker",
                verbosity=0,
            )
        else:
            call_command("db_worker", f"--queue-name={queue}", "--interval=0.4", "--no-startup-delay", verbosity=0)


def keep_house(queue: str) -> None:
    def show_alive() -> None:
        name = f"{socket.gethostname()}:{os.getpid()}"
        Worker.objects.update_or_create(name=name, defaults={"queue": queue, "seen": timezone.now()})

    chores = [show_alive, *(map(import_string, PERIODIC) if queue == "quick" else [])]
    while True:
        for chore in chores:
            try:
                close_old_connections()
                chore()
            except Exception:
                logging.exception("A periodic task failed")
        time.sleep(SECONDS_BETWEEN_ROUNDS)
