"""A project's members and invitations."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.models import Annotation, Project, Role
from annotation.people import services
from annotation.people.accounts import reset_link
from annotation.people.forms import InvitationForm, RoleForm, WorkloadForm
from annotation.people.links import full_url

TESTS = (Annotation.Purpose.TRAINING, Annotation.Purpose.QUALIFICATION)


@project_view(ADMINS)
def people(request: ProjectRequest, project: Project) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        invitation = project.invitations.create(**form.cleaned_data, created_by=request.user)
        messages.success(request, f"Made an invitation for one {invitation.role}. Send them its link.")
        return redirect("people", project.pk)
    invitations = services.open_invitations().filter(project=project).order_by("-pk")
    context = {
        "form": form,
        "roles": Role.choices,
        "members": project.members.select_related("user").order_by("user__username"),
        "annotators": project.annotators.exclude(user=None).order_by("name"),
        "has_tests": project.batches.filter(purpose__in=TESTS).exists(),
        "invitations": [(each, full_url(request, reverse("join", args=[each.token]))) for each in invitations],
    }
    return render(request, "people/people.html", context)


@project_view(ADMINS)
@require_POST
def change_member(request: ProjectRequest, project: Project, member_id: int) -> HttpResponse:
    member = get_object_or_404(project.members, pk=member_id)
    action, form = request.POST.get("action"), RoleForm(request.POST)
    if action == "reset":
        if not services.may_reset_password(request.user, member.user):
            raise UserError(
                f"{member.user} also works outside your projects, so only a site admin can reset the password."
            )
        return reset_link(request, member.user, project)
    if action == "remove":
        services.change_role(member, None)
        messages.success(request, f"Removed {member.user}. Their answers stay in the project.")
    elif form.is_valid():
        services.change_role(member, form.cleaned_data["role"])
        messages.success(request, f"{member.user} now has the role {member.role}.")
    return redirect("projects") if member.user == request.user else redirect("people", project.pk)


@project_view(ADMINS)
@require_POST
def change_workload(request: ProjectRequest, project: Project, annotator_id: int) -> HttpResponse:
    annotator, form = get_object_or_404(project.annotators, pk=annotator_id), WorkloadForm(request.POST)
    if not form.is_valid():
        raise UserError("A quota is a number of posts, or empty for no limit.")
    services.set_workload(annotator, **form.cleaned_data)
    quota = "no quota" if annotator.quota is None else f"a quota of {annotator.quota:,} posts"
    messages.success(request, f"{annotator} has {quota}. Stage: {annotator.get_stage_display()}.")
    return redirect("people", project.pk)


@project_view(ADMINS)
@require_POST
def withdraw_invitation(request: ProjectRequest, project: Project, invitation_id: int) -> HttpResponse:
    get_object_or_404(project.invitations, pk=invitation_id).delete()
    messages.success(request, "Withdrew the invitation.")
    return redirect("people", project.pk)


@project_view(ADMINS)
def audit_log(request: ProjectRequest, project: Project) -> HttpResponse:
    return render(request, "people/audit.html", {"page": paged(request, project.audit_entries.order_by("-pk"))})
