"""Sends what a comparison turns up back to people."""

import numpy as np
from django.contrib.auth.models import User
from django.db.models import FilteredRelation, Q

from annotation.adjudication.services import send_to_adjudication
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.splits import TEST, TRAIN
from annotation.models import Batch, Post
from annotation.posts import trainable
from annotation.queue.services import unqueued
from annotation.sampling.services import send_posts
from models_app.comparison import causes
from models_app.comparison.services import Comparison, meaning

METHOD = "disagreement"
QUEUED_AT_ONCE = 200


def disagreements(comparison: Comparison) -> list[int]:
    """Unlabelled training posts that the runs answer differently and that were not sent before, in lottery order."""
    project, filters = comparison.project, comparison.filters
    runs = {"a": comparison.a, "b": comparison.b}
    said = {name: FilteredRelation("predictions", condition=Q(predictions__run=run)) for name, run in runs.items()}
    first, second = (meaning(project.scheme, run, comparison.field) for run in runs.values())
    differ = Q(pk__in=[])
    for code, value in first.items():
        differ |= Q(a__label=code, b__label__in=[other for other in second if second[other] != value])
    posts = (trainable(project) & unqueued(project)).filter(**filters.where() | {"split": TRAIN}).filter(label=None)
    posts = posts.exclude(draws__batch__method=METHOD)
    return list(posts.alias(**said).filter(differ).order_by("lottery").values_list("pk", flat=True)[:QUEUED_AT_ONCE])


def queue_disagreements(comparison: Comparison, user: User) -> Batch:
    post_ids, a, b = disagreements(comparison), comparison.a.name, comparison.b.name
    if not post_ids:
        raise UserError(
            f"No unlabelled training post is left on which “{a}” and “{b}” disagree. Both must have scored such posts."
        )
    name, description = f"Disagreements: {a[:80]} and {b[:80]}", f"Posts on which “{a}” and “{b}” disagree"
    return send_posts(
        comparison.project, post_ids, name=name, method=METHOD, description=description, by_model=True, user=user
    )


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
