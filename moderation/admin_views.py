"""Where admins choose what is flagged, and for which reasons."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.display.forms import errors_on
from annotation.models import Project
from annotation.stored.services import obtain
from moderation import display, screening, thresholds
from moderation.forms import MAX_BACKLOG, BacklogForm, GoalForm, PolicyFormSet, ScreeningForm
from moderation.setup import Flagger, flagger, missing_model, setup_of

INLINE_LABELS = 10_000


@project_view(ADMINS)
def screening_settings(request: ProjectRequest, project: Project) -> HttpResponse:
    form = ScreeningForm(request.POST or None, instance=setup_of(project))
    if form.is_valid():
        setup = form.save(commit=False)
        setup.save(update_fields=form.Meta.fields)
        messages.success(request, f"Saved. Imported and crawled posts are {'' if setup.watching else 'not '}screened.")
        return redirect(request.path)
    context = {"form": form, "backlog_form": BacklogForm(), "missing_model": missing_model(project)}
    return render(request, "moderation/screening.html", context)


@project_view(ADMINS)
@require_POST
def open_backlog(request: ProjectRequest, project: Project) -> HttpResponse:
    if not (form := BacklogForm(request.POST)).is_valid():
        raise UserError(f"Open from 1 to {MAX_BACKLOG:,} cases at a time.")
    job = screening.start_backlog(project, form.cleaned_data["limit"], request.user)
    messages.success(request, f"Started to open up to {job.params['limit']:,} cases.")
    return redirect(job)


@project_view(ADMINS)
def threshold(request: ProjectRequest, project: Project) -> HttpResponse:
    """A GET tries a goal out, and a POST adopts it."""
    if problem := missing_model(project):
        return render(request, "moderation/threshold.html", {"missing_model": problem})
    setup, model = setup_of(project), flagger(project)
    small = not project.labels.all()[INLINE_LABELS:].exists()
    builder, params = f"{thresholds.__name__}.collect", {"run_id": model.run.pk}
    report = obtain(request, builder, params, small=small, stamp=model.run.training.covers_pool)
    if report.data is None:
        return render(request, "moderation/threshold.html", {"report": report})
    saved = {"goal": setup.goal, "wanted": setup.wanted or None, "daily_posts": setup.daily_posts}
    form = GoalForm(request.POST or request.GET or None, initial=saved)
    if request.method == "POST" and form.is_valid():
        chosen = thresholds.set_goal(model.run, report.data, **form.cleaned_data)
        messages.success(request, f"Posts are now flagged from a score of {chosen:.3f}. Open cases stay open.")
        return redirect(request.path)
    context = {"form": form, "setup": setup, "report": report} | trial(project, model, report.data, form)
    return render(request, "moderation/threshold.html", context)


def trial(project: Project, model: Flagger, collected: dict[str, Any], form: GoalForm) -> dict[str, Any]:
    given = form.cleaned_data if form.is_valid() else form.initial
    form.fields["daily_posts"].widget.attrs["placeholder"] = thresholds.usual_daily_posts(project)
    evidence = thresholds.as_evidence(project, collected, given["daily_posts"])
    outcomes = {"In use": thresholds.outcome(evidence, model.threshold)}
    if form.is_valid():
        with errors_on(form):
            tried = thresholds.threshold_for(model.run, evidence, given["goal"], given["wanted"])
            outcomes["Tried"] = thresholds.outcome(evidence, tried)
    shown = outcomes.get("Tried", outcomes["In use"])
    return {
        "model": model,
        "shown": shown,
        "tried": "Tried" in outcomes,
        "outcomes": display.outcomes_table(evidence, outcomes),
        "trade_off": display.trade_off_chart(evidence, shown) if evidence.hateful.any() else None,
        "daily_posts": evidence.daily_posts,
        "assumed": not given["daily_posts"] and not thresholds.measured_daily_posts(project),
    }


@project_view(ADMINS)
def policy_list(request: ProjectRequest, project: Project) -> HttpResponse:
    setup_of(project)
    formset = PolicyFormSet(request.POST or None, instance=project)
    if formset.is_valid():
        names = ", ".join(f"“{policy.name}”" for policy in formset.save())
        messages.success(request, f"Saved {names}." if names else "Nothing was changed.")
        return redirect(request.path)
    return render(request, "moderation/policies.html", {"formset": formset})
