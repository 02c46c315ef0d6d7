from django.contrib.auth.decorators import login_required
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.access import MEMBERS, ProjectRequest, project_view
from annotation.models import Project


def health(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok", content_type="text/plain")


@login_required
def projects(request: HttpRequest) -> HttpResponse:
    visible = Project.objects.all() if request.user.is_superuser else Project.objects.filter(members__user=request.user)
    return render(request, "projects/list.html", {"projects": visible.order_by("name")})


@project_view(MEMBERS)
def home(request: ProjectRequest, project: Project) -> HttpResponse:
    return render(request, "projects/list.html", {"projects": [project]})
