"""Starts, pauses, resumes, cancels and schedules crawls."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from annotation import sql
from annotation.core.errors import UserError
from annotation.jobs.running import run_here
from annotation.jobs.services import cancel_job, start_job
from annotation.models import Project
from crawler.models import Crawl, Source

HANDLER = "crawler.running.run_crawl"


def check_source(source: Source) -> None:
    """Validates it and fills in what was left empty, as the form does."""
    try:
        source.full_clean(exclude=[] if source.engine else ["engine"])
    except ValidationError as error:
        problems = (
            f"{name}: {' '.join(texts)}".removeprefix("__all__: ") for name, texts in error.message_dict.items()
        )
        raise UserError(" ".join(problems)) from error


def latest_crawl(source: Source) -> Crawl | None:
    return source.crawls.select_related("job").order_by("pk").last()


def sources_with_latest_crawl(project: Project) -> list[tuple[Source, Crawl | None]]:
    latest = Crawl.objects.filter(source__project=project).values("source").annotate(last=Max("pk")).values("last")
    crawls = {crawl.source_id: crawl for crawl in Crawl.objects.filter(pk__in=latest).select_related("job")}
    return [(source, crawls.get(source.pk)) for source in project.sources.order_by("pk")]


def _open_crawl(source: Source, everything: bool) -> Crawl:
    """The crawl that is under way, paused or failed; else a new one."""
    sql.lock(source)
    crawl = source.crawls.get_or_create(ended=None)[0]
    if everything:
        crawl.everything, crawl.rules = True, ""
        crawl.save(update_fields=["everything", "rules"])
    return crawl


@transaction.atomic
def start_crawl(
    source: Source, *, everything: bool = False, max_pages: int | None = None, user: User | None = None
) -> Crawl:
    """Resumes the source's open crawl, or starts one that looks for new posts."""
    crawl = _open_crawl(source, everything)
    if crawl.is_active:
        raise UserError("This source is being crawled already.")
    params = {"crawl_id": crawl.pk, "max_pages": max_pages}
    crawl.job = start_job(source.project, HANDLER, params, title=_title(source), queue="crawl", user=user)
    crawl.save(update_fields=["job"])
    return crawl


def crawl_here(source: Source, *, everything: bool = False, max_pages: int | None = None) -> dict[str, Any]:
    """As `start_crawl`, in this process. It takes over at once from a process that was killed."""
    with transaction.atomic():
        params = {"crawl_id": _open_crawl(source, everything).pk, "max_pages": max_pages}
    return run_here(source.project, HANDLER, params, title=_title(source), queue="crawl")


def _title(source: Source) -> str:
    return f"Crawl {source.domain}"


def pause_crawl(source: Source) -> None:
    crawl = latest_crawl(source)
    if crawl and crawl.job:
        cancel_job(crawl.job)


@transaction.atomic
def cancel_crawl(source: Source) -> None:
    """Ends the open crawl for good. The posts that it has stored stay."""
    pause_crawl(source)
    source.crawls.filter(ended=None).update(ended=timezone.now(), cancelled=True)


@transaction.atomic
def delete_source(source: Source) -> None:
    """Its posts stay."""
    if (crawl := latest_crawl(source)) and crawl.is_active:
        raise UserError("Pause or cancel the crawl before you delete its source.")
    source.delete()


def start_due_crawls() -> None:
    """A schedule also resumes a crawl that failed, but never one that someone paused."""
    now = timezone.now()
    for source in Source.objects.filter(next_crawl__lte=now):
        following = now + timedelta(hours=source.repeat_hours) if source.repeat_hours else None
        with transaction.atomic():
            claimed = Source.objects.filter(pk=source.pk, next_crawl=source.next_crawl).update(next_crawl=following)
            crawl = latest_crawl(source)
            if claimed and (not crawl or crawl.ended or crawl.state == Crawl.State.FAILED):
                start_crawl(source)
