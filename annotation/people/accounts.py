"""The pages that belong to no project: creating accounts, and the site admin's list of them."""

from axes.utils import reset as unlock
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordChangeView, PasswordResetConfirmView
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_POST

from annotation.access import audit, show_error
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.models import AuditEntry, Project
from annotation.people import links, services
from annotation.people.forms import AccountForm, ChangePasswordForm, NewPasswordForm
from annotation.queue.services import batch_changed

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    form_class, template_name, success_url = ChangePasswordForm, "people/password.html", reverse_lazy("projects")
    success_message = "Your password is changed."


class ResetPassword(SuccessMessageMixin, PasswordResetConfirmView):
    form_class, template_name, success_url = NewPasswordForm, "people/password.html", reverse_lazy("projects")
    success_message = "Your password is changed. Sign in with it."


def dead_link(request: HttpRequest) -> HttpResponse:
    error = "This link has been used or has expired. Sign in, or ask an admin for a new one."
    return render(request, "problem.html", {"error": error}, status=404)


def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    expected = links.first_admin_token()
    if not expected or not constant_time_compare(token, expected):
        return dead_link(request)
    form = AccountForm(request.POST or None)
    if form.is_valid():
        form.instance.is_superuser = form.instance.is_staff = True
        login(request, form.save(), PASSWORD_BACKEND)
        return redirect("projects")
    return render(request, "people/first_admin.html", {"form": form})


def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = services.open_invitations().filter(token=token).first()
    if not invitation:
        return dead_link(request)
    known = request.user if isinstance(request.user, User) else None
    form = AccountForm(request.POST or None)
    if request.method == "POST" and (known or form.is_valid()):
        try:
            with transaction.atomic():
                user = known or form.save()
                services.accept_invitation(invitation, user)
        except UserError as error:
            return show_error(request, error)
        login(request, user, PASSWORD_BACKEND)
        return redirect("project", invitation.project_id)
    return render(request, "people/join.html", {"form": form, "invitation": invitation})


def site_admin(request: HttpRequest) -> User:
    if not (isinstance(request.user, User) and request.user.is_superuser):
        raise PermissionDenied
    return request.user


@login_required
def accounts(request: HttpRequest) -> HttpResponse:
    site_admin(request)
    users = User.objects.prefetch_related("memberships__project").order_by("username")
    entries = AuditEntry.objects.filter(project=None).order_by("-pk")[:50]
    return render(request, "people/accounts.html", {"page": paged(request, users), "entries": entries})


@login_required
@require_POST
def change_account(request: HttpRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User.objects.exclude(pk=site_admin(request).pk), pk=user_id)
    if request.POST.get("action") == "reset":
        return reset_link(request, user, None)
    user.is_active, user.is_superuser = "active" in request.POST, "site_admin" in request.POST
    user.is_staff = user.is_superuser
    user.save()
    for project in Project.objects.filter(annotators__user=user):
        batch_changed(project)
    state = "a site admin" if user.is_superuser else "an ordinary account"
    messages.success(request, f"{user} is {state} and {'can' if user.is_active else 'cannot'} sign in.")
    audit(request, None)
    return redirect("accounts")


def reset_link(request: HttpRequest, user: User, project: Project | None) -> HttpResponse:
    unlock(username=user.username)
    messages.success(request, f"Made a password reset link for {user}.")
    audit(request, project)
    link = links.full_url(request, links.password_reset_path(user))
    return render(request, "people/reset_link.html", {"account": user, "link": link})
