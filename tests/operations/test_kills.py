"""Real jobs are killed at random moments, and tried again until they finish."""

import random
import signal
import subprocess
import sys

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from annotation.importing import services as importing
from annotation.importing.mapping import Mapping, label_columns
from annotation.jobs.services import SILENCE, fail_silent_jobs, retry_job
from annotation.jobs.tasks import claim
from annotation.models import Job
from annotation.posts import post_count
from models_app.predictions import active_run, published
from models_app.training.plan import Plan
from models_app.training.scoring import Scorer
from models_app.training.services import start_training
from tests.training.support import fill

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def kills_of(settings):
    """Yields after each kill. Each attempt gets further than the last, until one finishes."""
    command = [sys.executable, "-m", "tests.operations.dying", settings.MEDIA_ROOT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as runner:

        def kills(job):
            rng, queries = random.Random(0), 0
            while claim(job.pk):
                print(job.pk, queries := queries + rng.randint(1, 12), file=runner.stdin, flush=True)
                if (status := int(runner.stdout.readline())) == 0:
                    return
                assert status == -signal.SIGKILL, Job.objects.get(pk=job.pk).error
                Job.objects.update(heartbeat=timezone.now() - 2 * SILENCE)
                fail_silent_jobs()
                yield
                retry_job(job)

        yield kills


def test_an_import_ends_with_each_row_once(project, kills_of):
    content = "id,text,gold,ann,score\n" + "".join(f"{n},post {n},1,0,0.5\n" for n in range(50))
    mapping = Mapping(labels=label_columns(gold=["gold"], raters=["ann"], predictions=["m=score"]))
    job = importing.start_import(importing.receive(project, ContentFile(content.encode(), "posts.csv")), mapping)
    scored = [[run.predictions.count() for run in published(project)] for _ in kills_of(job)]
    assert len(scored) > 5 and all(counts in ([], [50]) for counts in scored)
    stored = (project.posts, project.annotations, project.labels, published(project).get().predictions)
    assert [post_count(project), *(rows.count() for rows in stored)] == [50] * 5


def test_no_half_written_model_is_used(project, kills_of):
    fill(project, 90)
    kills = 0
    for _ in kills_of(start_training(project, Plan(recipe="ngram")).job):
        kills += 1
        assert active_run(project) in (None, *published(project))
        assert all(run.predictions.count() == 90 and run.metrics for run in published(project))
    run = active_run(project)
    assert kills > 5 and run.training.scored == run.predictions.count() == 90
    assert Scorer(run).predict(["expel the filthy vermin"])[0].label == 1
