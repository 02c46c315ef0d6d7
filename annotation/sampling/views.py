from django.http import HttpResponse
from django.shortcuts import redirect

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.models import Project


@project_view(RESEARCHERS)
def batch_list(request: ProjectRequest, project: Project) -> HttpResponse:
    return redirect("posts", project.pk)


@project_view(RESEARCHERS)
def batch_page(request: ProjectRequest, project: Project, batch_id: int) -> HttpResponse:
    return redirect(f"/p/{project.pk}/posts/?batch={batch_id}")
