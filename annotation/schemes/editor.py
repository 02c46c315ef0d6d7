"""The pages that edit the draft."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.core.scheme_format import SchemeError
from annotation.models import Project
from annotation.schemes import changes, edits, forms, presenting, services
from annotation.schemes.views import wanted_version

STEPS: dict[str, tuple[Callable[[edits.Data, str], None], str]] = {
    "up": (lambda data, name: edits.move(data, name, -1), "Moved"),
    "down": (lambda data, name: edits.move(data, name, 1), "Moved"),
    "copy": (edits.duplicate, "Copied"),
    "remove": (edits.remove, "Removed"),
}
NEW_OPTIONS = [{"code": 0, "label": "no", "status": "default"}, {"code": 1, "label": "yes", "status": "offered"}]


def back_to_draft(request: ProjectRequest, done: str) -> HttpResponse:
    messages.success(request, f"{done} in the draft. Nothing changes for annotators until you review and save it.")
    return redirect("scheme_draft", request.project.pk)


@project_view(ADMINS)
def draft_page(request: ProjectRequest, project: Project) -> HttpResponse:
    draft = services.draft_of(project)
    context = {"editing": True, "changes": changes.differences(project.scheme, draft), "load": forms.LoadForm()}
    return render(request, "schemes/draft.html", presenting.outline(draft) | context)


@project_view(ADMINS)
def edit_general(request: ProjectRequest, project: Project) -> HttpResponse:
    form = forms.GeneralForm(request.POST or None, initial=services.draft_of(project).model_dump())
    if form.is_valid():
        services.edit_draft(project, lambda data: data.update(form.cleaned_data))
        return back_to_draft(request, "Changed the title and guidance")
    return render(request, "schemes/general.html", {"form": form})


@project_view(ADMINS)
def edit_field(request: ProjectRequest, project: Project) -> HttpResponse:
    draft, name, posted = services.draft_of(project), request.GET.get("name", ""), request.POST or None
    field = next((field for field in draft.fields if field.name == name), None)
    if name and not field:
        raise Http404
    saved = project.scheme.by_name.get(name)
    earlier = draft.fields[: draft.fields.index(field)] if field else draft.fields
    form = forms.FieldForm(posted, initial=field.model_dump() if field else {}, earlier=earlier, saved=bool(saved))
    initial = forms.option_rows(field) if field else NEW_OPTIONS
    options = forms.OptionRows(posted, prefix="options", initial=initial, form_kwargs={"saved": saved})
    context: dict[str, Any] = {"form": form, "options": options, "field": field}
    if form.is_valid() and ((is_text := form.cleaned_data["type"] == "text") or options.is_valid()):
        try:
            new = forms.field_data(form, [] if is_text else options.values())
            services.edit_draft(project, lambda data: edits.put_field(data, name, new))
        except UserError as error:
            context["error"] = in_plain_words(error)
        else:
            return back_to_draft(request, f"Kept the field “{new['label']}”")
    return render(request, "schemes/field.html", context)


@project_view(ADMINS)
def edit_rule(request: ProjectRequest, project: Project) -> HttpResponse:
    draft, name, posted = services.draft_of(project), request.GET.get("name", ""), request.POST or None
    rule = next((rule for rule in draft.rules if rule.name == name), None)
    if name and not rule:
        raise Http404
    initial = rule.model_dump() if rule else {"any": [{"label": "Clause 1"}], "unless": []}
    form = forms.RuleForm(posted, initial=initial, saved=name in project.scheme.by_name)
    parts = {
        part: forms.ClauseRows(posted, prefix=part, initial=initial[part], form_kwargs={"fields": draft.fields})
        for part in ("any", "unless")
    }
    context: dict[str, Any] = {"form": form, "rule": rule, **parts}
    if all([form.is_valid(), *(rows.is_valid() for rows in parts.values())]):
        new = form.cleaned_data | {part: rows.values() for part, rows in parts.items()}
        try:
            check_clauses(new, parts["any"])
            services.edit_draft(project, lambda data: edits.put(data, "rules", name, new))
        except UserError as error:
            context["error"] = in_plain_words(error)
        else:
            messages.success(request, f"Kept the rule “{new['label']}” in the draft. This is what saving it would do.")
            return redirect("scheme_review", project.pk)
    return render(request, "schemes/rule.html", context)


def check_clauses(rule: edits.Data, rows: forms.Rows) -> None:
    if not rule["any"]:
        raise UserError("A rule needs at least one clause that gives outcome 1.")
    for form in rows.ordered_forms:
        if exception := next((e for e in rule["unless"] if edits.implies(form.cleaned_data["when"], e["when"])), None):
            form.add_error("when", f"It can never give outcome 1: whenever it holds, so does “{exception['label']}”.")
            raise UserError(f"Correct the clause “{form.cleaned_data['label']}”.")


def in_plain_words(error: UserError) -> str:
    """A form shows where the fault is, so the path that a file's author needs is left out."""
    return error.problem if isinstance(error, SchemeError) else str(error)


@project_view(ADMINS)
@require_POST
def take_step(request: ProjectRequest, project: Project) -> HttpResponse:
    name = request.POST.get("name", "")
    if request.POST.get("step") not in STEPS:
        raise UserError("Choose what to do with the field or rule.")
    step, done = STEPS[request.POST["step"]]
    try:
        services.edit_draft(project, lambda data: step(data, name))
    except SchemeError as error:
        raise UserError(f"That would break the scheme. {error.problem}") from None
    return back_to_draft(request, f"{done} “{name}”")


@project_view(ADMINS)
@require_POST
def load(request: ProjectRequest, project: Project) -> HttpResponse:
    if number := request.POST.get("version", ""):
        scheme = wanted_version(project, number).scheme
    else:
        scheme = forms.LoadForm(request.POST, request.FILES).scheme()
    services.replace_draft(project, scheme)
    return back_to_draft(request, f"Put “{scheme.title}”")


@project_view(ADMINS)
@require_POST
def discard(request: ProjectRequest, project: Project) -> HttpResponse:
    services.discard_draft(project)
    messages.success(request, "Discarded the draft of the scheme.")
    return redirect("scheme", project.pk)
