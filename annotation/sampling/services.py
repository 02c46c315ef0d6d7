"""Makes batches, and changes their plans."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet
from django.urls import reverse

from annotation import sql
from annotation.browse.filters import PostFilter, settled
from annotation.browse.forms import describe, read_filter
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.wording import checked_name, counted
from annotation.jobs.services import start_job
from annotation.models import Annotation, Batch, Draw, Job, Post, Project
from annotation.posts import ids_among, trainable
from annotation.queue.services import batch_changed
from annotation.sampling.methods import MAX_BATCH, METHODS, SETTINGS, Design, Sample

REGULAR = Annotation.Purpose.REGULAR.value
ALL_POSTS = PostFilter()
NO_TRAINING_POSTS = (
    "A model may choose only training posts, so that the test set stays random, and none of these is one."
)


@dataclass(frozen=True)
class Plan:
    """How a batch is handed out: the fields of `Batch` with these names."""

    purpose: str = REGULAR
    overlap: int | None = None
    overlap_share: float | None = None
    team: Sequence[int] = ()
    self_share: float = 0.0
    priority: int = 0
    paused: bool = False


PROJECT_PLAN = Plan()


def draw_batch(
    project: Project,
    design: Design,
    *,
    name: str,
    among: PostFilter = ALL_POSTS,
    plan: Plan = PROJECT_PLAN,
    user: User | None = None,
) -> Batch:
    """Draws get an inclusion probability only where weighting by it gives an unbiased picture of whole domains."""
    by_model = design.method == "enriched" or among.run is not None
    newest = project.posts.aggregate(newest=Max("pk"))["newest"] or 0
    sample = METHODS[design.method](frame(project, among, plan.purpose, by_model).filter(pk__lte=newest), design)
    representative = design.method in ("random", "stratified", "chosen") and plan.purpose == REGULAR
    representative &= set(among.given()) <= {"domain"}
    if not representative:
        sample = Sample([(pk, None) for pk, _ in sample.picks], sample.frame, sample.strata)
    parameters = {setting: getattr(design, setting) for setting in SETTINGS[design.method]} | {
        "filter": among.query(),
        "description": describe(project, among),
        "representative": representative,
        "by_model": by_model,
        "newest": newest,
    }
    batch = Batch(project=project, name=name, method=design.method, seed=design.seed, parameters=parameters)
    return store_batch(batch, sample, plan, user)


def frame(project: Project, among: PostFilter, purpose: str, by_model: bool) -> QuerySet[Post]:
    posts = among.posts(project)
    if not posts.exists():
        raise UserError("No post matches the filter.")
    if purpose != REGULAR:
        posts = posts.filter(settled(project)).exclude(label__values={})
        if not posts.exists():
            raise UserError("People are marked against gold labels or adjudications, and none of these posts has one.")
    elif by_model:
        posts = posts & trainable(project)
        if not posts.exists():
            raise UserError(NO_TRAINING_POSTS)
    # As a subquery, so that a method's own joins do not meet the filter's.
    return project.posts.filter(pk__in=posts.values("pk")) if among.run is not None else posts


def frame_of(batch: Batch) -> QuerySet[Post] | None:
    """The posts that a representative batch stands for: those of its domains when it was drawn. Otherwise None."""
    if not batch.parameters.get("representative"):
        return None
    among = read_filter(batch.project, batch.parameters["filter"])
    return among.posts(batch.project).filter(pk__lte=batch.parameters["newest"])


def send_posts(
    project: Project,
    post_ids: Iterable[int],
    *,
    name: str,
    method: str = "chosen",
    description: str = "",
    by_model: bool = False,
    plan: Plan = PROJECT_PLAN,
    user: User | None = None,
) -> Batch:
    """Queues these posts in this order, as no random sample. With `by_model`, only the training posts among them."""
    wanted = list(dict.fromkeys(map(int, post_ids)))
    check_size(len(wanted))
    allowed = trainable(project) if by_model else project.posts.all()
    found = ids_among(allowed, wanted)
    if not found:
        raise UserError(NO_TRAINING_POSTS if by_model and wanted else "There are no posts to send.")
    parameters = {"description": description, "by_model": by_model}
    sample = Sample([(pk, None) for pk in wanted if pk in found], len(wanted))
    return store_batch(Batch(project=project, name=name, method=method, parameters=parameters), sample, plan, user)


def check_size(posts: int) -> None:
    if posts > MAX_BATCH:
        raise UserError(f"A batch holds {MAX_BATCH:,} posts at most, and this one would have {posts:,}.")


def batch_name(name: str) -> str:
    return checked_name(name, "A batch’s name")


@transaction.atomic
def store_batch(batch: Batch, sample: Sample, plan: Plan, user: User | None) -> Batch:
    """One transaction, since the probabilities of half a sample would be wrong."""
    check_size(len(sample.picks))
    batch.name, batch.created_by = batch_name(batch.name), user
    batch.parameters |= {"frame": sample.frame, "drawn": len(sample.picks), "table": sample.strata}
    batch.save()
    sql.insert_rows(
        Draw,
        ["batch_id", "post_id", "position", "probability", "queued"],
        [(batch.pk, pk, position, probability, False) for position, (pk, probability) in enumerate(sample.picks)],
    )
    set_plan(batch, plan)
    return batch


@transaction.atomic
def set_plan(batch: Batch, plan: Plan) -> None:
    settings = asdict(plan)
    batch.team.set(batch.project.annotators.filter(pk__in=settings.pop("team")))
    for name, value in settings.items():
        setattr(batch, name, value)
    batch.save()
    batch_changed(batch.project)


@transaction.atomic
def set_paused(batch: Batch, paused: bool) -> None:
    batch.paused = paused
    batch.save(update_fields=["paused"])
    batch_changed(batch.project)


def next_name(project: Project) -> str:
    return f"Batch {project.batches.exclude(method__in=Batch.QUEUES_OWN).count() + 1}"


def summary(batch: Batch) -> str:
    drawn = batch.parameters["drawn"]
    text = f"The batch “{batch.name}” has {counted(drawn, 'post')}."
    if batch.parameters["by_model"] and batch.purpose == REGULAR:
        text += " A model had a part in choosing them, so validation and test posts were left out."
    elif drawn < batch.parameters.get("size", 0):
        text += " That is every post that matches."
    return text


def start_drawing(project: Project, design: Design, *, name: str, among: PostFilter, plan: Plan, user: User) -> Job:
    params = {
        "project_id": project.pk,
        "user_id": user.pk,
        "name": batch_name(name),
        "among": among.query(),
        "design": asdict(design),
        "plan": asdict(plan),
    }
    return start_job(project, f"{__name__}.draw_job", params, title=f"Draw the batch “{name}”", user=user)


def draw_job(
    reporter: Reporter, *, project_id: int, user_id: int, name: str, among: str, design: Any, plan: Any
) -> dict[str, Any]:
    reporter.progress(0, 0, "Drawing")
    project, user = Project.objects.get(pk=project_id), User.objects.filter(pk=user_id).first()
    chosen = read_filter(project, among)
    batch = draw_batch(project, Design(**design), name=name, among=chosen, plan=Plan(**plan), user=user)
    return job_result(batch)


def start_sending(project: Project, post_ids: Iterable[int], *, name: str, user: User, **details: Any) -> Job:
    ids, name = list(map(int, post_ids)), batch_name(name)
    check_size(len(ids))
    params = {"project_id": project.pk, "user_id": user.pk, "post_ids": ids, "name": name, **details}
    return start_job(project, f"{__name__}.send_job", params, title=f"Make the batch “{name}”", user=user)


def send_job(reporter: Reporter, *, project_id: int, user_id: int, **what: Any) -> dict[str, Any]:
    reporter.progress(0, 0, "Queueing the posts")
    project, user = Project.objects.get(pk=project_id), User.objects.filter(pk=user_id).first()
    return job_result(send_posts(project, user=user, **what))


def job_result(batch: Batch) -> dict[str, Any]:
    return {
        "summary": summary(batch),
        "url": reverse("batch", args=[batch.project_id, batch.pk]),
        "link": "Open the batch",
    }
