"""Keeps slots in step with votes that come or go outside the queue, and with a lowered overlap."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from django.db import transaction

from annotation import sql
from annotation.core.chunks import chunked
from annotation.labels import votes_on
from annotation.models import Draw, Project, Slot
from annotation.queue.filling import DONE, FREE, REGULAR, REPEAT, next_rank


def surpluses(project: Project, post_ids: Iterable[int]) -> Iterator[tuple[list[Slot], int]]:
    """Each post's slots, and by how many its votes and unfilled slots pass its overlap."""
    for ids in chunked(post_ids):
        slots = defaultdict(list)
        for slot in Slot.objects.filter(post__in=ids, purpose=REGULAR, tie_break=False).select_related("batch"):
            slots[slot.post_id].append(slot)
        cast = Counter(votes_on(list(slots)).values_list("post", flat=True))
        for post, its in slots.items():
            overlap = max((slot.batch and slot.batch.overlap) or project.overlap for slot in its)
            yield its, cast[post] + sum(slot.state != DONE for slot in its) - overlap


@transaction.atomic
def drop_surplus_slots(project: Project, post_ids: Iterable[int]) -> None:
    """After importing votes or lowering the overlap. The caller refreshes the labels."""
    sql.lock(project)
    for slots, surplus in surpluses(project, post_ids):
        dropped = [slot for slot in reversed(slots) if slot.state in (FREE, REPEAT)][: max(surplus, 0)]
        if len(dropped) == len(slots):
            # One stays, filled, to say that the post has what its plan asked for.
            Slot.objects.filter(pk=dropped.pop().pk).update(state=DONE, holder=None, reserved_for=None)
        if dropped:
            Slot.objects.filter(pk__in=[slot.pk for slot in dropped]).delete()


@transaction.atomic
def requeue(project: Project, post_ids: Iterable[int]) -> None:
    """After removing imported votes or gold labels: asks for what is missing. The caller refreshes the labels."""
    sql.lock(project)
    for ids in chunked(post_ids):
        Slot.objects.filter(post__in=ids, state=DONE, holder=None).delete()
        Draw.objects.filter(post__in=ids, queued=True).update(queued=False)
        rank = next_rank(project)
        missing = [slots[0] for slots, surplus in surpluses(project, ids) for _ in range(-surplus)]
        Slot.objects.bulk_create(Slot(project=project, post_id=s.post_id, batch=s.batch, rank=rank) for s in missing)
    Project.objects.filter(pk=project.pk).update(pool_cursor=0)
