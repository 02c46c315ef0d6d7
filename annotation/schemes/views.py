import json
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.agreement.pages import Links
from annotation.core.scheme_format import scheme_data
from annotation.display.paging import paged
from annotation.models import Job, Project, SchemeVersion
from annotation.predictions import store
from annotation.schemes import changes, presenting, services
from annotation.schemes.models import SchemeDraft
from annotation.stored.services import obtain

MAX_NOTE_LENGTH = 500


def wanted_version(project: Project, number: str) -> SchemeVersion:
    if not number:
        return project.scheme_versions.latest("number")
    return get_object_or_404(project.scheme_versions, number=number[:9] if number.isdecimal() else 0)


@project_view(RESEARCHERS)
def scheme_page(request: ProjectRequest, project: Project) -> HttpResponse:
    version = wanted_version(project, request.GET.get("version", ""))
    job = project.jobs.filter(handler=services.RELABEL_HANDLER).order_by("-pk").first()
    context = {
        "version": version,
        "has_draft": SchemeDraft.objects.filter(project=project).exists(),
        "job": job if job and job.state != Job.State.DONE else None,
    }
    return render(request, "schemes/scheme.html", presenting.outline(version.scheme) | context)


@project_view(RESEARCHERS)
def download(request: ProjectRequest, project: Project) -> HttpResponse:
    version = wanted_version(project, request.GET.get("version", ""))
    name = f"{slugify(project.name) or 'project'}-scheme-{version.number}.json"
    return HttpResponse(
        json.dumps(scheme_data(version.scheme), indent=2, ensure_ascii=False) + "\n",
        content_type="application/json; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


@project_view(RESEARCHERS)
def versions(request: ProjectRequest, project: Project) -> HttpResponse:
    saved = project.scheme_versions.select_related("created_by").defer("data")
    page = paged(request, saved.order_by("-number"), 20)
    earlier = {v.number + 1: v for v in saved.filter(number__in=[version.number - 1 for version in page.rows])}
    rows = [(v, changes.differences(earlier[v.number].scheme, v.scheme) if v.number > 1 else []) for v in page.rows]
    return render(request, "schemes/versions.html", {"page": page, "versions": rows})


@project_view(RESEARCHERS)
def clauses(request: ProjectRequest, project: Project) -> HttpResponse:
    if not project.scheme.rules:
        return render(request, "schemes/clauses.html")
    report = obtain(
        request,
        "annotation.schemes.clauses.clause_counts",
        {"version": str(project.scheme_version_id)},
        small=services.is_small(project),
    )
    link = Links(request)
    sections = report.data and presenting.clause_sections(report.data, link)
    return link.followed(report) or render(request, "schemes/clauses.html", {"report": report, "sections": sections})


@project_view(ADMINS)
def review(request: ProjectRequest, project: Project) -> HttpResponse:
    old, draft = project.scheme, services.draft_of(project)
    redefined = changes.redefined(old, draft)
    context: dict[str, Any] = {
        "changes": changes.differences(old, draft),
        "fingerprint": services.fingerprint(draft),
        "stale": [run for run in store().published_runs(project) if run.field in redefined and run.kind == "model"],
    }
    if changes.affected(old, draft):
        params = {"draft": scheme_data(draft), "version": str(project.scheme_version_id)}
        report = obtain(request, "annotation.schemes.preview.preview", params, small=services.is_small(project))
        link = Links(request)
        context |= {
            "report": report,
            "sections": report.data and presenting.preview_sections(draft, report.data, link),
        }
        if posts := link.followed(report):
            return posts
    return render(request, "schemes/review.html", context)


@project_view(ADMINS)
@require_POST
def save(request: ProjectRequest, project: Project) -> HttpResponse:
    note = request.POST.get("note", "").strip()[:MAX_NOTE_LENGTH]
    version = services.save_draft(project, request.POST.get("fingerprint", ""), note=note, user=request.user)
    messages.success(request, f"Saved version {version.number} of the scheme. Version {version.number - 1} is kept.")
    return redirect("scheme", project.pk)
