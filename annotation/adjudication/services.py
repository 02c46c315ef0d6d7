"""Decisions on disputed posts. They are kept apart from the votes, which never change."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction

from annotation import sql
from annotation.adjudication.models import Referral
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.rules import Answers
from annotation.labels import refresh_labels
from annotation.models import Adjudication, Post, Project
from annotation.posts import storable

MAX_NOTES = 2000


def send_to_adjudication(project: Project, post_ids: Iterable[int], note: str = "") -> int:
    """Queues the posts, disputed or not, with a note for the adjudicator. Returns how many were not yet sent."""
    sent = 0
    for ids in chunked(post_ids):
        new = list(project.posts.filter(pk__in=ids, referral=None).values_list("pk", flat=True))
        referrals = [Referral(project=project, post_id=pk, note=storable(note)) for pk in new]
        sent += len(Referral.objects.bulk_create(referrals, ignore_conflicts=True))
    return sent


def decide(
    project: Project, post: Post, user: User, *, answers: Answers | None, reason: str, notes: str = "", seen: int = 0
) -> Adjudication:
    """`answers` is None for "not applicable". `seen` is the id of the latest decision that the user was shown."""
    if reason not in Adjudication.Reason.values:
        raise UserError("Choose a reason: a slip, a gap in the guidelines, or truly ambiguous.")
    if len(notes) > MAX_NOTES:
        raise UserError(f"The notes are longer than the limit of {MAX_NOTES:,} characters.")
    cleaned = None if answers is None else project.scheme.clean(answers)
    decision = {"answers": cleaned, "reason": reason, "notes": storable(notes.strip()), "decided_by": user}
    with transaction.atomic():
        sql.lock(project)
        latest = post.adjudications.order_by("pk").last()
        # A retry adds nothing.
        if not (latest and all(getattr(latest, name) == value for name, value in decision.items())):
            if latest and latest.pk != seen:
                raise UserError("This post was decided while you had it open. Reload the page to see that decision.")
            latest = project.adjudications.create(post=post, **decision)
            refresh_labels(project, [post.pk])
        project.referrals.filter(post=post).delete()
    return latest
