"""Splits a project's posts again, for as long as no model depends on the splits."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Max, Value
from django.urls import reverse

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.garbage import rare_collections
from annotation.core.progress import Reporter
from annotation.core.resplitting import Entry, split_at_random, split_by_time
from annotation.core.sampling import grouped
from annotation.core.splits import SPLITS
from annotation.jobs.services import start_job
from annotation.labels import label_code, touch
from annotation.models import Job, Post, Project
from annotation.posts import recount
from annotation.sampling.methods import how_drawn

HANDLER = f"{__name__}.resplit"


def why_fixed(project: Project) -> str:
    """Why the splits can no longer change; empty while they can."""
    runs = project.runs.all()
    if run := runs.filter(kind="model").first() or runs.filter(seen_labels__isnull=False).first():
        return f"The splits are fixed: the run “{run.name}” learned from them, and would be tested on its own posts."
    if batch := next((batch for batch in project.batches.all() if how_drawn(batch).kind == "enriched"), None):
        return f"The splits are fixed: a model chose the posts of “{batch.name}”, so none of them may be a test post."
    return ""


def check_not_fixed(project: Project) -> None:
    if reason := why_fixed(project):
        raise UserError(reason)


def start_resplitting(project: Project, user: User | None, **settings: Any) -> Job:
    """`settings` are the method, seed and days that `resplit` takes."""
    check_not_fixed(project)
    return start_job(project, HANDLER, {"project_id": project.pk, **settings}, title="Split the posts", user=user)


@rare_collections()
def resplit(
    reporter: Reporter, *, project_id: int, method: str, seed: int = 0, validation_from: str = "", test_from: str = ""
) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    reporter.progress(0, 0, "Dealing the posts")
    main = project.scheme.main_field
    label = Value(0) if main.type == "multiple" else label_code(main.name)
    columns = ("pk", "split", "domain", "external_id", "thread", "duplicate_group", "time", label)
    before, entries = [], []
    for pk, split, *entry in project.posts.order_by("lottery", "pk").values_list(*columns).iterator():
        before.append((pk, split))
        entries.append(Entry(*entry))
    days = [datetime.fromisoformat(day).replace(tzinfo=UTC) if day else None for day in (validation_from, test_from)]
    splits = split_by_time(entries, *days) if method == "time" else split_at_random(entries, seed)
    reporter.progress(0, 0, "Saving the splits")
    move(project, before, splits)
    counts = Counter(splits)
    how = "by time" if method == "time" else f"at random with the seed {seed}"
    told = ", ".join(f"{counts[split]:,} {split}" for split in SPLITS)
    return {"summary": f"Split {how}: {told}.", "url": reverse("splits", args=[project.pk]), "link": "See the splits"}


@transaction.atomic
def move(project: Project, before: list[tuple[int, str]], splits: list[str]) -> None:
    """One transaction, since half of a new split would leak."""
    sql.lock(project)
    check_not_fixed(project)
    newest = max((pk for pk, _ in before), default=None)
    if project.posts.aggregate(posts=Count("pk"), newest=Max("pk")) != {"posts": len(before), "newest": newest}:
        raise UserError("Posts were added or deleted meanwhile, so nothing was changed. Try again.")
    moves = sorted((pk, split) for (pk, old), split in zip(before, splits, strict=True) if old != split)
    for split, post_ids in grouped(moves).items():
        for ids in chunked(post_ids):
            Post.objects.filter(pk__in=ids).update(split=split)
    recount(project)
    touch(project)
