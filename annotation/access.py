"""Who may open what. Every view under a project's address is wrapped in `project_view`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from annotation import sql
from annotation.core.errors import UserError
from annotation.models import AuditEntry, Project, Role

ADMINS = frozenset({Role.ADMIN})
RESEARCHERS = ADMINS | {Role.RESEARCHER}
MODERATORS = ADMINS | {Role.MODERATOR}
ANNOTATORS = RESEARCHERS | {Role.ANNOTATOR}
MEMBERS = frozenset(Role)

MENU_GROUPS = ["", "Label", "Data", "Quality", "Models", "Findings", "Moderation", "Project"]

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class MenuItem:
    label: str
    url_name: str
    group: str
    order: int = 50


class ProjectRequest(HttpRequest):
    """The type of a request inside `project_view`."""

    user: User
    project: Project
    role: str


def project_view(roles: frozenset[Role]) -> Callable[[View], View]:
    """Calls `view(request, project, ...)` for members with one of the roles, and shows any `UserError`.

    Outsiders get 404, so that they cannot tell which projects exist. What an admin changes goes into the audit log.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: ProjectRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return ask_to_sign_in(request)
            request.project, request.role = membership(request.user, project_id)
            if request.role not in roles:
                raise PermissionDenied
            try:
                response = view(request, request.project, **kwargs)
            except UserError as error:
                return show_error(request, error)
            if request.method == "POST" and response.status_code == 302 and roles <= RESEARCHERS:
                audit(request, request.project)
            return response

        guarded.allowed_roles = roles  # type: ignore[attr-defined]
        return guarded

    return decorate


def membership(user: User, project_id: int) -> tuple[Project, str]:
    """The site's admins are admins of every project."""
    found = (
        "SELECT p.*, m.role FROM annotation_project p"
        " LEFT JOIN annotation_member m ON m.project_id = p.id AND m.user_id = %s WHERE p.id = %s"
    )
    for project in Project.objects.raw(found, [user.pk, min(project_id, sql.MAX_INTEGER)]):
        if role := Role.ADMIN if user.is_superuser else project.role:  # type: ignore[attr-defined]
            return project, role
    raise Http404


def wants_json(request: HttpRequest) -> bool:
    return request.content_type == "application/json"


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if wants_json(request):
        return JsonResponse({"error": "You are signed out."}, status=401)
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path())


def show_error(request: HttpRequest, error: UserError) -> HttpResponse:
    if wants_json(request):
        return JsonResponse({"error": str(error)}, status=400)
    if "HX-Request" in request.headers:
        return render(request, "components/error.html", {"error": error})
    previous = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(previous, request.get_host()):
        messages.error(request, str(error))
        return redirect(previous)
    return render(request, "problem.html", {"error": error}, status=400)


def audit(request: HttpRequest, project: Project | None) -> None:
    """Records the request with the message that it gave the user, so such messages hold no secrets."""
    pending = messages.get_messages(request)
    detail = " ".join(str(message) for message in pending)
    pending.used = False  # type: ignore[union-attr]
    action = str(request.resolver_match and request.resolver_match.url_name).replace("_", " ").replace("-", " ")
    actor = request.user.get_username()
    AuditEntry.objects.create(project=project, actor=actor, action=action, detail=detail or request.path)
