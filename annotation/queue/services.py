"""What other features may do to the queue."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, Func, IntegerField, OuterRef, QuerySet, Subquery
from django.utils import timezone

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.labels import refresh_labels
from annotation.models import Annotation, Batch, Draw, Post, Project, Slot
from annotation.posts import ids_among, trainable
from annotation.queue.filling import REGULAR, able_to_work, add_draws

MAX_RANKED = 5000
STARTED = [Slot.State.LEASED, Slot.State.DONE]


def unqueued(project: Project) -> QuerySet[Post]:
    """The posts that nobody has begun on and that lack judgements. Some may have gold labels."""
    votes = Annotation.objects.filter(post=OuterRef("pk"), purpose=REGULAR)
    counted = Subquery(votes.values(n=Func("pk", function="COUNT", output_field=IntegerField())))
    started = Slot.objects.filter(post=OuterRef("pk"), state__in=STARTED)
    return project.posts.alias(votes=counted).filter(~Exists(started), votes__lt=project.overlap)


def set_ranking(project: Project, post_ids: Sequence[int], *, name: str, parameters: dict[str, Any]) -> Batch:
    """Has the pool served in this order from now on. A model never chooses a test or validation post."""
    wanted = [int(pk) for pk in post_ids[:MAX_RANKED]]
    allowed = ids_among(trainable(project), wanted)
    with transaction.atomic():
        batch_changed(project)
        rankings = project.batches.filter(method=Batch.RANKING)
        Draw.objects.filter(batch__in=rankings, queued=False).delete()
        rankings.filter(draws=None).delete()
        batch = rankings.filter(name=name).first() or project.batches.create(method=Batch.RANKING, name=name)
        batch.parameters, batch.created = batch.parameters | parameters, timezone.now()
        batch.save()
        add_draws(batch, [pk for pk in wanted if pk in allowed])
    return batch


@transaction.atomic
def batch_changed(project: Project) -> None:
    """Takes back the posts that nobody has begun on, so that they are dealt again by today's order and plans."""
    sql.lock(project)
    started = Slot.objects.filter(post=OuterRef("post"), state__in=STARTED, purpose=REGULAR)
    untouched = project.slots.filter(~Exists(started), state=Slot.State.FREE, purpose=REGULAR)
    for ids in chunked(set(untouched.values_list("post", flat=True))):
        Slot.objects.filter(post__in=ids, purpose=REGULAR).delete()
        Draw.objects.filter(post__in=ids).update(queued=False)
        refresh_labels(project, ids)
    redraw_passed_over(project)
    open_stranded_slots(project)


def redraw_passed_over(project: Project) -> None:
    """The pool leaves a batch's posts to it, but that batch may since have been paused or be about to be deleted."""
    own = list(project.batches.filter(method__in=Batch.QUEUES_OWN).values_list("pk", flat=True))
    slotted = Slot.objects.filter(post=OuterRef("post"), purpose=REGULAR)
    Draw.objects.filter(~Exists(slotted), batch__in=own, queued=True).update(queued=False)


def open_stranded_slots(project: Project) -> None:
    """Slots that are reserved for someone who has left, failed or met their quota go to anyone."""
    gone = list(project.annotators.exclude(pk__in=able_to_work(project)).filter(user__isnull=False))
    for state in (Slot.State.FREE, Slot.State.REPEAT):
        if project.slots.filter(state=state, reserved_for__in=gone).update(state=Slot.State.FREE, reserved_for=None):
            project.annotators.update(cursor=0)


@transaction.atomic
def delete_batch(batch: Batch) -> None:
    batch_changed(batch.project)
    if batch.slots.filter(state__in=STARTED, holder__isnull=False).exists():
        raise UserError("People have begun on this batch, and it records how their posts were drawn. Pause it instead.")
    batch.delete()
