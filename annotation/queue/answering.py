"""Stores answers, corrections and skips."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotation import predictions, sql
from annotation.core.errors import UserError
from annotation.core.splits import TRAIN, lottery
from annotation.labels import refresh_labels
from annotation.models import Annotation, Annotator, Post, Project, Revision, Skip, Slot
from annotation.people.services import annotator_for
from annotation.queue.filling import REGULAR, next_rank
from annotation.queue.services import open_stranded_slots
from annotation.queue.serving import Lease, answered_today, claim, release

# Enough other posts in between that the first answer is forgotten.
ANSWERS_BEFORE_A_REPEAT = 100
UNDO_WINDOW = timedelta(minutes=5)

ANNOTATOR = "SELECT * FROM annotation_annotator WHERE project_id = %s AND user_id = %s"
SAVE_ANNOTATOR = """
    UPDATE annotation_annotator SET "cursor" = %s, answered = %s, answered_on_day = %s, day = %s WHERE id = %s
"""
SLOT = "SELECT post_id, purpose, state, reserved_for_id FROM annotation_slot WHERE id = %s AND holder_id = %s"
NEW_ANNOTATION = """
    INSERT INTO annotation_annotation
        (project_id, post_id, annotator_id, purpose, answers, blind_answers, seconds, origin, created, round)
    VALUES (%(project)s, %(post)s, %(me)s, %(purpose)s, %(answers)s, %(blind)s, %(seconds)s, '', %(now)s, (
        SELECT COALESCE(MAX(round), 0) + 1 FROM annotation_annotation WHERE post_id = %(post)s AND annotator_id = %(me)s
    )) RETURNING id
"""


class SlotLost(UserError):
    def __init__(self) -> None:
        super().__init__(
            "That post was open so long that it went to someone else, and your answer to it was not saved."
        )


@dataclass(frozen=True)
class Submission:
    # None is "not applicable".
    answers: dict[str, Any] | None
    token: str
    seconds: float | None = None
    # The model's {field: code} that the page showed, if any.
    shown: dict[str, int] | None = None


@contextmanager
def working(project: Project, user: User) -> Iterator[Annotator]:
    """One transaction for a person's turn at the queue. Nothing is acknowledged before it commits."""
    with transaction.atomic():
        sql.lock(project)
        annotator = next(iter(Annotator.objects.raw(ANNOTATOR, [project.pk, user.pk])), None) or annotator_for(
            project, user
        )
        yield annotator
        day = annotator.day and annotator.day.isoformat()
        sql.execute(
            SAVE_ANNOTATOR, [annotator.cursor, annotator.answered, annotator.answered_on_day, day, annotator.pk]
        )


def stored_already(annotator: Annotator, submission: Submission) -> int | None:
    query = """SELECT a.id FROM annotation_revision r JOIN annotation_annotation a ON a.id = r.annotation_id
               WHERE r.token = %s AND a.annotator_id = %s"""
    return next((pk for (pk,) in sql.rows(query, [submission.token, annotator.pk])), None)


def answer(project: Project, annotator: Annotator, slot_id: int, submission: Submission) -> int:
    """Fills the slot, and returns the annotation's id. A retry adds nothing; a second tab's answer is a correction."""
    if stored := stored_already(annotator, submission):
        return stored
    found = sql.rows(SLOT, [slot_id, annotator.pk])
    if not found:
        raise SlotLost
    post_id, purpose, state, reserved_for = found[0]
    if state == Slot.State.DONE or (state == Slot.State.FREE and not reserved_for):
        earlier = annotator.annotations.filter(post=post_id).order_by("round").last()
        if earlier:
            return correct(project, annotator, earlier, submission, may_see_others=False)
    answers = cleaned(project, submission)
    blind = not submission.shown
    values = {"project": project.pk, "post": post_id, "me": annotator.pk, "purpose": purpose}
    values |= {"answers": sql.as_json(answers), "blind": sql.as_json(answers if blind else None)}
    ((annotation_id,),) = sql.rows(
        NEW_ANNOTATION, values | {"seconds": submission.seconds, "now": sql.as_time(timezone.now())}
    )
    withheld = blind and withheld_suggestion(project, annotator, Lease(slot_id, post_id, purpose))
    add_revision(project, annotation_id, answers, submission, blind=blind, withheld=withheld or None)
    sql.execute("UPDATE annotation_slot SET state = 'done', lease_until = NULL WHERE id = %s", [slot_id])
    annotator.answered_on_day, annotator.day = answered_today(annotator) + 1, timezone.now().date()
    annotator.answered += purpose in (REGULAR, Annotation.Purpose.CHECK)
    if state == Slot.State.FREE:
        # The lease had run out, and another tab may since have leased the post's other slot.
        for held in annotator.slots.filter(state=Slot.State.LEASED, post=post_id):
            release(held, annotator)
    if reserved_for:
        Slot.objects.filter(post=post_id, reserved_for=annotator, state=Slot.State.REPEAT).update(
            due=annotator.answered + ANSWERS_BEFORE_A_REPEAT
        )
    if annotator.answered == annotator.quota:
        annotator.save(update_fields=["answered"])
        open_stranded_slots(project)
    relabel_post(project, post_id)
    return int(annotation_id)


