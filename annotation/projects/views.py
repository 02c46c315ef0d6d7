from copy import copy

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, audit, project_view
from annotation.core.errors import UserError
from annotation.display.forms import errors_on
from annotation.jobs.services import start_job
from annotation.models import Job, Project
from annotation.people.accounts import site_admin
from annotation.projects import services
from annotation.projects.forms import NewProjectForm, SettingsForm


@login_required
def new_project(request: HttpRequest) -> HttpResponse:
    admin = site_admin(request)
    form = NewProjectForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        chosen = form.cleaned_data
        with errors_on(form, "name"):
            project = services.create_project(
                chosen["name"], chosen["file"] or chosen["scheme"], overlap=chosen["overlap"], admin=admin
            )
            messages.success(request, f"Created the project “{project}”.")
            audit(request, project)
            return redirect("project", project.pk)
    return render(request, "projects/new.html", {"form": form})


@project_view(ADMINS)
def project_settings(request: ProjectRequest, project: Project) -> HttpResponse:
    edited = copy(project)
    form = SettingsForm(request.POST or None, instance=edited)
    if form.is_valid():
        changed = [name for name in form.fields if getattr(edited, name) != getattr(project, name)]
        services.save_settings(edited, changed, request.user)
        messages.success(request, f"Saved the settings. Changed: {', '.join(changed).replace('_', ' ') or 'nothing'}.")
        return redirect("project_settings", project.pk)
    return render(request, "projects/settings.html", {"form": form})


@project_view(ADMINS)
@require_POST
def delete_project(request: ProjectRequest, project: Project) -> HttpResponse:
    if request.POST.get("name") != project.name:
        raise UserError("Nothing was deleted: the name that you typed is not the project’s.")
    if project.jobs.filter(state__in=Job.OPEN_STATES).exists():
        raise UserError("Nothing was deleted: cancel the project’s jobs first, or wait for them.")
    handler = "annotation.projects.services.delete_project"
    start_job(project, handler, {"project_id": project.pk}, title="Delete the project", user=request.user)
    messages.success(request, f"Deleting the project “{project}”. A large one takes a few minutes to disappear.")
    return redirect("projects")
