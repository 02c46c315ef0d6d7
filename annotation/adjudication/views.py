"""The pages round the adjudication screen: the queue, past decisions and the choice of method."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.adjudication import estimates, tiers
from annotation.adjudication.preview import Preview, preview
from annotation.agreement.forms import chosen_field
from annotation.agreement.loading import Question
from annotation.agreement.pages import Linker, report_page
from annotation.browse.listing import post_list_page
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.display.tables import Cell, Table
from annotation.jobs.services import open_jobs
from annotation.models import Adjudication, Project
from annotation.stored.lookups import look_up


@project_view(RESEARCHERS)
def queue_page(request: ProjectRequest, project: Project) -> HttpResponse:
    queue = tiers.tiers(project)
    if "posts" in request.GET:
        tier = next((tier for tier in queue if tier.key == request.GET["posts"]), None)
        if not tier:
            raise Http404
        lookup = look_up(request, f"{tiers.__name__}.posts_of", key=tier.key)
        return post_list_page(request, project, lookup.data or [], tier.title, lookup=lookup)
    lookup = look_up(request, f"{tiers.__name__}.tier_sizes")
    sizes = Counter[str](lookup.data)
    waiting = [(tier, sizes[tier.key]) for tier in queue if sizes[tier.key]]
    context = {"tiers": waiting, "test_ties": sizes["test"], "lookup": lookup}
    return render(request, "adjudication/queue.html", context)


def standing_decisions(project: Project) -> QuerySet[Adjudication]:
    later = Adjudication.objects.filter(post=OuterRef("post"), pk__gt=OuterRef("pk"))
    return project.adjudications.filter(~Exists(later))


@project_view(RESEARCHERS)
def decisions_page(request: ProjectRequest, project: Project) -> HttpResponse:
    decisions, chosen = standing_decisions(project), request.GET.get("reason", "")
    counts = dict(decisions.values_list("reason").annotate(Count("pk")))
    if chosen in Adjudication.Reason.values:
        decisions = decisions.filter(reason=chosen)
    page = paged(request, decisions.select_related("post", "decided_by").order_by("-pk"))
    context = {
        "reasons": [(reason, counts.get(reason, 0)) for reason in Adjudication.Reason],
        "chosen": chosen,
        "page": page,
        "rows": [(decision, outcome(project, decision)) for decision in page.rows],
    }
    return render(request, "adjudication/decisions.html", context)


def outcome(project: Project, decision: Adjudication) -> str:
    if decision.answers is None:
        return "Not applicable"
    main = project.scheme.main_field
    value = project.scheme.values(decision.answers).get(main.name)
    return "–" if value is None else main.name_of(value)


@project_view(RESEARCHERS)
def method_page(request: ProjectRequest, project: Project) -> HttpResponse:
    field = chosen_field(project, request.GET.get("field", ""))

    def present(found: Preview, link: Linker) -> dict[str, Any]:
        outcomes = {
            "Majority stands": found.confirmed,
            "Majority overturned": found.overturned,
            "Tie settled": found.ties_settled,
            "Tie too even to settle": found.ties_left,
        }
        rows = [
            [p.name, link(p.shared, f"Posts that {p.name} shares"), *(Cell(r, spec=".0%") for r in p.recall)]
            for p in found.people
        ]
        columns = ["Annotator", "Shared posts", *(f"Right on “{field.name_of(code)}”" for code in field.codes)]
        note = (
            "The model’s own weights, learned from agreement alone. They are no measure of accuracy: Progress has that."
        )
        return {
            "preview": found,
            "outcomes": [
                (name, link(count, f"Dawid-Skene on “{field.label}”: {name}")) for name, count in outcomes.items()
            ],
            "habits": Table("How Dawid-Skene sees each annotator", columns, rows, note),
        }

    context: dict[str, Any] = {"field": field, "applying": open_jobs(project, estimates.HANDLER).last()}
    return report_page(request, "adjudication/method.html", preview, Question(field=field.name), present, **context)


@project_view(ADMINS)
@require_POST
def choose_method(request: ProjectRequest, project: Project) -> HttpResponse:
    if (method := request.POST.get("method", "")) not in Project.Aggregation.values:
        raise UserError("Choose the majority or Dawid-Skene.")
    estimates.choose_method(project, method, request.user)
    messages.success(request, f"Disputes are now settled by {project.get_aggregation_display()}.")
    return redirect("adjudication_method", project.pk)
