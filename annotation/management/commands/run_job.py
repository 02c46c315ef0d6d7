import os
import signal
import threading
import time
from argparse import ArgumentParser
from typing import Any

from annotation.commands import WorkbenchCommand
from annotation.jobs.running import execute
from annotation.jobs.tasks import SECONDS_TO_STOP
from annotation.models import Job


class Command(WorkbenchCommand):
    help = "Internal: the child process in which a worker runs one job."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job_id", type=int)

    def result(self, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=stop_with_the_worker, daemon=True).start()
        # People at their keyboards come first.
        os.nice(5)
        execute(Job.objects.get(pk=options["job_id"]))


def stop_with_the_worker() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)
