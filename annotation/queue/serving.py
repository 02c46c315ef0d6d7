"""Finds and leases a person's next post. Callers hold the project's lock.

This runs for every answer, so its usual path is plain SQL.
"""

from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotation import sql
from annotation.core.splits import lottery
from annotation.models import Annotation, Annotator, Draw, Project, Skip, Slot
from annotation.queue.filling import fill
from annotation.queue.marking import scores
from annotation.queue.services import open_stranded_slots

LEASE = timedelta(minutes=30)
MAX_FILLS = 20
Purpose = Annotation.Purpose


class Lease(NamedTuple):
    slot_id: int
    post_id: int
    purpose: str


class Stop(StrEnum):
    EMPTY = "empty"
    QUOTA = "quota"
    DAILY_CAP = "daily_cap"
    FAILED = "failed"
    # Many posts in a row were not for this person. Asking again goes on from there.
    SEARCHING = "searching"


HELD = "SELECT id, post_id, purpose FROM annotation_slot WHERE holder_id = %(me)s AND state = 'leased'"
ABANDONED = (
    "SELECT id FROM annotation_slot WHERE project_id = %(project)s AND state = 'leased' AND lease_until < %(now)s"
)
REPEAT = """
    SELECT id, post_id, purpose FROM annotation_slot WHERE reserved_for_id = %(me)s AND state = 'repeat'
    AND due <= %(answered)s ORDER BY due LIMIT 1
"""
RESERVED = """
    SELECT rank, id, post_id, purpose FROM annotation_slot
    WHERE project_id = %(project)s AND reserved_for_id = %(me)s AND state = 'free' ORDER BY rank LIMIT 1
"""
OPEN = """
    SELECT rank, id, post_id, purpose FROM annotation_slot s
    WHERE project_id = %(project)s AND reserved_for_id IS NULL AND state = 'free' AND rank >= %(cursor)s
    AND NOT EXISTS (SELECT 1 FROM annotation_annotation WHERE post_id = s.post_id AND annotator_id = %(me)s)
    AND NOT EXISTS (SELECT 1 FROM annotation_skip WHERE post_id = s.post_id AND annotator_id = %(me)s)
    AND NOT EXISTS (SELECT 1 FROM annotation_slot WHERE post_id = s.post_id AND reserved_for_id + 0 = %(me)s)
    ORDER BY rank LIMIT 1
"""
CLAIM = """
    UPDATE annotation_slot SET state = 'leased', holder_id = %s, lease_until = %s
    WHERE id = %s AND (state IN ('free', 'repeat') OR (state = 'leased' AND holder_id = %s))
"""


def answered_today(annotator: Annotator) -> int:
    return annotator.answered_on_day if annotator.day == timezone.now().date() else 0


def next_lease(project: Project, annotator: Annotator) -> Lease | Stop:
    """The post that this person holds already, else the next one for them. The caller saves the annotator."""
    held = sql.rows(HELD, {"me": annotator.pk})
    found = Lease(*held[0]) if held else limit_reached(project, annotator) or choose(project, annotator)
    return found if isinstance(found, Stop) or claim(found.slot_id, annotator) else Stop.SEARCHING


def claim(slot_id: int, annotator: Annotator) -> bool:
    return sql.execute(CLAIM, [annotator.pk, sql.as_time(timezone.now() + LEASE), slot_id, annotator.pk]) == 1


def limit_reached(project: Project, annotator: Annotator) -> Stop | None:
    if annotator.stage == Annotator.Stage.FAILED:
        return Stop.FAILED
    if annotator.quota is not None and annotator.answered >= annotator.quota:
        return Stop.QUOTA
    return Stop.DAILY_CAP if 0 < project.daily_cap <= answered_today(annotator) else None


def choose(project: Project, annotator: Annotator) -> Lease | Stop:
    if annotator.stage == Annotator.Stage.NEW and (exercise := next_exercise(project, annotator)):
        return exercise
    if lottery(project.seed, "check", f"{annotator.pk} {annotator.answered}") < project.check_share and (
        check := marked_post(project, annotator, Purpose.CHECK)
    ):
        return check
    for (slot_id,) in sql.rows(ABANDONED, {"project": project.pk, "now": sql.as_time(timezone.now())}):
        release(Slot.objects.get(pk=slot_id), annotator)
    for _ in range(MAX_FILLS):
        if found := due_repeat(annotator, annotator.answered) or free_slot(project, annotator):
            return found
        if not fill(project, annotator):
            open_stranded_slots(project)
            annotator.cursor = 0
            return free_slot(project, annotator) or due_repeat(annotator, 2**31 - 1) or Stop.EMPTY
    return Stop.SEARCHING


def due_repeat(annotator: Annotator, answered: int) -> Lease | None:
    return next((Lease(*row) for row in sql.rows(REPEAT, {"me": annotator.pk, "answered": answered})), None)


def free_slot(project: Project, annotator: Annotator) -> Lease | None:
    query = {"project": project.pk, "me": annotator.pk, "cursor": annotator.cursor}
    open_slots = sql.rows(OPEN, query)
    if open_slots:
        annotator.cursor = open_slots[0][0]
    first = min(open_slots + sql.rows(RESERVED, query), default=None)
    return Lease(*first[1:]) if first else None


def release(slot: Slot, asking: Annotator) -> None:
    """Gives a leased slot back. The cursors that have passed it go back to it."""
    if slot.purpose != Purpose.REGULAR:
        slot.delete()
        return
    Slot.objects.filter(pk=slot.pk).update(state=Slot.State.FREE, lease_until=None)
    Annotator.objects.filter(project=slot.project_id, cursor__gt=slot.rank).update(cursor=slot.rank)
    asking.cursor = min(asking.cursor, slot.rank)


def next_exercise(project: Project, annotator: Annotator) -> Lease | Stop | None:
    """A newcomer does the training round, then the test. None once they may work."""
    for purpose in (Purpose.TRAINING, Purpose.QUALIFICATION):
        if exercise := marked_post(project, annotator, purpose):
            return exercise
    right, marked = (
        scores(project, annotator.annotations.all()).get(annotator.pk, {}).get(Purpose.QUALIFICATION, (0, 0))
    )
    # Skipping is free, but it is no way round the test.
    test = Draw.objects.filter(batch__purpose=Purpose.QUALIFICATION, batch__paused=False)
    skipped = annotator.skips.filter(post__draws__in=test).count()
    passed = skipped <= marked and (not marked or right / marked >= project.pass_mark)
    annotator.stage = Annotator.Stage.WORKING if passed else Annotator.Stage.FAILED
    annotator.save(update_fields=["stage"])
    return None if passed else Stop.FAILED


def marked_post(project: Project, annotator: Annotator, purpose: str) -> Lease | None:
    """A slot of this person's own, on a post of that purpose which they have not met."""
    mine = {"post": OuterRef("post"), "annotator": annotator}
    reserved = Slot.objects.filter(post=OuterRef("post"), reserved_for=annotator)
    unmet = ~Exists(Annotation.objects.filter(**mine)) & ~Exists(Skip.objects.filter(**mine)) & ~Exists(reserved)
    batches = project.batches.filter(purpose=purpose, paused=False)
    draw = Draw.objects.filter(unmet, batch__in=batches).order_by("batch", "position").first()
    if not draw:
        return None
    slot = project.slots.create(post_id=draw.post_id, batch_id=draw.batch_id, purpose=purpose, rank=0)
    return Lease(slot.pk, slot.post_id, purpose)
