"""What a moderator is shown about a case. It holds no annotator's answer and no label."""

from typing import Any

from annotation.models import Post, Project
from annotation.posts import thread_context
from models_app.models import Run
from models_app.predictions import read_predictions
from models_app.training.explaining import highlights, store_explanations
from moderation.models import Case
from moderation.scorer.client import BACKGROUND_PORTION, RemoteModel, warm_scorer
from moderation.screening import predictions
from moderation.setup import threat_codes, trained

EARLIER_CASES = 5
SHOWN_REPORTS = 10
# The fields of the built-in schemes that say whom a post is aimed at.
TARGET_FIELDS = ["target", "foreigner_attitude", "religion_attitude", "male_preference"]


def case_context(case: Case) -> dict[str, Any]:
    post = case.post
    theirs = Post.objects.exclude(author="").filter(author=post.author).values("pk")
    others = Case.objects.filter(post__in=theirs, pk__lt=case.pk) if post.author else post.cases.filter(pk__lt=case.pk)
    others = others.filter(post__project_id=case.project_id)
    earlier = list(others.select_related("decision").order_by("-pk")[:EARLIER_CASES])
    passed_on = case.state in (Case.State.APPEALED, Case.State.ESCALATED)
    return {
        "place": post.place,
        "context": thread_context(post),
        "reports": case.reports.select_related("policy").order_by("-pk")[:SHOWN_REPORTS] if case.report_count else [],
        "earlier": earlier,
        "earlier_count": len(earlier) if len(earlier) < EARLIER_CASES else others.count(),
        # These states are named like the entries that lead to them.
        "last_step": case.entries.filter(kind=case.state).order_by("pk").last() if passed_on else None,
        **model_context(case),
    }


def detail_models(project: Project) -> list[Run]:
    """The newest model of each field that names a target or a threat."""
    runs = trained(project).filter(field__in=[*TARGET_FIELDS, *threat_codes(project.scheme)]).defer("metrics", "report")
    return list({run.field: run for run in reversed(runs)}.values())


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
