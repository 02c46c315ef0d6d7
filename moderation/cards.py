"""What a moderator is shown about a case. It holds no annotator's answer and no label."""

from typing import Any

from django.db.models import Max

from annotation.models import Post, Project
from annotation.posts import thread_context
from models_app.models import Run
from models_app.predictions import read_predictions
from models_app.training.explaining import highlights, store_explanations
from moderation.models import Case
from moderation.scorer.client import BACKGROUND_PORTION, RemoteModel, warm_scorer
from moderation.screening import predictions
from moderation.setup import threat_model, trained

EARLIER_CASES = 5
SHOWN_REPORTS = 10
# The fields of the built-in schemes that say whom a post is aimed at.
TARGET_FIELDS = ["target", "foreigner_attitude", "religion_attitude", "male_preference"]


def case_context(case: Case) -> dict[str, Any]:
    post = case.post
    theirs = Post.objects.exclude(author="").filter(author=post.author).values("pk")
    others = Case.objects.filter(post__in=theirs, pk__lt=case.pk) if post.author else post.cases.filter(pk__lt=case.pk)
    earlier = others.filter(post__project_id=case.project_id)
    return {
        "case": case,
        "post": post,
        "place": " › ".join(filter(None, [post.domain, post.subforum, post.thread])),
        "context": thread_context(post),
        "reports": case.reports.select_related("policy").order_by("-pk")[:SHOWN_REPORTS],
        "earlier": list(earlier.select_related("decision", "post").order_by("-pk")[:EARLIER_CASES]),
        "earlier_count": earlier.count(),
        "last_step": case.entries.filter(kind__in=["appealed", "escalated"]).order_by("pk").last(),
        **model_context(case),
    }


def detail_models(project: Project) -> list[Run]:
    """The newest model of threats, and of each field that names a target."""
    newest = trained(project).filter(field__in=TARGET_FIELDS).order_by().values("field").annotate(last=Max("pk"))
    threat = threat_model(project)
    return [*trained(project).filter(pk__in=newest.values("last")), *(threat[:1] if threat else [])]


def model_context(case: Case) -> dict[str, Any]:
    """What is stored already. `incomplete` says that `work_out` has more to add."""
    pieces = highlights(case.run, [case.post]).get(case.post_id) if case.run else None
    runs, details = detail_models(case.project), []
    for run in runs:
        if predicted := read_predictions(run.pk, [case.post_id]).get(case.post_id):
            field = case.project.scheme.field(run.field)
            answer = "none" if predicted.label is None else field.name_of(field.current(predicted.label))
            details.append((field.label, answer))
    return {
        "case": case,
        "post": case.post,
        "pieces": pieces,
        "details": details,
        "lacks_target": not any(run.field in TARGET_FIELDS for run in runs),
        "incomplete": len(details) < len(runs) or (case.run is not None and pieces is None),
    }


def work_out(case: Case) -> None:
    """Has the scorer predict the target and highlight the words, once. Raises `Unavailable`."""
    for run in detail_models(case.project):
        predictions(run, [case.post_id], warm_scorer)
    if case.run and not case.run.explanations.filter(post=case.post).exists():
        store_explanations(case.run, RemoteModel(case.run, BACKGROUND_PORTION), [case.post])
