"""Queries whose cost depends on the data, as a filter's does. A page gives one a moment, then leaves it to a job."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from django.utils import timezone
from django.utils.module_loading import import_string

from annotation import sql
from annotation.access import ProjectRequest
from annotation.models import Job, Project
from annotation.posts import post_count
from annotation.stored.models import StoredReport
from annotation.stored.services import digest, obtain

# Reading all of this many posts takes milliseconds.
FEW_POSTS = 20_000
SECONDS_IN_A_PAGE = 0.15
FRESH_FOR = timedelta(minutes=5)

Answer = TypeVar("Answer")


def in_time(project: Project, query: Callable[[], Answer]) -> Answer | None:
    if post_count(project) <= FEW_POSTS:
        return query()
    with suppress(sql.TooSlow), sql.time_limit(SECONDS_IN_A_PAGE):
        return query()
    return None


def by_job(request: ProjectRequest, builder: str, **params: Any) -> StoredReport:
    """Its `data` is None until the job is done. Pages show it with stored/lookup.html, which gives its age."""
    same = request.project.stored_reports.filter(key=digest(builder, params))
    old = same.filter(computed__lt=timezone.now() - FRESH_FOR).exclude(job__state__in=Job.OPEN_STATES)
    if old.exists():
        old.delete()
    return obtain(request, builder, params, small=False, title="Look through the posts", queue="quick").row


def look_up(request: ProjectRequest, builder: str, **params: Any) -> StoredReport:
    """What `builder(project, **params)` returns. An answer that came in time is not saved."""
    answer = in_time(request.project, lambda: import_string(builder)(request.project, **params))
    return by_job(request, builder, **params) if answer is None else StoredReport(data=answer)
