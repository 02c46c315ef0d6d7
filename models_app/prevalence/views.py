from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.models import Project, Role
from annotation.posts import post_count
from annotation.stored.services import obtain
from models_app.models import Run
from models_app.prevalence import display, samples, services
from models_app.prevalence.forms import ChoiceForm, SampleForm, ScopeForm, sizes_for

INLINE_POSTS = 12_000


@project_view(RESEARCHERS)
def prevalence(request: ProjectRequest, project: Project) -> HttpResponse:
    default = services.default_run(project)
    if default is None or not post_count(project):
        return render(request, "prevalence/empty.html")
    form = ChoiceForm(project, {"run": default.pk} | request.GET.dict())
    if not form.is_valid():
        raise UserError("That run or domain is not in this project.")
    run, domain = form.cleaned_data["run"], form.cleaned_data["domain"]
    params, small = {"run_id": run.pk, "domain": domain}, post_count(project) <= INLINE_POSTS
    report = obtain(request, f"{services.__name__}.measure", params, small=small, stamp=services.stamp(run))
    context = {"form": form, "report": report, "is_admin": request.role == Role.ADMIN}
    if report.data:
        context |= findings(run, report.data, domain, request.GET.get("option", ""))
    return render(request, "prevalence/prevalence.html", context)


def findings(run: Run, data: dict[str, Any], domain: str | None, wanted: str) -> dict[str, Any]:
    codes = [str(option["code"]) for option in data["options"]]
    option = codes.index(wanted) if wanted in codes else display.leading_option(data)
    share = samples.planning_share(data["all"])
    return {
        "option": data["options"][option],
        "verdict": display.verdict(run, data, option),
        "notes": display.notes(run, data),
        "sections": display.sections(run, data, domain, option),
        "estimated": data["all"]["estimates"][option]["value"] is not None,
        "has_imported": samples.has_imported_labels(run.project),
        "pending": samples.pending_samples(run.project),
        "share": 100 * share,
        "sizes": sizes_for(share, data["all"]["posts"]),
    }


def back(request: ProjectRequest, project: Project) -> HttpResponse:
    chosen = {name: request.POST[name] for name in ("run", "domain") if request.POST.get(name)}
    return redirect(f"{reverse('prevalence', args=[project.pk])}?{urlencode(chosen)}")


@project_view(RESEARCHERS)
@require_POST
def queue_sample(request: ProjectRequest, project: Project) -> HttpResponse:
    form = SampleForm(project, request.POST)
    if not form.is_valid():
        raise UserError("Choose one of the project’s runs and domains, and a precision from 0.1 to 25 points.")
    _, size = samples.queue_sample(**form.cleaned_data, user=request.user)
    messages.success(
        request, f"Drawing {size:,} random posts. Annotators get those that lack a label before other posts."
    )
    return back(request, project)


@project_view(ADMINS)
@require_POST
def declare(request: ProjectRequest, project: Project) -> HttpResponse:
    form = ScopeForm(project, request.POST)
    if not form.is_valid():
        raise UserError("That domain is not in this project.")
    count = samples.declare_random(project, form.cleaned_data["domain"], request.user)
    messages.success(request, f"Declared {count:,} imported labels a random sample. Delete their batch to undo that.")
    return back(request, project)
