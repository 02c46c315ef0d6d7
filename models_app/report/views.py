from django.contrib import messages
from django.core.files.storage import default_storage
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.jobs.services import unfinished_job
from annotation.models import Project
from models_app.report import services
from models_app.report.sections import SECTIONS


@project_view(RESEARCHERS)
def report(request: ProjectRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        services.start_report(project, request.user)
        messages.success(request, "The report is being written.")
        return redirect("report", project.pk)
    context = {
        "job": unfinished_job(project, services.REPORT_JOB),
        "reports": services.written(project).select_related("created_by"),
        "sections": list(SECTIONS),
    }
    return render(request, "report/report.html", context)


@project_view(RESEARCHERS)
def download(request: ProjectRequest, project: Project, job_id: int) -> FileResponse:
    job = get_object_or_404(services.written(project), pk=job_id)
    if not default_storage.exists(services.file_of(job)):
        raise UserError("That report’s file is gone. Write a new one.")
    name = f"{slugify(project.name) or 'project'}-report-{job.finished:%Y-%m-%d}.html"
    return FileResponse(default_storage.open(services.file_of(job)), as_attachment=True, filename=name)
