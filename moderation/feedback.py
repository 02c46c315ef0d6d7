"""Decisions and reports as labels for training. They are never annotations, so no agreement or test figure has them."""

from django.db.models import Count, Exists, OuterRef

from annotation.models import Project
from moderation.models import Case, Policy, Report

MIN_REPORTERS = 2


def teaches(project: Project, field: str) -> bool:
    main = project.scheme.main_field
    return field == main.name and main.is_binary


def decision_labels(project: Project, field: str) -> dict[int, int]:
    """Each post's latest decision. One under appeal teaches nothing until the appeal is heard."""
    if not teaches(project, field):
        return {}
    decided = project.cases.filter(decision__isnull=False).order_by("pk")
    rows = decided.values_list("post_id", "state", "decision__label")
    latest = {pk: label if state == Case.State.DECIDED else None for pk, state, label in rows}
    return {pk: label for pk, label in latest.items() if label is not None}


def report_labels(project: Project, field: str) -> dict[int, int]:
    """Posts that several people reported as hate, until a moderator has decided."""
    if not teaches(project, field):
        return {}
    decided = Case.objects.filter(post=OuterRef("case__post"), decision__isnull=False)
    reports = Report.objects.filter(
        ~Exists(decided), case__project=project, policy__kind__in=[Policy.Kind.HATE, Policy.Kind.THREAT]
    )
    return {pk: 1 for pk, count in reports.values_list("case__post").annotate(Count("pk")) if count >= MIN_REPORTERS}
