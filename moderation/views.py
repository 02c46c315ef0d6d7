"""The dashboard, the cases and the log."""

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import MODERATORS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.exporting.downloads import rows_response
from annotation.models import Project
from moderation import cases, deciding, display, intake, measures
from moderation.cards import case_context
from moderation.forms import AppealForm, CaseFilter
from moderation.log import LOG_COLUMNS, log_batches
from moderation.models import Case
from moderation.review import moderator
from moderation.setup import locked, missing_model

LOG_FORMATS = ("csv", "jsonl")


@project_view(MODERATORS)
def dashboard(request: ProjectRequest, project: Project) -> HttpResponse:
    decisions, drift = measures.decisions(project), measures.drift(project)
    context = {
        "backlog": measures.backlog_counts(project),
        "unscreened": intake.waiting(project).count(),
        "missing_model": missing_model(project),
        "decisions": decisions,
        "reasons": display.reasons_table(decisions),
        "misses": measures.misses(project),
        "drift": drift,
        "scores_chart": display.scores_chart(drift),
        "flags_chart": display.flags_chart(drift),
        "measures": measures,
    }
    return render(request, "moderation/dashboard.html", context)


@project_view(MODERATORS)
def case_list(request: ProjectRequest, project: Project) -> HttpResponse:
    form = CaseFilter(request.GET)
    return render(request, "moderation/cases.html", {"form": form, "page": paged(request, form.cases(project))})


@project_view(MODERATORS)
def case_page(request: ProjectRequest, project: Project, case_id: int) -> HttpResponse:
    case, me = get_object_or_404(project.cases, pk=case_id), moderator(request)
    ruling = deciding.standing_ruling(case)
    context = {
        "entries": case.entries.order_by("pk")[:500],
        "can_take": deciding.allowed(me).filter(pk=case.pk).exists(),
        "undoable": ruling if ruling and (me.is_admin or ruling.user_id == me.user.pk) else None,
        "can_appeal": case.state == Case.State.DECIDED and case.decision and not case.decision.decision_before,
        "form": AppealForm(),
    }
    return render(request, "moderation/case.html", case_context(case) | context)


@project_view(MODERATORS)
@require_POST
def undo(request: ProjectRequest, project: Project, entry_id: int) -> HttpResponse:
    ruling = get_object_or_404(project.case_log, pk=entry_id)
    with locked(project):
        deciding.undo(moderator(request), [ruling])
    messages.success(request, "Undone. The case waits for a decision again.")
    return redirect("case", project.pk, ruling.case_id)


@project_view(MODERATORS)
@require_POST
def appeal(request: ProjectRequest, project: Project, case_id: int) -> HttpResponse:
    case, form = get_object_or_404(project.cases, pk=case_id), AppealForm(request.POST)
    if not form.is_valid():
        raise UserError("Say why the decision should be looked at again, in at most 2,000 characters.")
    cases.appeal(project, case.pk, statement=form.cleaned_data["statement"], user=request.user)
    messages.success(request, "Appealed. A second moderator will decide; until then the decision stands.")
    return redirect(case)


@project_view(MODERATORS)
def log(request: ProjectRequest, project: Project) -> HttpResponse:
    page = paged(request, project.case_log.order_by("-pk"))
    present = set(Case.objects.filter(pk__in=[entry.case_id for entry in page.rows]).values_list("pk", flat=True))
    return render(request, "moderation/log.html", {"page": page, "present": present})


@project_view(MODERATORS)
def download_log(request: ProjectRequest, project: Project) -> FileResponse:
    format = request.GET.get("format", "csv")
    if format not in LOG_FORMATS:
        raise UserError(f"The log comes as {' or '.join(LOG_FORMATS)}.")
    return rows_response("moderation-log", format, LOG_COLUMNS, log_batches(project))