def correct(
    project: Project, annotator: Annotator, annotation: Annotation, submission: Submission, *, may_see_others: bool
) -> int:
    """The correction counts for the label. It counts for agreement too if its author can still have seen nothing."""
    if stored := stored_already(annotator, submission):
        return stored
    answers = cleaned(project, submission)
    marked = annotation.purpose == Annotation.Purpose.TRAINING or (
        annotation.purpose == Annotation.Purpose.QUALIFICATION and annotator.stage != Annotator.Stage.NEW
    )
    informed = may_see_others and timezone.now() - annotation.created > UNDO_WINDOW
    blind = not (marked or informed or submission.shown or annotation.revisions.filter(blind=False).exists())
    annotation.answers = answers
    if blind:
        annotation.blind_answers = answers
    annotation.save(update_fields=["answers", "blind_answers"])
    add_revision(project, annotation.pk, answers, submission, blind=blind)
    relabel_post(project, annotation.post_id)
    return annotation.pk


def cleaned(project: Project, submission: Submission) -> dict[str, Any] | None:
    return None if submission.answers is None else project.scheme.clean(submission.answers)


def add_revision(
    project: Project,
    annotation_id: int,
    answers: dict[str, Any] | None,
    submission: Submission,
    *,
    blind: bool,
    withheld: dict[str, int] | None = None,
) -> None:
    revision = {
        "annotation_id": annotation_id,
        "answers": sql.as_json(answers),
        "scheme_version_id": project.scheme_version_id and project.scheme_version_id.hex,
        "blind": blind,
        "seconds": submission.seconds,
        "suggestion": "shown" if submission.shown else "withheld" if withheld else "",
        "suggested": sql.as_json(submission.shown or withheld),
        "token": submission.token,
        "created": sql.as_time(timezone.now()),
    }
    sql.insert_rows(Revision, list(revision), [list(revision.values())])


def relabel_post(project: Project, post_id: int) -> None:
    sql.execute("DELETE FROM annotation_estimate WHERE post_id = %s", [post_id])
    label = refresh_labels(project, [post_id]).get(post_id)
    if project.break_ties and label and project.scheme.main_field.name in label.tied:
        slots = Slot.objects.filter(post=post_id, purpose=REGULAR)
        if not slots.filter(tie_break=True).exists():
            batch_id = slots.values_list("batch", flat=True).first()
            project.slots.create(post_id=post_id, batch_id=batch_id, rank=next_rank(project), tie_break=True)


def suggestion(project: Project, annotator: Annotator, lease: Lease) -> tuple[dict[str, int] | None, bool]:
    """The model's answer, and whether this person may see it. Labels that will judge the model never get one."""
    if (
        not project.suggestions
        or lease.purpose != REGULAR
        or not Post.objects.filter(pk=lease.post_id, split=TRAIN).exists()
    ):
        return None, False
    visible = lottery(project.seed, "suggestion", f"{annotator.pk} {lease.post_id}") >= project.withheld_share
    return predictions.store().suggestion(project, lease.post_id), visible


def withheld_suggestion(project: Project, annotator: Annotator, lease: Lease) -> dict[str, int] | None:
    suggested, visible = suggestion(project, annotator, lease)
    return None if visible else suggested


def skip(annotator: Annotator, slot_id: int) -> None:
    """Frees the slot for someone else. Nothing is counted against the person."""
    slot = annotator.slots.filter(pk=slot_id).exclude(state=Slot.State.DONE).first()
    if slot:
        Skip.objects.get_or_create(annotator=annotator, post_id=slot.post_id)
        reserved = Slot.objects.filter(post=slot.post_id, reserved_for=annotator).exclude(state=Slot.State.DONE)
        reserved.update(reserved_for=None, state=Slot.State.FREE, due=None)
        release(slot, annotator)


def undo_skip(annotator: Annotator, slot_id: int) -> None:
    slot = annotator.slots.filter(pk=slot_id, state=Slot.State.FREE).first()
    if not slot or annotator.annotations.filter(post=slot.post_id).exists():
        raise UserError("The post that you skipped is no longer free.")
    for held in annotator.slots.filter(state=Slot.State.LEASED):
        release(held, annotator)
    annotator.skips.filter(post=slot.post_id).delete()
    claim(slot.pk, annotator)
