"""Fills the demo's moderation pages. Its reports, decisions and appeal are model-written, and say so."""

from datetime import timedelta
from itertools import cycle

from annotation.models import Project
from models_app.training.scoring import Scorer
from moderation import cases, intake, screening
from moderation.deciding import apply, backlog
from moderation.models import Case, Entry, Setup
from moderation.setup import locked, policies, setup_of

MODERATOR = "Sample moderator (model-written)"
SCREENED = 400
AUDIT_SHARE = 0.1


def add_sample_cases(project: Project) -> None:
    """Needs an active model. Run again, it adds nothing."""
    if project.cases.exists():
        return
    Setup.objects.filter(pk=setup_of(project).pk).update(audit_share=AUDIT_SHARE)
    post_ids = list(project.posts.order_by("lottery").values_list("pk", flat=True)[:SCREENED])
    intake.enlist(project, post_ids)
    screening.screen(project, post_ids, Scorer)
    opened = list(backlog(project).select_related("post").order_by("post__lottery"))
    waiting, settled = opened[::3], [case for index, case in enumerate(opened) if index % 3]
    for case, reporters in zip([case for case in waiting if case.flagged], [3, 2, 1], strict=False):
        for number in range(reporters):
            comment = "A sample report (model-written): this attacks a whole group."
            cases.report_post(project, case.post, reporter=f"sample {number}", policy="hate", comment=comment)
    add_decisions(project, settled)
    for case in project.cases.filter(decision__action=Entry.Action.REMOVE).order_by("score")[:1]:
        statement = "A sample appeal (model-written): I was quoting somebody else."
        cases.appeal(project, case.pk, statement=statement, actor="Sample author (model-written)")


def add_decisions(project: Project, settled: list[Case]) -> None:
    """They follow a post's label where it has one, and else the model."""
    field, reasons = project.scheme.main_field.name, {policy.code: policy for policy in policies(project)}
    labels = dict(project.labels.values_list("post_id", "values"))
    entries = []
    for case, minutes in zip(settled, cycle([4, 11, 26, 7, 55, 18]), strict=False):
        hate = labels.get(case.post_id, {}).get(field, case.flagged)
        action, policy = ("remove", reasons["hate"]) if hate else ("keep", reasons["no-breach"])
        Case.objects.filter(pk=case.pk).update(opened=case.opened - timedelta(minutes=minutes))
        ruling = {"action": action, "policy": policy.code, "reason": policy.name, "label": policy.label}
        entries.append(
            Entry(project=project, case=case, kind="decided", actor=MODERATOR, state_before="open", **ruling)
        )
    with locked(project):
        apply(project, entries)
