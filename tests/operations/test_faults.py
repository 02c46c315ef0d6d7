"""People keep annotating while the server, the database or the disk fails under them."""

import csv
import io
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest
from django.db import OperationalError, connection

from annotation import sql
from annotation.browse.search import matching
from annotation.failures import explain
from annotation.models import Annotation, Revision
from benchmarks.annotator import Annotator
from benchmarks.support import session_cookie
from tests.operations.services import Redis, Site, eventually, postgres, workbench
from tests.queue.support import give, take, work
from tests.support import make_member, make_posts, make_project

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def annotating(site, project, cookies):
    """Everyone answers without a pause until the block ends. Yields a function that waits for more answers."""
    people = [Annotator(site.url, project.pk, cookie, patience=90) for cookie in cookies]
    finished = threading.Event()

    def keep_answering(person):
        while not finished.is_set():
            person.answer({"hate": 0})

    def acknowledged(more=0):
        wanted = sum(len(person.saved) for person in people) + more
        eventually(lambda: sum(len(person.saved) for person in people) >= wanted)
        return [saved for person in people for saved in person.saved]

    with ThreadPoolExecutor(len(people)) as threads:
        running = [threads.submit(keep_answering, person) for person in people]
        try:
            yield acknowledged
        finally:
            finished.set()
    for each in running:
        each.result()


def team():
    project = make_project(overlap=2)
    make_posts(project, 4000)
    return project, [session_cookie(make_member(project, "annotator", f"a{n}").username) for n in range(4)]


def exported(project, **environment):
    result = workbench("export_data", project.name, "annotations", "--format=csv", **environment)
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_killing_the_web_server_at_random_moments_loses_and_doubles_nothing():
    (project, cookies), rng = team(), random.Random(0)
    with Site("--no-workers") as site, annotating(site, project, cookies) as acknowledged:
        for _ in range(3):
            acknowledged(rng.randint(5, 40))
            for process in site.children():
                with suppress(psutil.Error):
                    process.kill()
        acknowledged(20)
    assert sorted(Annotation.objects.values_list("pk", flat=True)) == sorted(acknowledged())
    assert Revision.objects.count() == len(acknowledged())
    assert max(Counter(Annotation.objects.values_list("post")).values()) == 2


def test_a_project_moves_to_postgresql_survives_its_crash_and_is_backed_up_while_people_work(tmp_path):
    project, cookies = team()
    work(project, project.members.first().user, 5)
    assert workbench("backup", tmp_path / "before.zip").returncode == 0
    with postgres() as server, closing(Redis()) as redis:
        moved = {"DATABASE_URL": server.url, "REDIS_URL": redis.url}
        assert workbench("restore", tmp_path / "before.zip", **moved).returncode == 0
        assert exported(project, **moved) == exported(project)
        with Site("--no-workers", **moved) as site, annotating(site, project, cookies) as acknowledged:
            acknowledged(20)
            server.control("restart", "--mode=immediate")
            before_backup = acknowledged(20)
            assert workbench("backup", tmp_path / "during.zip", **moved).returncode == 0
        rows = exported(project, **moved)
    assert len(rows) == 5 + len(acknowledged()) == 5 + len(set(acknowledged()))
    assert max(Counter(row["id"] for row in rows).values()) == 2

    refused = workbench("restore", tmp_path / "during.zip")
    assert refused.returncode == 1 and "--overwrite" in refused.stderr and Annotation.objects.count() == 5
    assert workbench("restore", tmp_path / "during.zip", "--overwrite").returncode == 0
    assert set(before_backup) <= set(Annotation.objects.values_list("pk", flat=True))
    assert Annotation.objects.count() == Revision.objects.count() == project.slots.filter(state="done").count()
    assert project.posts.filter(matching("ordinary")).count() == 4000


@pytest.mark.sqlite
def test_a_full_disk_refuses_the_answer_and_keeps_the_post():
    project = make_project()
    make_posts(project, 2000)
    user = make_member(project, "annotator")
    saved = len(work(project, user, 3))
    sql.rows("PRAGMA max_page_count = 1")
    with pytest.raises(OperationalError) as caught:
        while True:
            give(project, user, lease := take(project, user))
            saved += 1
    assert explain(caught.value).startswith("The disk is full")
    connection.close()
    assert Annotation.objects.count() == Revision.objects.count() == saved
    assert Annotation.objects.get(pk=give(project, user, lease)).post_id == lease.post_id
