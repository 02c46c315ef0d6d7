"""Takes an import back: on request, or by itself when it stopped half way."""

import time
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation import predictions, sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.importing.models import Change, Import, Sighting
from annotation.importing.sightings import pass_on
from annotation.jobs.services import fail_silent_jobs, start_job
from annotation.labels import refresh_labels
from annotation.models import Adjudication, Annotation, Gold, Job, Post, Revision, Skip
from annotation.posts import delete_posts
from annotation.queue.refitting import requeue

State = Import.State
# A user reported the post or a moderator ruled on it. The model's flag alone is nobody's work.
MODERATED = Q(cases__entries__kind__in=["reported", "decided", "escalated"])


def _needed_by_others(record: Import) -> Q:
    sighted = Sighting.objects.filter(post=OuterRef("pk"))
    adjudicated = Adjudication.objects.filter(post=OuterRef("pk"))
    others = Annotation.objects.filter(post=OuterRef("pk")).exclude(origin=record.origin)
    moderated = Post.objects.filter(MODERATED, pk=OuterRef("pk"))
    return Q(Exists(sighted)) | Q(Exists(others)) | Q(Exists(adjudicated)) | Q(Exists(moderated))


def _own_posts(record: Import) -> QuerySet[Post]:
    return record.project.posts.filter(origin=record.origin)


def obstacle(record: Import) -> str:
    """Why the import cannot be undone; empty if it can."""
    project, origin = record.project, record.origin
    others = Change.objects.filter(source__project=project).exclude(source=record)
    its_changes = record.changes.exclude(kind=Change.Kind.REPEAT)
    its_votes = project.annotations.filter(origin=origin)
    changed = Q(post__in=its_changes.values("post")) | Q(post__in=its_votes.values("post"))
    built_on = others.filter(Q(post__origin=origin) | (changed & Q(source__gt=record.pk)))
    if change := built_on.select_related("source").first():
        return f"The later import of “{change.source}” has labels or metadata for the same posts. Undo that one first."
    if moderated := _own_posts(record).filter(MODERATED).values("pk").distinct().count():
        return f"{moderated:,} of its posts {'has' if moderated == 1 else 'have'} been reported or moderated since."
    annotated = project.annotations.filter(post__origin=origin).exclude(origin=origin).values("post_id")
    count = annotated.union(project.adjudications.filter(post__origin=origin).values("post_id")).count()
    return f"{count:,} of its posts {'has' if count == 1 else 'have'} been annotated since." if count else ""


@transaction.atomic
def start_undo(record: Import, user: User | None = None) -> Job:
    if reason := obstacle(record):
        raise UserError(f"“{record}” cannot be undone. {reason}")
    if not record.move(State.UNDOING, State.DONE):
        raise UserError("Only a finished import can be undone.")
    return _start(record, State.UNDONE, f"Undo the import of {record}", user)


def _start(record: Import, then: str, title: str, user: User | None = None) -> Job:
    params = {"import_id": record.pk, "then": then}
    record.job = start_job(record.project, f"{__name__}.undo", params, title=title, user=user)
    record.save(update_fields=["job"])
    return record.job


def clear_interrupted() -> None:
    """An import whose process was killed could not take itself back."""
    stopped = Import.objects.filter(
        state__in=[State.CHECKING, State.WRITING], job__state__in=[Job.State.FAILED, Job.State.CANCELLED]
    )
    for record in stopped:
        with transaction.atomic():
            if not record.move(State.DRAFT, State.CHECKING) and record.move(State.UNDOING, State.WRITING):
                _start(record, State.DRAFT, f"Clear the interrupted import of {record}")


def undo(reporter: Reporter, *, import_id: int, then: str) -> dict[str, Any]:
    record = Import.objects.get(pk=import_id)
    if record.state == State.UNDOING:
        revert(record, reporter)
        record.move(then, State.UNDOING)
    return {"summary": f"Took back “{record}”.", "url": record.get_absolute_url(), "link": "See the import"}


