from typing import Annotated, Any, Literal
from uuid import UUID

import pydantic
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ANNOTATORS, ProjectRequest, project_view
from annotation.annotate import cards
from annotation.core.errors import UserError
from annotation.display.bodies import RowId, Token, read
from annotation.display.paging import paged
from annotation.models import Annotation, Annotator, Project, Role
from annotation.people.services import annotator_for
from annotation.queue import answering
from annotation.queue.answering import SlotLost, Submission, working


class Form(pydantic.BaseModel):
    answers: dict[str, Any]


class Step(pydantic.BaseModel):
    action: Literal["next", "answer", "correct", "skip", "undo_skip"]
    # The version of the scheme that the page shows.
    scheme: UUID | None = None
    slot: RowId = 0
    annotation: RowId = 0
    answers: dict[str, Any] | None = {}
    token: Token
    seconds: Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)] | None = None
    shown: dict[Annotated[str, pydantic.StringConstraints(pattern=r"^\w+$")], RowId] | None = None


@project_view(ANNOTATORS)
def annotate(request: ProjectRequest, project: Project) -> HttpResponse:
    annotator = annotator_for(project, request.user)
    if not annotator.accepted_notice:
        if request.method != "POST":
            return render(request, "annotate/notice.html")
        Annotator.objects.filter(pk=annotator.pk).update(accepted_notice=True)
        return redirect(request.get_full_path())
    last = annotator.annotations.order_by("-pk").values_list("pk", flat=True).first()
    return render(request, "annotate/annotate.html", cards.form_context(project.scheme) | {"last": last})


@project_view(ANNOTATORS)
@require_POST
def step(request: ProjectRequest, project: Project) -> HttpResponse:
    """Saves what the person did and leases their next post, in one transaction."""
    sent = read(request, Step)
    with working(project, request.user) as annotator:
        try:
            reply = act(request, annotator, sent)
        except SlotLost as lost:
            reply = {"warning": str(lost)}
        except UserError:
            if sent.scheme in (None, project.scheme_version_id):
                raise
            reply = {
                "warning": "An admin has changed the form, so your last answer was not saved. Please give it again."
            }
        reply["card"] = cards.next_card(project, annotator)
    return JsonResponse(reply | {"scheme": project.scheme_version_id})


def act(request: ProjectRequest, annotator: Annotator, sent: Step) -> dict[str, Any]:
    project, submission = request.project, Submission(sent.answers, sent.token, sent.seconds, sent.shown)
    if sent.action == "answer":
        saved = answering.answer(project, annotator, sent.slot, submission)
        in_training = annotator.stage == Annotator.Stage.NEW
        return {"saved": saved, "feedback": cards.training_feedback(project, saved) if in_training else None}
    if sent.action == "correct":
        annotation = get_object_or_404(annotator.annotations, pk=sent.annotation)
        may_see_others = request.role != Role.ANNOTATOR
        return {"saved": answering.correct(project, annotator, annotation, submission, may_see_others=may_see_others)}
    if sent.action == "skip":
        answering.skip(annotator, sent.slot)
    if sent.action == "undo_skip":
        answering.undo_skip(annotator, sent.slot)
    return {}


@project_view(ANNOTATORS)
@require_POST
def outcome(request: ProjectRequest, project: Project) -> HttpResponse:
    return JsonResponse(cards.outcome(project.scheme, read(request, Form).answers))


@project_view(ANNOTATORS)
def own_answer(request: ProjectRequest, project: Project, annotation_id: int) -> HttpResponse:
    annotation = get_object_or_404(project.annotations, annotator__user=request.user, pk=annotation_id)
    return JsonResponse(cards.correction_card(project, annotation))


@project_view(ANNOTATORS)
def own_answers(request: ProjectRequest, project: Project) -> HttpResponse:
    annotator = annotator_for(project, request.user)
    answers = Annotation.objects.filter(annotator=annotator).select_related("post").order_by("-pk")
    if search := request.GET.get("q", "").strip():
        answers = answers.filter(post__text__icontains=search)
    page, scheme = paged(request, answers), project.scheme
    rows = []
    for annotation in page.rows:
        values = scheme.values(annotation.answers or {})
        main = values.pop(scheme.main_field.name, None)
        marked = {name: value for name, value in values.items() if value != scheme.defaults.get(name)}
        label = (
            "not applicable" if annotation.answers is None else "–" if main is None else scheme.main_field.name_of(main)
        )
        rows.append(
            {"annotation": annotation, "label": label, "positive": main == 1, "marked": cards.in_words(scheme, marked)}
        )
    return render(request, "annotate/answers.html", {"page": page, "rows": rows, "search": search})
