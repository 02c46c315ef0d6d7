from uuid import uuid4

from annotation.models import Batch, Draw
from annotation.queue import answering
from annotation.queue.answering import Submission, working
from annotation.queue.services import batch_changed
from annotation.queue.serving import Lease, next_lease

HARMLESS, HATE = {"hate": 0}, {"hate": 1}


def take(project, user):
    with working(project, user) as annotator:
        return next_lease(project, annotator)


def give(project, user, lease, answers=HARMLESS, token=None, **more):
    with working(project, user) as annotator:
        return answering.answer(project, annotator, lease.slot_id, Submission(answers, token or uuid4().hex, **more))


def pass_on(project, user, lease):
    with working(project, user) as annotator:
        answering.skip(annotator, lease.slot_id)


def work(project, user, posts=10**6, answers=HARMLESS):
    """Answers posts until the queue stops. Returns the leases."""
    leases = []
    while len(leases) < posts and isinstance(lease := take(project, user), Lease):
        give(project, user, lease, answers)
        leases.append(lease)
    return leases


def make_batch(project, posts, team=(), **plan):
    batch = Batch.objects.create(project=project, name="batch", method="chosen", **plan)
    batch.team.set(project.annotators.filter(user__in=team))
    Draw.objects.bulk_create(Draw(batch=batch, post=post, position=index) for index, post in enumerate(posts))
    batch_changed(project)
    return batch