def take_turn(record: Import, reporter: Reporter) -> None:
    """Lets one import write at a time. Otherwise it could count on posts that an interrupted one then takes back."""
    busy = record.project.imports.filter(state__in=[State.WRITING, State.UNDOING]).exclude(pk=record.pk)
    while True:
        fail_silent_jobs()
        with transaction.atomic():
            sql.lock(record.project)
            if not (other := busy.select_related("job").first()):
                record.move(State.WRITING, State.CHECKING)
                return
        if other.job and other.job.state == Job.State.RUNNING:
            reporter.progress(0, 0, f"Waiting for the import of {other}")
            time.sleep(0.5)
        else:
            other.move(State.UNDOING, State.WRITING)
            undo(
                reporter,
                import_id=other.pk,
                then=other.job.params.get("then", State.DRAFT) if other.job else State.DRAFT,
            )


def revert(record: Import, reporter: Reporter) -> None:
    """Removes what the import added. A post stays if another source holds it, or somebody has just judged it."""
    project = record.project
    predictions.store().delete_imported_runs(project, record.origin)
    Sighting.objects.filter(origin=record.origin).delete()
    post_ids = list(_own_posts(record).values_list("pk", flat=True))
    reporter.progress(0, 2, f"Removing {len(post_ids):,} posts")
    delete_posts(project, post_ids, keep=_needed_by_others(record))
    _remove_own_gold(record)
    reporter.progress(1, 2, "Removing its labels from other posts")
    own = project.annotations.filter(origin=record.origin)
    for ids in chunked(list(own.values_list("pk", flat=True)), 500):
        with transaction.atomic():
            annotations = Annotation.objects.filter(pk__in=ids)
            touched = set(annotations.values_list("post_id", flat=True))
            annotations.only("pk").delete()
            requeue(project, touched)
            refresh_labels(project, touched)
    while changes := list(record.changes.order_by("-pk")[:500]):
        with transaction.atomic():
            _restore(record, changes)
    pass_on(_own_posts(record))
    # Raters from files who are left with nothing.
    project.annotators.filter(user=None, annotations=None, skips=None, slots=None, batches=None).delete()


def _remove_own_gold(record: Import) -> None:
    """From those of its posts that stay, unless another file has labelled them meanwhile."""
    relied_on = Change.objects.filter(post=OuterRef("pk"), kind__in=[Change.Kind.GOLD, Change.Kind.REPEAT])
    staying = _own_posts(record).filter(~Exists(relied_on.exclude(source=record)), gold__isnull=False)
    for ids in chunked(list(staying.values_list("pk", flat=True)), 500):
        with transaction.atomic():
            Gold.objects.filter(post__in=ids).delete()
            requeue(record.project, ids)
            refresh_labels(record.project, ids)


def _restore(record: Import, changes: list[Change]) -> None:
    made_gold = []
    for change in changes:
        if change.kind == Change.Kind.REPEAT:
            continue
        if change.kind == Change.Kind.SKIP:
            Skip.objects.filter(post=change.post_id, annotator=change.annotator_id).delete()
        elif change.before is None:
            made_gold.append(change.post_id)
        elif change.kind == Change.Kind.ANNOTATION:
            _restore_annotation(record, change, change.before)
        elif change.kind == Change.Kind.METADATA:
            Post.objects.filter(pk=change.post_id).update(**change.before)
        else:
            Gold.objects.filter(post=change.post_id).update(**change.before)
    Gold.objects.filter(post__in=made_gold).delete()
    Change.objects.filter(pk__in=[change.pk for change in changes]).delete()
    if made_gold:
        requeue(record.project, made_gold)
    refresh_labels(record.project, {change.post_id for change in changes})


def _restore_annotation(record: Import, change: Change, before: dict[str, Any]) -> None:
    same = Annotation.objects.filter(post=change.post_id, annotator=change.annotator_id, round=change.round)
    same.update(**before)
    Revision.objects.bulk_create(
        Revision(annotation_id=pk, answers=before["answers"], scheme_version=record.project.scheme_version)
        for pk in same.values_list("pk", flat=True)
    )
