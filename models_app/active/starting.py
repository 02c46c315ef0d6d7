"""Better starts than variety alone: the pool's embeddings, and a model that another project trained."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import reverse

from annotation.access import RESEARCHERS
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.splits import VALIDATION
from annotation.jobs.services import open_jobs, start_job
from annotation.models import Job, Project
from annotation.posts import trainable
from annotation.predictions import Predicted
from models_app.active import loading, services, setup
from models_app.active.embedding import embed_posts
from models_app.models import Run
from models_app.predictions import create_run, free_name, publish, save_predictions
from models_app.training.scoring import CHUNK, QUEUE, Scorer

EMBED_JOB = f"{__name__}.embed_job"
BORROW_JOB = f"{__name__}.borrow_job"


def start_embedding(project: Project, user: User) -> Job:
    return open_jobs(project, EMBED_JOB).first() or start_job(
        project, EMBED_JOB, {"project_id": project.pk}, title="Embed the pool", queue=QUEUE, user=user
    )


def embed_job(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    field = setup.steering_field(project)
    groups = [
        loading.read_labelled(project, field, trainable(project)),
        loading.read_labelled(project, field, loading.held_out(project, VALIDATION)),
        loading.read_pool(project, field),
    ]
    post_ids = [pk for group in groups for pk in group.ids.tolist()]
    embed_posts(project, setup.embedder_of(project), post_ids, reporter, purpose="pool")
    services.start_ordering(project)
    return {"summary": "The quick model now uses embeddings.", "url": reverse("active", args=[project.pk])}


def borrowable(project: Project, user: User) -> QuerySet[Run]:
    """Other projects' models of the same field and options, among those that this person may study."""
    field = setup.steering_field(project)
    runs = Run.objects.filter(published__isnull=False, field=field.name, classes=sorted(field.codes))
    if not user.is_superuser:
        runs = runs.filter(project__members__user=user, project__members__role__in=RESEARCHERS)
    return runs.exclude(project=project).exclude(artifact="").select_related("project").order_by("-pk")


def start_borrowing(project: Project, source: Run, user: User) -> Job:
    params = {"project_id": project.pk, "source_id": source.pk}
    return start_job(project, BORROW_JOB, params, title=f"Score the pool with {source.name}", queue=QUEUE, user=user)


def borrow_job(reporter: Reporter, *, project_id: int, source_id: int) -> dict[str, Any]:
    """Stores the other model's scores of the pool as imported predictions, which then order the queue."""
    project, source = Project.objects.get(pk=project_id), Run.objects.filter(pk=source_id).first()
    if source is None:
        raise UserError("That model has been deleted.")
    origin, field = f"borrowed:{source.pk}", setup.steering_field(project, source.field)
    reporter.progress(0, 0, "Loading the model")
    scorer, pool = Scorer(source), loading.read_pool(project, field)
    run = project.runs.filter(origin=origin).first() or create_run(
        project,
        name=free_name(project, f"{source.name[:80]} from {source.project.name}"),
        kind=Run.Kind.IMPORTED,
        field=field.name,
        threshold=source.threshold,
        origin=origin,
    )
    for start in range(0, len(pool), CHUNK):
        reporter.progress(start, len(pool), "Scoring posts")
        posts = project.posts.filter(pk__in=pool.ids[start : start + CHUNK].tolist())
        rows = list(posts.values_list("pk", "text", "domain"))
        scored = scorer.predict([row[1] for row in rows], [row[2] for row in rows])
        save_predictions(
            run, [Predicted(rows[p.post_id][0], p.label, p.score, p.probabilities, p.outcome) for p in scored]
        )
    publish(run)
    services.start_ordering(project, run)
    return {"summary": f"“{run.name}” has scored {len(pool):,} posts.", "url": reverse("active", args=[project.pk])}
