from dataclasses import fields

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.display.forms import errors_on
from annotation.display.paging import paged
from annotation.exporting.downloads import rows_response
from annotation.models import Project
from models_app.llm import calls, endpoints, planning, reading
from models_app.llm.answers import usage
from models_app.llm.core.wording import draft, is_draft
from models_app.llm.forms import AskForm, DraftForm, EndpointForm, PromptForm, SpendingForm
from models_app.llm.prompts import save_prompt, task_of
from models_app.llm.selection import TRIAL_POSTS, Selection


@project_view(RESEARCHERS)
def lab(request: ProjectRequest, project: Project) -> HttpResponse:
    labellings = project.labellings.exclude(run=None, is_trial=False).select_related("run", "prompt", "job")
    page = paged(request, labellings.order_by("-pk"))
    context = {
        "host": endpoints.host(project),
        "page": page,
        "labellings": [(one, *reading.state(one), Selection(**one.selection)) for one in page.rows],
    }
    return render(request, "llm/lab.html", context)


@project_view(ADMINS)
def endpoint(request: ProjectRequest, project: Project) -> HttpResponse:
    own = endpoints.own_settings(project)
    form = EndpointForm(request.POST or None, initial={"base_url": own.base_url, "model": own.model})
    if form.is_valid():
        endpoints.save_settings(project, user=request.user, **form.cleaned_data)
        host = endpoints.host(project)
        messages.success(request, f"Saved. LLM runs go to {host}." if host else "Saved. No endpoint is set.")
        return redirect("llm_endpoint", project.pk)
    context = {"form": form, "host": endpoints.host(project), "is_own": bool(own.base_url), "has_key": bool(own.key)}
    return render(request, "llm/endpoint.html", context)


@project_view(ADMINS)
@require_POST
def models(request: ProjectRequest, project: Project) -> HttpResponse:
    return render(request, "llm/_models.html", {"models": calls.list_models(project)})


@project_view(RESEARCHERS)
def prompts(request: ProjectRequest, project: Project) -> HttpResponse:
    page = paged(request, project.prompts.order_by("name", "-version").select_related("created_by"))
    return render(request, "llm/prompts.html", {"page": page})


@project_view(RESEARCHERS)
def prompt(request: ProjectRequest, project: Project, prompt_id: int) -> HttpResponse:
    found = get_object_or_404(project.prompts, pk=prompt_id)
    context = {
        "prompt": found,
        "question": task_of(found).question("…"),
        "versions": project.prompts.filter(name=found.name).order_by("version").defer("instructions"),
        "labellings": found.labellings.exclude(run=None, is_trial=False).select_related("run").order_by("-pk")[:50],
    }
    return render(request, "llm/prompt.html", context)


@project_view(ADMINS)
def write_prompt(request: ProjectRequest, project: Project, prompt_id: int | None = None) -> HttpResponse:
    initial = {"instructions": draft(project.scheme, project.scheme.main_field)}
    if prompt_id is not None:
        earlier = get_object_or_404(project.prompts, pk=prompt_id)
        initial = {name: getattr(earlier, name) for name in PromptForm.SAVED}
    form = PromptForm(project, request.POST or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            saved = save_prompt(project, user=request.user, **{n: form.cleaned_data[n] for n in PromptForm.SAVED})
            messages.success(request, f"Saved the prompt {saved}.")
            return redirect(saved)
    return render(request, "llm/write_prompt.html", {"form": form})


@project_view(ADMINS)
@require_POST
def draft_instructions(request: ProjectRequest, project: Project) -> HttpResponse:
    """Text that the user has edited is replaced only on request."""
    form, scheme = DraftForm(project, request.POST), project.scheme
    if not form.is_valid() or not ("anew" in request.POST or is_draft(scheme, request.POST.get("instructions", ""))):
        return HttpResponse(status=204)
    text = draft(scheme, scheme.field(form.cleaned_data.pop("field")), **form.cleaned_data)
    return HttpResponse(str(PromptForm(project, initial={"instructions": text})["instructions"]))


@project_view(ADMINS)
def ask(request: ProjectRequest, project: Project) -> HttpResponse:
    model = request.GET.get("model") or endpoints.usual_model(project)
    initial = request.GET.dict() | {"model": model} | reading.last_spending(project, model)
    form, action = AskForm(project, request.POST or None, initial=initial), request.POST.get("action")
    context = {"form": form, "host": endpoints.host(project), "trial_posts": TRIAL_POSTS}
    if form.is_valid() and action != "change":
        with errors_on(form):
            wish = form.wish()
            labelling = planning.planned(project, wish, trial=action == "trial")
            if action not in ("start", "trial"):
                plan = {"labelling": labelling, "estimate": planning.estimate(labelling), "wish": wish}
                return render(request, "llm/confirm.html", context | plan)
            planning.start(labelling, wish.name, request.user)
            messages.success(request, f"Started “{labelling}” at {labelling.host}.")
            return redirect(labelling)
    return render(request, "llm/ask.html", context)


@project_view(RESEARCHERS)
def labelling(request: ProjectRequest, project: Project, labelling_id: int) -> HttpResponse:
    found = get_object_or_404(project.labellings.select_related("run", "prompt", "job"), pk=labelling_id)
    field, selection = task_of(found.prompt, found.field).field, Selection(**found.selection)
    page = paged(request, reading.answers_with_labels(found, request.GET.get("outcome", "")), 25)
    context = {
        "labelling": found,
        "field": field,
        "selection": selection,
        "state": reading.state(found)[0],
        "outcomes": reading.outcome_counts(found),
        "usage": usage(found),
        "trial": found.is_trial and reading.trial_score(found),
        "page": page,
        "rows": [(reading.shown(found, row), row.human is not None and field.name_of(row.human)) for row in page.rows],
        "form": SpendingForm(initial={one.name: getattr(found, one.name) for one in fields(planning.Spending)}),
    }
    return render(request, "llm/labelling.html", context)


@project_view(ADMINS)
@require_POST
def resume(request: ProjectRequest, project: Project, labelling_id: int) -> HttpResponse:
    found = get_object_or_404(project.labellings, pk=labelling_id, run__isnull=False)
    if request.POST.get("action") == "cancel":
        calls.cancel_batches(found)
        messages.success(request, f"Asked {found.host} to cancel the batches of “{found}”.")
        return redirect(found)
    form = SpendingForm(request.POST)
    if not form.is_valid():
        raise UserError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    form.spending().apply_to(found)
    planning.start(found, user=request.user)
    messages.success(request, f"Resumed “{found}”.")
    return redirect(found)


@project_view(RESEARCHERS)
def download(request: ProjectRequest, project: Project, labelling_id: int) -> FileResponse:
    found = get_object_or_404(project.labellings, pk=labelling_id)
    stem = f"{slugify(str(found)) or 'llm'}-replies"
    return rows_response(stem, "csv", reading.DOWNLOAD_COLUMNS, reading.download_batches(found))
