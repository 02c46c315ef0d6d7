from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.importing import erasing, services, undoing
from annotation.importing.forms import AuthorForm, MappingForm, ReadingForm, UploadForm
from annotation.importing.models import Import
from annotation.importing.preview import request_preview
from annotation.models import AuditEntry, Project


@project_view(ADMINS)
def upload(request: ProjectRequest, project: Project) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        record = services.receive(project, form.cleaned_data["file"], request.user)
        request_preview(record, request.user)
        messages.success(request, f"Uploaded “{record}”.")
        return redirect(record)
    imports = project.imports.exclude(state=Import.State.DRAFT, upload="").select_related("created_by")
    page = paged(request, imports.defer("preview", "mapping").order_by("-pk"))
    return render(request, "importing/upload.html", {"form": form, "page": page})


@project_view(ADMINS)
def import_file(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    record = get_object_or_404(project.imports, pk=import_id)
    if record.state != Import.State.DRAFT or not record.preview:
        return render(request, "importing/result.html", {"record": record, "job": record.job})
    context: dict[str, object] = {"record": record, "reading": ReadingForm(record)}
    if "error" in record.preview:
        return render(request, "importing/mapping.html", context)
    redrawing = "HX-Request" in request.headers
    context["form"] = form = MappingForm(record, request.POST or None, submitted=not redrawing)
    if form.is_valid():
        services.start_import(record, form.mapping, request.user)
        messages.success(request, f"Started to import “{record}”.")
        return redirect(record)
    return render(request, "importing/mapping_form.html" if redrawing else "importing/mapping.html", context)


@project_view(ADMINS)
@require_POST
def reread(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    record = get_object_or_404(project.imports.exclude(upload=""), pk=import_id, state=Import.State.DRAFT)
    form = ReadingForm(record, request.POST)
    if not form.is_valid():
        raise UserError("Choose one of the listed encodings.")
    request_preview(record, request.user, **form.cleaned_data)
    messages.success(request, f"Read “{record}” again.")
    return redirect(record)


@project_view(ADMINS)
@require_POST
def discard(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    record = get_object_or_404(project.imports, pk=import_id)
    services.discard(record)
    messages.success(request, f"Discarded “{record}”.")
    return redirect("import", project.pk)


@project_view(ADMINS)
@require_POST
def undo(request: ProjectRequest, project: Project, import_id: int) -> HttpResponse:
    record = get_object_or_404(project.imports, pk=import_id)
    undoing.start_undo(record, request.user)
    messages.success(request, f"Started to undo the import of “{record}”.")
    return redirect(record)


@project_view(ADMINS)
def erase_author(request: ProjectRequest, project: Project) -> HttpResponse:
    """The name travels in a POST and only pseudonyms are stored, so that no log keeps it."""
    form = AuthorForm(request.POST or None)
    traces = None
    if form.is_valid():
        traces = erasing.find_author(erasing.administered_by(request.user), form.cleaned_data["author"])
        if "erase" in request.POST:
            ticked = request.POST.getlist("trace")
            return _erase(request, [trace for trace in traces if f"{trace.project.pk}:{trace.pseudonym}" in ticked])
    return render(request, "importing/erase.html", {"form": form, "traces": traces})


def _erase(request: ProjectRequest, traces: list[erasing.Trace]) -> HttpResponse:
    if not traces:
        raise UserError("Tick the posts to erase.")
    for project in {trace.project for trace in traces}:
        pseudonyms = sorted({trace.pseudonym for trace in traces if trace.project == project})
        job = erasing.start_erasing(project, pseudonyms, request.user)
        if project != request.project:
            actor, detail = request.user.get_username(), f"Started to erase {', '.join(pseudonyms)}."
            AuditEntry.objects.create(project=project, actor=actor, action="erase author", detail=detail)
    messages.success(request, f"Started to erase an author's posts ({sum(trace.posts for trace in traces):,}).")
    return redirect(job)
