from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.browse.forms import filter_form, read_filter
from annotation.exporting import services
from annotation.exporting.forms import KINDS, OrderForm
from annotation.models import Project
from annotation.posts import post_count
from annotation.stored.lookups import look_up


def _order(request: ProjectRequest, project: Project) -> services.Order:
    return OrderForm(project, request.GET).order(read_filter(project, request.GET).query())


@project_view(RESEARCHERS)
def choose(request: ProjectRequest, project: Project) -> HttpResponse:
    filters, options = filter_form(project, request.GET), OrderForm(project, request.GET)
    context = {
        "form": filters,
        "options": options,
        "order": options.order(filters.post_filter().query() if filters.is_valid() else ""),
        "kinds": KINDS,
        "meaning": KINDS[options.kind_name],
        "has_posts": post_count(project) > 0,
        "exports": project.exports.select_related("created_by", "job").order_by("-pk")[:20],
    }
    return render(request, "exporting/choose.html", context)


@project_view(RESEARCHERS)
def count(request: ProjectRequest, project: Project) -> HttpResponse:
    order = _order(request, project)
    lookup = look_up(request, f"{__name__}.count_of", **asdict(order))
    return render(request, "exporting/count.html", {"order": order, "lookup": lookup})


def count_of(project: Project, **order: Any) -> int:
    return services.count_rows(project, services.Order(**order))


@project_view(RESEARCHERS)
@require_POST
def start(request: ProjectRequest, project: Project) -> HttpResponse:
    order = _order(request, project)
    export = services.start_export(project, order, request.user)
    names = " with real names" if order.real_names else ""
    messages.success(request, f"Started to export {order.kind}{names}.")
    return redirect(export)


@project_view(RESEARCHERS)
def export_file(request: ProjectRequest, project: Project, export_id: int) -> HttpResponse:
    export = get_object_or_404(project.exports, pk=export_id)
    return render(request, "exporting/file.html", {"export": export, "job": export.job})


@project_view(RESEARCHERS)
def download(request: ProjectRequest, project: Project, export_id: int) -> FileResponse:
    export = get_object_or_404(project.exports.exclude(file=""), pk=export_id)
    return FileResponse(export.file.open("rb"), as_attachment=True, filename=export.file_name)
