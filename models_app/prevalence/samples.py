"""Two ways to a sample that can carry an estimate: queue one, or declare that imported labels are one."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q

from annotation.browse.filters import PostFilter
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.domains import UNNAMED, domains
from annotation.jobs.services import start_job
from annotation.models import Annotation, Batch, Gold, Job, Project
from annotation.sampling.methods import MAX_BATCH, Design, Sample
from annotation.sampling.progress import Standing, standings
from annotation.sampling.services import Plan, draw_batch, job_result, store_batch
from models_app.ml.prevalence import sample_size
from models_app.models import Run
from models_app.prevalence.design import DECLARED
from models_app.prevalence.services import check_scope

# A sample is planned for at least this share: a model that finds less may be missing the rest.
LOWEST_GUESS = 0.05
SAMPLE_NAME = "Prevalence sample"


def within(domain: str | None) -> PostFilter:
    return PostFilter() if domain is None else PostFilter(domain=domain or UNNAMED)


def planning_share(figures: dict[str, Any]) -> float:
    """The share to size a sample for: of the estimates, or else the raw counts, the one nearest a half."""
    pairs = zip(figures["estimates"], figures["counted"], strict=True)
    guesses = [counted if found["value"] is None else found["value"] for found, counted in pairs]
    return max(LOWEST_GUESS, *(0.5 if guess is None else min(guess, 1 - guess) for guess in guesses))


def queue_sample(run: Run, domain: str | None, *, margin: float, share: float, user: User) -> tuple[Job, int]:
    """Returns the job that draws it, and its size."""
    check_scope(project := run.project, domain)
    posts = sum(tally.posts for tally in project.tallies.all() if domain in (None, tally.domain))
    size = min(sample_size(margin, share, posts), MAX_BATCH)
    # A new seed, so that a second sample adds posts to the first.
    seed = (project.batches.aggregate(last=Max("pk"))["last"] or 0) + 1
    name = f"{SAMPLE_NAME}, ±{100 * margin:g} points"
    params = {"project_id": project.pk, "user_id": user.pk, "name": name, "field": run.field}
    params |= {"domain": domain, "size": size, "seed": seed}
    return start_job(project, f"{__name__}.sample_job", params, title=f"Draw the batch “{name}”", user=user), size


def sample_job(
    reporter: Reporter, *, project_id: int, user_id: int, name: str, field: str, domain: str | None, **design: Any
) -> dict[str, Any]:
    reporter.progress(0, 0, "Drawing")
    project, user = Project.objects.get(pk=project_id), User.objects.filter(pk=user_id).first()
    batch = draw_batch(project, Design("random", **design), name=name, among=within(domain), user=user)
    # A gold label outranks any vote, so annotators' work on these posts could not move the estimate.
    batch.draws.filter(post__gold__isnull=False, post__label__values__has_key=field).update(queued=True)
    return job_result(batch)


def pending_samples(project: Project) -> list[Standing]:
    queued = list(project.batches.filter(name__startswith=SAMPLE_NAME).order_by("pk"))
    return [each for each in standings(queued) if each.finished < each.posts] if queued else []


def has_imported_labels(project: Project) -> bool:
    return Gold.objects.filter(project=project).exists() or project.annotators.filter(user=None).exists()


@transaction.atomic
def declare_random(project: Project, domain: str | None, user: User | None = None) -> int:
    """Records each domain's imported labels as a random batch of its posts. Returns how many labels those are."""
    check_scope(project, domain)
    votes = Annotation.objects.filter(post=OuterRef("pk")).exclude(origin="")
    declared = 0
    for name in domains(project) if domain is None else [domain]:
        among = within(name)
        posts = among.posts(project)
        imported = posts.filter(Q(gold__isnull=False) | Exists(votes))
        project.batches.filter(method=DECLARED, parameters__filter=among.query()).delete()
        if ids := list(imported.order_by("lottery").values_list("pk", flat=True)):
            store_declaration(project, among, ids, posts.count(), user)
            declared += len(ids)
    if not declared:
        raise UserError("These posts have no imported labels to declare.")
    return declared


def store_declaration(project: Project, among: PostFilter, ids: list[int], frame: int, user: User | None) -> None:
    parameters = {
        "filter": among.query(),
        "description": "Imported labels that were declared a random sample of their domain.",
        "representative": True,
        "by_model": False,
        "newest": project.posts.aggregate(last=Max("pk"))["last"],
    }
    name = "Declared random" + (
        "" if among.domain == UNNAMED or not among.domain.isprintable() else f": {among.domain}"
    )
    batch = Batch(project=project, name=name[:200], method=DECLARED, parameters=parameters)
    store_batch(batch, Sample([(pk, len(ids) / frame) for pk in ids], frame), Plan(), user)
    # They are labelled already, so the queue has nothing to do.
    batch.draws.update(queued=True)
