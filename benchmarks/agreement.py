"""Agreement on 14 fields with intervals, and the quality pages of a large campaign."""

import io
import random
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Any

from benchmarks.support import corpus, parser, report, scratch_home

if TYPE_CHECKING:
    from django.test import Client

    from annotation.models import Project

PEOPLE = 10
PAGES = ["agreement/", "agreement/hate/", "progress/", "adjudication/", "adjudication/next/", "adjudication/method/"]


def campaign(name: str, texts: list[str]) -> "Project":
    """Every post judged twice over two months, each time with three fields drawn at random, as the peers were timed."""
    from django.db import transaction
    from django.utils import timezone

    from annotation import sql
    from annotation.core.chunks import chunked
    from annotation.core.scheme_format import builtin_scheme
    from annotation.labels import refresh_labels
    from annotation.models import Annotation
    from annotation.posts import NewPost, add_posts
    from annotation.projects.services import create_project

    project, rng, now = create_project(name, builtin_scheme("forum14"), overlap=2), random.Random(0), timezone.now()
    people = [project.annotators.create(name=f"Annotator {n + 1}").pk for n in range(PEOPLE)]
    fields = project.scheme.fields
    columns = ["project_id", "post_id", "annotator_id", "round", "purpose", "origin", "seconds", "created"]

    def judgement(post: int, person: int, age: float) -> tuple[Any, ...]:
        drawn = {field.name: rng.choice(field.codes[1:]) for field in rng.sample(fields, 3)}
        answers, created = sql.as_json({field.name: 0 for field in fields} | drawn), sql.as_time(now - timedelta(age))
        return project.pk, post, person, 1, "regular", "", rng.uniform(5, 60), created, answers, answers

    for chunk in chunked(enumerate(texts)):
        ids = add_posts(project, [NewPost(str(n), text) for n, text in chunk], origin="benchmark").ids
        age = 60 * (1 - chunk[0][0] / len(texts))
        with transaction.atomic():
            rows = [judgement(post, person, age) for post in ids for person in rng.sample(people, 2)]
            sql.insert_rows(Annotation, [*columns, "answers", "blind_answers"], rows)
            refresh_labels(project, ids)
    return project


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_pages(client: "Client", project: "Project", target: str) -> None:
    from annotation.jobs.running import execute
    from annotation.jobs.tasks import claim

    def get(page: str) -> None:
        assert client.get(f"/p/{project.pk}/{page}", follow=True).status_code == 200

    for page in PAGES:
        report(f"  {page}, first visit", seconds(partial(get, page)), "s", target)
        for job in project.jobs.filter(state="queued"):
            claim(job.pk)
            job.refresh_from_db()
            report(f"  {page}, its job", seconds(partial(execute, job)), "s")
        report(f"  {page}, again", seconds(partial(get, page)), "s", target)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--annotations", type=int, default=100_000, help="in the large campaign; try 500000")
    arguments = options.parse_args()
    scratch_home()
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    client = Client(headers={"Host": "127.0.0.1"})
    client.force_login(User.objects.create_superuser("admin"), "django.contrib.auth.backends.ModelBackend")
    small = campaign("small", list(corpus(arguments.shared, 5000)))
    runs = [seconds(lambda: call_command("agreement", "small", "--json", stdout=io.StringIO())) for _ in range(5)]
    report("Agreement, 14 fields, 5,000 posts judged twice, with intervals", median(runs), "s", "0.5 s (Potato 10.6)")
    client.get(f"/p/{small.pk}/jobs/")  # Loads the views and templates that every page needs.
    time_pages(client, small, "0.5 s")
    print(f"With {arguments.annotations:,} annotations:")
    time_pages(client, campaign("large", list(corpus(arguments.shared, arguments.annotations // 2))), "1 s")


if __name__ == "__main__":
    main()
