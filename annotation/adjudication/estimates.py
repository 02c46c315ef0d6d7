"""Dawid-Skene in place of the majority: estimates for the posts on which people differ."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Max
from django.utils import timezone

from annotation import events, sql
from annotation.adjudication.models import Estimation
from annotation.agreement.loading import load_judgements
from annotation.core.agreement import Agreement
from annotation.core.chunks import chunked
from annotation.core.dawid_skene import UNDECIDED, confident_values, fit
from annotation.core.judgements import Judgements
from annotation.core.progress import Reporter
from annotation.core.ratings import Ratings
from annotation.core.scheme import Field
from annotation.jobs.services import open_jobs, start_job
from annotation.labels import refresh_labels, votes
from annotation.models import Estimate, Job, Project

HANDLER = f"{__name__}.apply_method"
REFIT_AFTER = timedelta(minutes=10)


def current_judgements(project: Project) -> Judgements:
    """Corrections included, as in the majority. Posts that somebody found not applicable are left to the majority."""
    not_applicable = votes(project).filter(answers__isnull=True).values("post")
    return load_judgements(votes(project).filter(round=1).exclude(post__in=not_applicable), project.scheme, "answers")


def field_ratings(judgements: Judgements, field: Field) -> Ratings:
    """A conditional field has a label only where most people were asked it."""
    ratings = judgements.between_people(judgements.column(field))
    if not field.when:
        return ratings
    return ratings[2 * np.bincount(ratings.post)[ratings.post] > np.bincount(judgements.post)[ratings.post]]


def field_estimates(judgements: Judgements, field: Field) -> dict[int, Any]:
    """By post id, the value of each disputed post that the model can decide. Multiple choice goes option by option."""
    ratings = field_ratings(judgements, field)
    posts = Agreement(ratings, judgements.bootstrap).disputed
    if not len(posts):
        return {}
    is_set = field.type == "multiple"
    questions = [ratings.choosing([code]) for code in field.codes] if is_set else [ratings]
    picks = np.column_stack([confident_values(fit(q, len(judgements.annotator_ids)), q)[posts] for q in questions])
    return {
        post_id: [code for code, yes in zip(field.codes, row, strict=True) if yes] if is_set else field.codes[row[0]]
        for post_id, row in zip(judgements.post_ids[posts].tolist(), picks.tolist(), strict=True)
        if UNDECIDED not in row
    }


def choose_method(project: Project, method: str, user: User | None = None) -> Job:
    project.aggregation = method
    project.save(update_fields=["aggregation"])
    title = f"Settle disputes by {project.get_aggregation_display()}"
    return start_job(project, HANDLER, {"project_id": project.pk, "switched": True}, title=title, user=user)


def apply_method(reporter: Reporter, *, project_id: int, switched: bool = False) -> dict[str, Any]:
    """The job that stores the estimates, or deletes them for the majority, and works out the labels that change."""
    project = Project.objects.get(pk=project_id)
    stamp = votes_stamp(project)
    wanted: dict[int, dict[str, Any]] = defaultdict(dict)
    if project.aggregation == Project.Aggregation.DAWID_SKENE:
        reporter.progress(0, 0, "Reading the votes")
        judgements, fields = current_judgements(project), project.scheme.coded_fields
        for done, field in enumerate(fields):
            reporter.progress(done, len(fields), "Weighing the annotators")
            for post_id, value in field_estimates(judgements, field).items():
                wanted[post_id][field.name] = value
    stored = dict(Estimate.objects.filter(project=project).values_list("post_id", "values"))
    changed = sorted(pk for pk in wanted.keys() | stored.keys() if switched or wanted.get(pk) != stored.get(pk))
    for index, ids in enumerate(chunked(changed, 500)):
        reporter.progress(index * 500, len(changed), "Relabelling")
        store(project_id, {pk: wanted.get(pk) for pk in ids})
    Estimation.objects.update_or_create(project=project, defaults={"stamp": stamp, "checked": timezone.now()})
    if switched and changed:
        events.labels_redefined.send(Project, project=project, fields=changed_fields(wanted, stored))
    return {"summary": f"{len(wanted):,} disputed posts have a Dawid-Skene estimate; the others follow the majority."}


def changed_fields(*estimates: dict[int, dict[str, Any]]) -> list[str]:
    return sorted({name for by_post in estimates for values in by_post.values() for name in values})


@transaction.atomic
def store(project_id: int, estimates: dict[int, dict[str, Any] | None]) -> None:
    project = Project.objects.get(pk=project_id)
    sql.lock(project)
    Estimate.objects.filter(post__in=estimates).delete()
    # A post may have been erased since the votes were read.
    present = project.posts.filter(pk__in=estimates).values_list("pk", flat=True)
    rows = [(pk, project_id, sql.as_json(estimates[pk])) for pk in present if estimates[pk]]
    sql.insert_rows(Estimate, ["post_id", "project_id", "values"], rows)
    refresh_labels(project, estimates)


def votes_stamp(project: Project) -> str:
    """Changes with any answer, and not with the labels that `apply_method` itself writes."""
    seen = project.annotations.aggregate(Count("pk"), Max("revisions"))
    return f"{project.scheme_version_id} {seen}"


def refit_when_due() -> None:
    now = timezone.now()
    due = Estimation.objects.filter(project__aggregation=Project.Aggregation.DAWID_SKENE, checked__lt=now - REFIT_AFTER)
    for last in due.select_related("project"):
        project = last.project
        claimed = due.filter(project=project).update(checked=now)
        if claimed and last.stamp != votes_stamp(project) and not open_jobs(project, HANDLER).exists():
            start_job(project, HANDLER, {"project_id": project.pk}, title="Update the Dawid-Skene estimates")
