"""Sends what a comparison turns up back to people."""

from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db.models import FilteredRelation, Q

from annotation.adjudication.services import send_to_adjudication
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.splits import TEST, TRAIN
from annotation.jobs.services import start_job
from annotation.models import Batch, Job, Post
from annotation.posts import trainable
from annotation.queue.services import unqueued
from annotation.sampling.services import job_result, send_posts
from models_app.comparison import causes
from models_app.comparison.lineup import Filters, meaning, shared_field
from models_app.comparison.services import Comparison
from models_app.models import Run

METHOD = "disagreement"
QUEUED_AT_ONCE = 200


def disagreements(a: Run, b: Run, filters: Filters) -> list[int]:
    """Unlabelled training posts that the runs answer differently and that were not sent before, in lottery order."""
    project, runs = a.project, {"a": a, "b": b}
    said = {name: FilteredRelation("predictions", condition=Q(predictions__run=run)) for name, run in runs.items()}
    first, second = (meaning(project.scheme, run, shared_field(project.scheme, a, b)) for run in runs.values())
    differ = Q(pk__in=[])
    for code, value in first.items():
        differ |= Q(a__label=code, b__label__in=[other for other in second if second[other] != value])
    posts = (trainable(project) & unqueued(project)).filter(**filters.where() | {"split": TRAIN}).filter(label=None)
    posts = posts.exclude(draws__batch__method=METHOD)
    return list(posts.alias(**said).filter(differ).order_by("lottery").values_list("pk", flat=True)[:QUEUED_AT_ONCE])


def queue_disagreements(first: Run, second: Run, post_ids: list[int], user: User | None) -> Batch:
    a, b = first.name, second.name
    if not post_ids:
        raise UserError(
            f"No unlabelled training post is left on which “{a}” and “{b}” disagree. Both must have scored such posts."
        )
    name, description = f"Disagreements: {a[:80]} and {b[:80]}", f"Posts on which “{a}” and “{b}” disagree"
    return send_posts(
        first.project, post_ids, name=name, method=METHOD, description=description, by_model=True, user=user
    )


def start_queueing(comparison: Comparison, user: User) -> Job:
    params = {"a": comparison.a.pk, "b": comparison.b.pk, "user_id": user.pk, **vars(comparison.filters)}
    return start_job(comparison.project, f"{__name__}.queue_job", params, title="Find disagreements", user=user)


def queue_job(reporter: Reporter, *, a: int, b: int, user_id: int, domain: str, split: str) -> dict[str, Any]:
    reporter.progress(0, 0, "Looking through the posts")
    first, second = Run.objects.get(pk=a), Run.objects.get(pk=b)
    post_ids = disagreements(first, second, Filters(domain, split))
    return job_result(queue_disagreements(first, second, post_ids, User.objects.filter(pk=user_id).first()))


def label_errors(comparison: Comparison) -> list[int]:
    """Posts where both runs give the same other label, or that are tagged as an error, and nobody has looked again.

    Never test posts: correcting only the labels that the runs dispute would move the test in their favour.
    """
    table = comparison.table
    tagged = causes.tags(comparison.a, comparison.b).filter(cause=causes.LABEL_ERROR).values_list("post_id", flat=True)
    likely = ((table.a == table.b) & (table.a != table.truth)) | np.isin(comparison.post_ids, list(tagged))
    open_posts = Post.objects.exclude(split=TEST).filter(referral=None, adjudications=None).values_list("pk", flat=True)
    return [pk for ids in chunked(comparison.post_ids[likely].tolist()) for pk in open_posts.filter(pk__in=ids)]


def refer_label_errors(comparison: Comparison) -> int:
    note = f"A possible label error, from the comparison of “{comparison.a.name}” and “{comparison.b.name}”."
    return send_to_adjudication(comparison.project, label_errors(comparison), note)
