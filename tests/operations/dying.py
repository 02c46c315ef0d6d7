"""`python -m tests.operations.dying FILES` reads lines of a job id and a number, and answers with exit statuses.

It runs the job in a process that is killed after that many queries. Forking spares each one the imports.
"""

import os
import signal
import sys
from importlib import import_module
from itertools import count

import django
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string


def run_until_killed(job_id, queries):
    from annotation.jobs.running import execute
    from annotation.models import Job

    job, numbers = Job.objects.get(pk=job_id), count()
    import_string(job.handler)
    connection.close()

    def counted(run, *query):
        if next(numbers) == queries:
            os.kill(os.getpid(), signal.SIGKILL)
        return run(*query)

    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with connection.execute_wrapper(counted):
        execute(job)
    os._exit(0)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.settings"
    django.setup()
    settings.MEDIA_ROOT = sys.argv[1]
    import_module("models_app.ml.recipes.ngram")
    for line in sys.stdin:
        print(run_until_killed(*map(int, line.split())), flush=True)
