"""The review screen."""

from typing import Annotated, Any, Literal

import pydantic
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.access import MODERATORS, ProjectRequest, project_view
from annotation.display.bodies import RowId, Token, read
from annotation.models import Project, Role
from annotation.posts import storable
from models_app.llm.endpoints import host
from moderation import cards, deciding
from moderation.cases import Conflict
from moderation.copies import MAX_COPIES, near_copies
from moderation.deciding import Moderator, Ruling
from moderation.replies import draft_reply
from moderation.setup import Unavailable, locked, missing_model, policies, setup_of

MAX_NOTE = 2000
# Counting stops here, so that a huge backlog does not slow each step.
COUNTED = 1000
Note = Annotated[str, pydantic.StringConstraints(max_length=MAX_NOTE), pydantic.AfterValidator(storable)]


class Step(pydantic.BaseModel):
    action: Literal["next", "take", "skip", "unskip", "undo", "keep", "remove", "warn", "escalate"]
    token: Token
    case: RowId = 0
    policy: Note = ""
    note: Note = ""
    reply: Note = ""
    copies: list[RowId] = pydantic.Field([], max_length=MAX_COPIES)


def moderator(request: ProjectRequest) -> Moderator:
    return Moderator(request.project, request.user, request.role == Role.ADMIN)


@project_view(MODERATORS)
def review(request: ProjectRequest, project: Project) -> HttpResponse:
    warned = f"moderation-notice-{project.pk}"
    if request.method == "POST":
        request.session[warned] = True
        return redirect(request.get_full_path())
    if not request.session.get(warned):
        return render(request, "annotate/notice.html")
    reasons = policies(project)
    context = {
        "breaches": [policy for policy in reasons if policy.is_breach],
        "allowances": [policy for policy in reasons if not policy.is_breach],
        "setup": setup_of(project),
        "missing_model": missing_model(project),
        "llm_host": host(project),
        "max_note": MAX_NOTE,
    }
    return render(request, "moderation/review.html", context)


@project_view(MODERATORS)
@require_POST
def step(request: ProjectRequest, project: Project) -> HttpResponse:
    """Saves what the moderator did and leases their next case, in one transaction."""
    sent, me = read(request, Step), moderator(request)
    with locked(project):
        try:
            reply = act(me, sent)
        except Conflict as conflict:
            reply = {"warning": str(conflict)}
        today = deciding.decided_today(me)
        is_enough = 0 < project.daily_cap <= today and sent.action != "undo"
        case = None if is_enough else deciding.next_case(me)
    waiting = deciding.backlog(project)[:COUNTED].count()
    reply["counts"] = f"{today:,} today · {waiting:,}{'+' * (waiting == COUNTED)} waiting"
    if not case:
        return JsonResponse(reply | {"stop": "daily_cap" if is_enough else "others" if waiting else "empty"})
    context = cards.case_context(case) | {"project": project, "copies": near_copies(case)}
    following = deciding.queue_of(me).values_list("pk", flat=True).first()
    reply["card"] = {
        "case": case.pk,
        "html": render_to_string("moderation/card.html", context),
        "evidence": context["incomplete"] and reverse("case_evidence", args=[project.pk, case.pk]),
        "following": following and reverse("case_evidence", args=[project.pk, following]),
        "draft": reverse("draft_reply", args=[project.pk, case.pk]),
    }
    return JsonResponse(reply)


def act(me: Moderator, sent: Step) -> dict[str, Any]:
    match sent.action:
        case "take":
            deciding.take(me, sent.case)
        case "skip":
            deciding.skip(me, sent.case)
        case "unskip":
            deciding.forget_skips(me)
        case "undo":
            deciding.undo_last(me, sent.token)
        case "keep" | "remove" | "warn" | "escalate":
            ruling = Ruling(sent.action, sent.policy, sent.token, sent.note.strip(), sent.reply.strip())
            return {"decided": deciding.decide(me, sent.case, ruling, sent.copies)}
    return {}


@project_view(MODERATORS)
@require_POST
def evidence(request: ProjectRequest, project: Project, case_id: int) -> HttpResponse:
    """The slow parts of a card, which the screen fetches once it shows the rest."""
    case, problem = get_object_or_404(project.cases, pk=case_id), ""
    try:
        cards.work_out(case)
    except Unavailable as error:
        problem = f"No highlights. {error}"
    context = cards.model_context(case) | {"problem": problem}
    text = render_to_string("training/_highlighted.html", context)
    return JsonResponse({"text": text, "model": render_to_string("moderation/model.html", context)})


@project_view(MODERATORS)
@require_POST
def draft(request: ProjectRequest, project: Project, case_id: int) -> HttpResponse:
    return JsonResponse({"draft": draft_reply(get_object_or_404(project.cases, pk=case_id))[:MAX_NOTE]})
