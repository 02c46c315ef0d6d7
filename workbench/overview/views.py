from django.contrib.auth.decorators import login_required
from django.db import connection
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.access import MEMBERS, RESEARCHERS, ProjectRequest, project_view
from annotation.models import Project, Role
from annotation.people.accounts import site_admin
from annotation.people.services import annotator_for
from annotation.queue.serving import answered_today
from moderation.measures import backlog_counts
from workbench.demo.services import DEMO_NAME, start_demo
from workbench.overview.standing import standing


def health(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok", content_type="text/plain")


@login_required
def projects(request: HttpRequest) -> HttpResponse:
    visible = (
        Project.objects.all() if request.user.is_superuser else Project.objects.filter(members__user=request.user.pk)
    )
    listed = list(visible.annotate(post_count=Sum("tallies__posts")).order_by("name"))
    return render(
        request, "projects/list.html", {"projects": listed, "has_demo": any(p.name == DEMO_NAME for p in listed)}
    )


@login_required
@require_POST
def demo(request: HttpRequest) -> HttpResponse:
    return redirect(start_demo(site_admin(request)))


@project_view(MEMBERS)
def home(request: ProjectRequest, project: Project) -> HttpResponse:
    if request.role in RESEARCHERS:
        return render(request, "projects/home.html", standing(project, request.role))
    if request.role == Role.MODERATOR:
        return render(request, "projects/moderator_home.html", {"backlog": backlog_counts(project)})
    annotator = annotator_for(project, request.user)
    return render(request, "projects/annotator_home.html", {"annotator": annotator, "today": answered_today(annotator)})
