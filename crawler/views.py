from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, project_view
from annotation.browse.filters import PostFilter
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.jobs.services import fail_silent_jobs, live_queues
from annotation.models import Project
from crawler import services
from crawler.forms import SourceForm, StartForm
from crawler.models import Crawl, Page, Source

HISTORY_LENGTH = 20
LATEST_PROBLEMS = 5


@project_view(ADMINS)
def source_list(request: ProjectRequest, project: Project) -> HttpResponse:
    fail_silent_jobs()
    return render(request, "crawler/sources.html", {"sources": services.sources_with_latest_crawl(project)})


@project_view(ADMINS)
def edit_source(request: ProjectRequest, project: Project, source_id: int | None = None) -> HttpResponse:
    source = get_object_or_404(project.sources, pk=source_id) if source_id else Source(project=project)
    form = SourceForm(request.POST.copy() or None, instance=source)
    context: dict[str, Any] = {"form": form, "source": source}
    if form.is_valid():
        if "test" in request.POST or not source.engine:
            context |= _tested(source, request.POST.get("test", ""))
            form.data["engine"] = source.engine  # type: ignore[index]
        if "test" not in request.POST and source.engine:
            source.save()
            messages.success(request, f"Saved the source {source.domain}.")
            return redirect(source)
    return render(request, "crawler/edit.html", context)


def _tested(source: Source, url: str) -> dict[str, Any]:
    # The parser and the HTTP client load slowly, and no other page needs them.
    from crawler.preview import preview

    try:
        return {"preview": preview(source, url)}
    except UserError as error:
        return {"error": error}


@project_view(ADMINS)
def source_page(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.sources, pk=source_id)
    context = {
        **_live(source),
        "start": StartForm(),
        "posts_url": PostFilter(domain=source.domain).url(project),
        "page": paged(request, source.pages.filter(state__in=Page.TROUBLE).order_by("pk"), 25),
        "history": source.crawls.select_related("job").order_by("-pk")[:HISTORY_LENGTH],
    }
    return render(request, "crawler/source.html", context)


@project_view(ADMINS)
def live_panel(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    """When the crawl stops, the whole page is loaded again."""
    context = _live(get_object_or_404(project.sources, pk=source_id))
    if not context["crawl"] or not context["crawl"].is_active:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "crawler/panel.html", context)


def _live(source: Source) -> dict[str, Any]:
    fail_silent_jobs()
    crawl = services.latest_crawl(source)
    no_worker = crawl and crawl.state == Crawl.State.QUEUED and "crawl" not in live_queues()
    errors = crawl.job.log.splitlines()[-LATEST_PROBLEMS:] if crawl and crawl.job and crawl.is_active else []
    return {"source": source, "crawl": crawl, "no_worker": no_worker, "latest_errors": errors}


@project_view(ADMINS)
@require_POST
def start(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source, form = get_object_or_404(project.sources, pk=source_id), StartForm(request.POST)
    if not form.is_valid():
        raise UserError("The number of pages must be a whole number above 0.")
    services.start_crawl(source, **form.cleaned_data, user=request.user)
    messages.success(request, f"Started to crawl {source.domain}. You can leave this page: the work goes on.")
    return redirect(source)


@project_view(ADMINS)
@require_POST
def pause(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.sources, pk=source_id)
    services.pause_crawl(source)
    messages.success(request, f"Paused the crawl of {source.domain}.")
    return redirect(source)


@project_view(ADMINS)
@require_POST
def cancel(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.sources, pk=source_id)
    services.cancel_crawl(source)
    messages.success(request, f"Cancelled the crawl of {source.domain}. The posts that it stored stay.")
    return redirect(source)


@project_view(ADMINS)
@require_POST
def delete(request: ProjectRequest, project: Project, source_id: int) -> HttpResponse:
    source = get_object_or_404(project.sources, pk=source_id)
    services.delete_source(source)
    messages.success(request, f"Deleted the source {source.domain}. Its posts stay.")
    return redirect("sources", project.pk)
