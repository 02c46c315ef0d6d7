"""The adjudication screen: one post, everybody's answers, and the form for a decision."""

from typing import Any

import pydantic
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.adjudication import tiers
from annotation.adjudication.services import MAX_NOTES, decide
from annotation.annotate.cards import form_context, post_card
from annotation.core.disputes import common_ground, opinions, side_by_side
from annotation.display.bodies import RowId, read
from annotation.display.paging import number_in
from annotation.labels import votes
from annotation.models import Adjudication, Gold, Post, Project


class Decision(pydantic.BaseModel):
    answers: dict[str, Any] | None
    reason: str
    notes: str = ""
    seen: RowId = 0


@project_view(RESEARCHERS)
def next_page(request: ProjectRequest, project: Project) -> HttpResponse:
    after = number_in(request, "after") or 0
    found = tiers.next_post(project, request.user, request.GET.get("tier", ""), after)
    if not found:
        messages.success(
            request, "You have reached the end of the queue. What is left was skipped, or is open elsewhere."
        )
        return redirect("adjudicate", project.pk)
    tier, post_id = found
    query = {"tier": tier.key} | ({"previous": str(after)} if after else {})
    return redirect(reverse("adjudicate_post", args=[project.pk, post_id], query=query))


@project_view(RESEARCHERS)
def post_page(request: ProjectRequest, project: Project, post_id: int) -> HttpResponse:
    post = get_object_or_404(project.posts, pk=post_id)
    if request.method == "POST":
        decision = decide(project, post, request.user, **read(request, Decision).model_dump())
        return JsonResponse({"saved": decision.pk})
    tier = next((tier for tier in tiers.tiers(project) if tier.key == request.GET.get("tier")), None)
    context = {
        "post": post,
        "card": post_card(project, post.pk),
        "tier": tier,
        "left": tier and tiers.post_ids(project, tier).order_by()[: tiers.COUNT_UP_TO + 1].count(),
        "count_up_to": tiers.COUNT_UP_TO,
        "previous": number_in(request, "previous") or 0,
        "referral": project.referrals.filter(post=post).first(),
        "reasons": Adjudication.Reason,
        "max_notes": MAX_NOTES,
    }
    return render(request, "adjudication/screen.html", form_context(project.scheme) | dispute(project, post) | context)


def dispute(project: Project, post: Post) -> dict[str, Any]:
    scheme = project.scheme
    cast = (
        votes(project)
        .filter(post=post)
        .order_by("annotator", "round")
        .values_list("annotator__name", "round", "answers")
    )
    judgements = [(name if nth == 1 else f"{name}, round {nth}", answers) for name, nth, answers in cast]
    gold = [("Gold label", row.answers) for row in Gold.objects.filter(post=post)]
    given = opinions(scheme, [*gold, *judgements])
    rows, decision = side_by_side(scheme, given), post.adjudications.select_related("decided_by").order_by("pk").last()
    start = common_ground(scheme, rows)
    setup = {
        "start": scheme.values(decision.answers) if decision and decision.answers else start,
        "differing": [row.field.name for row in rows if row.differs],
        # An imported label can come without the answers behind it, and then cannot fill the form.
        "opinions": [
            {name: (o.values or {}).get(name) for name in start} if start.keys() & (o.values or {}).keys() else None
            for o in given
        ],
        "seen": decision.pk if decision else 0,
    }
    # Fields that everybody left at their default say nothing.
    shown = [row for row in rows if row.differs or scheme.defaults.get(row.field.name, ...) not in row.answers]
    return {
        "opinions": given,
        "rows": [(row, ["–" if a is None else row.field.name_of(a) for a in row.answers]) for row in shown],
        "folded": len(rows) - len(shown),
        "decision": decision,
        "setup": setup,
    }
