from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.display.charts import line_chart
from annotation.display.paging import paged
from annotation.jobs import services
from annotation.models import Job, Project, Role


@project_view(RESEARCHERS)
def job_list(request: ProjectRequest, project: Project) -> HttpResponse:
    services.fail_silent_jobs()
    jobs = project.jobs.select_related("created_by").defer("log", "series", "params", "result").order_by("-pk")
    return render(request, "jobs/list.html", {"page": paged(request, jobs), "workers": services.live_queues()})


@project_view(RESEARCHERS)
def job_page(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    return render(request, "jobs/job.html", {"job": get_object_or_404(project.jobs, pk=job_id)})


@project_view(RESEARCHERS)
def job_panel(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    """The part of a page that follows a job. When the job ends, the whole page is loaded again."""
    services.fail_silent_jobs()
    job = get_object_or_404(project.jobs, pk=job_id)
    if not job.is_open and "following" in request.GET:
        return HttpResponse(headers={"HX-Refresh": "true"})
    context = {
        "job": job,
        "curve": job.series and line_chart(job.series, x_title="Step"),
        "no_worker": job.state == Job.State.QUEUED and job.queue not in services.live_queues(),
        "may_control": may_control(request, job),
    }
    return render(request, "jobs/panel.html", context)


def may_control(request: ProjectRequest, job: Job) -> bool:
    return request.role == Role.ADMIN or job.created_by_id == request.user.pk


def controlled_job(request: ProjectRequest, job_id: int) -> Job:
    job = get_object_or_404(request.project.jobs, pk=job_id)
    if not may_control(request, job):
        raise PermissionDenied
    return job


@project_view(RESEARCHERS)
@require_POST
def cancel(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    job = controlled_job(request, job_id)
    services.cancel_job(job)
    messages.success(request, f"Asked “{job.title}” to stop.")
    return redirect(job)


@project_view(RESEARCHERS)
@require_POST
def retry(request: ProjectRequest, project: Project, job_id: int) -> HttpResponse:
    job = controlled_job(request, job_id)
    services.retry_job(job)
    messages.success(request, f"Started “{job.title}” again.")
    return redirect(job)
