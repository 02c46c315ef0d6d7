"""Jobs on real workers, on both backends, with things being killed."""

import os
import random
import signal
import subprocess
import time
from contextlib import closing
from datetime import timedelta

import psutil
import psycopg
import pytest
from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from annotation.jobs.services import cancel_job, live_queues, retry_job, start_job
from annotation.models import Job
from benchmarks.support import WORKBENCH
from tests.operations.services import Redis, Site, eventually, listening, postgres, workbench

HANDLERS = "tests.operations.handlers"


def sent(job):
    """This process has no Redis, so the workers' own sweep for waiting jobs is made to send it."""
    Job.objects.filter(pk=job.pk).update(heartbeat=timezone.now() - timedelta(hours=1))
    return job


def reaches(job, state):
    eventually(lambda: job.refresh_from_db() or job.state == state)
    return job


def child_of(job):
    eventually(lambda: job.refresh_from_db() or (job.state == "running" and job.series))
    return eventually(
        lambda: job.refresh_from_db() or (psutil.pid_exists(int(job.message)) and psutil.Process(int(job.message)))
    )


def gone(process):
    return eventually(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.django_db(transaction=True)
def test_embedded_workers_cancel_survive_kills_and_stop_with_ctrl_c(project, tmp_path):
    with Site() as site:
        long = start_job(
            project, f"{HANDLERS}.wait_for_file", {"path": str(tmp_path / "go")}, title="Long", queue="training"
        )
        child = child_of(long)
        other = start_job(project, f"{HANDLERS}.refuse", {}, title="Other")
        assert reaches(other, "failed").error == "Not like this."

        cancel_job(long)
        assert gone(child) and reaches(long, "cancelled")

        retry_job(long)
        child_of(long).kill()
        assert "ended early" in reaches(long, "failed").error

        retry_job(long)
        child = child_of(long)
        child.parent().kill()
        assert gone(child) and "interrupted" in reaches(long, "failed").error

        retry_job(long)
        child_of(long)
        everything = site.children()
        site.process.send_signal(signal.SIGINT)
        assert site.process.wait(30) == 0
        assert all(map(gone, everything)) and not listening(site.port)
        assert reaches(long, "failed")


@pytest.mark.django_db(transaction=True)
def test_a_worker_killed_at_random_moments_leaves_no_job_hanging(project, tmp_path):
    rng = random.Random(0)
    with Site() as site:
        for turn in range(4):
            [worker] = eventually(lambda: site.children("worker", "training"))
            go = tmp_path / str(turn)
            job = start_job(project, f"{HANDLERS}.wait_for_file", {"path": str(go)}, title="Long", queue="training")
            time.sleep(rng.uniform(0, 1.5))
            worker.kill()
            assert gone(worker)
            sent(job)  # spares the wait until its silence is noticed
            go.touch()
            eventually(lambda job=job: job.refresh_from_db() or not job.is_open)
            if job.state == "failed":
                retry_job(job)
            assert reaches(job, "done").result == {"summary": "The file is there."}


@pytest.mark.django_db(transaction=True)
def test_jobs_run_on_redis_and_outlive_its_restart(project, tmp_path):
    redis = Redis()
    try:
        with Site(REDIS_URL=redis.url):
            long = sent(start_job(project, f"{HANDLERS}.wait_for_file", {"path": str(tmp_path / "go")}, title="Long"))
            child = child_of(long)
            cancel_job(long)
            assert gone(child) and reaches(long, "cancelled")

            redis.close()
            retry_job(long)
            redis.start()
            (tmp_path / "go").touch()
            assert reaches(sent(long), "done").result == {"summary": "The file is there."}
            assert live_queues() == set(settings.JOB_QUEUES)
    finally:
        redis.close()


@pytest.mark.sqlite
def test_a_redis_worker_and_its_running_job_outlive_a_crash_of_postgresql(tmp_path):
    with postgres() as server, closing(Redis()) as redis:
        services = {"DATABASE_URL": server.url, "REDIS_URL": redis.url}
        assert workbench("create_project", "p", "--scheme=binary", **services).returncode == 0
        start = (
            "from annotation.jobs.services import start_job; from annotation.models import Project;"
            f"start_job(Project.objects.get(), '{HANDLERS}.wait_for_file', {{'path': '{tmp_path}/go'}}, title='Long')"
        )

        def jobs():
            with psycopg.connect(server.url) as database:
                return database.execute("SELECT state, message FROM annotation_job ORDER BY id").fetchall()

        def written(message):
            with psycopg.connect(server.url) as database:
                database.execute("UPDATE annotation_job SET message = %s", [message])
            return eventually(lambda: jobs()[0][1] != message)

        worker = subprocess.Popen([*WORKBENCH, "worker", "default"], env=os.environ | services)
        try:
            workbench("shell", "-c", start, **services)
            eventually(lambda: jobs()[0][1])
            server.control("restart", "--mode=immediate")
            assert written("") and jobs()[0][0] == "running"
            (tmp_path / "go").touch()
            eventually(lambda: jobs()[0][0] == "done")
            # This time the worker is idle, and learns of it only with its next job.
            server.control("restart", "--mode=immediate")
            workbench("shell", "-c", start, **services)
            eventually(lambda: [state for state, _ in jobs()] == ["done", "done"], 30)
        finally:
            worker.kill()
            worker.wait()


def test_a_job_whose_machine_died_does_not_stay_running(client_as, project):
    job = start_job(project, f"{HANDLERS}.refuse", {}, title="Orphan")
    admin, panel = client_as(project, "admin"), reverse("job_panel", args=[project.pk, job.pk])
    assert "No worker is running" in admin.get(panel).text
    Job.objects.update(state="running", heartbeat=timezone.now() - timedelta(minutes=1))
    assert "Its worker stopped" in admin.get(panel).text


def test_a_full_disk_ends_a_job_with_a_clear_message(project, run_jobs):
    job = start_job(project, f"{HANDLERS}.fill_the_disk", {}, title="Write")
    with pytest.raises(OSError):
        run_jobs()
    assert reaches(job, "failed").error.startswith("The disk is full")


def test_a_researcher_cannot_stop_someone_elses_job(client_as, project):
    job = start_job(project, f"{HANDLERS}.refuse", {}, title="Theirs")
    url = reverse("cancel_job", args=[project.pk, job.pk])
    assert client_as(project, "researcher").post(url).status_code == 403
    client_as(project, "admin").post(url)
    assert reaches(job, "cancelled")
