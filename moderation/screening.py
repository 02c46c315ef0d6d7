"""Has the active model check arriving posts, and opens cases for its flags and for a random share of the rest."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.core.splits import lottery
from annotation.jobs.services import open_jobs, start_job
from annotation.models import Job, Post, Project
from models_app.models import Prediction, Run
from models_app.predictions import read_predictions
from models_app.training.scoring import Scorer, score_pool, unscored
from moderation import tallies
from moderation.cases import MODEL, open_cases, store
from moderation.intake import waiting
from moderation.models import Case, Screening, Setup
from moderation.scorer.client import warm_scorer
from moderation.setup import Flagger, flagger, locked, missing_model, threat_model

SCREEN_JOB, BACKLOG_JOB = f"{__name__}.screen_job", f"{__name__}.backlog_job"
CHUNK = 500
FINDINGS = ("score", "flagged", "day", "run_number")
PAUSE_AFTER_FAILURE = timedelta(minutes=10)
# A request screens its own posts. A job takes only those that were already waiting at the last round.
waiting_before: set[int] = set()

Scorers = Callable[[Run], Scorer]


def predictions(run: Run, post_ids: Sequence[int], scorers: Scorers) -> dict[int, Any]:
    if unscored(run, Post.objects.filter(pk__in=post_ids)).exists():
        scorers(run).score_posts(post_ids)
    return read_predictions(run.pk, post_ids)


def threats(project: Project, post_ids: Sequence[int], scorers: Scorers) -> set[int]:
    if not post_ids or not (found := threat_model(project)):
        return set()
    run, code = found
    return {pk for pk, predicted in predictions(run, post_ids, scorers).items() if predicted.label == code}


def screen(project: Project, post_ids: Sequence[int], scorers: Scorers = warm_scorer) -> None:
    """Screens those of the posts that wait, each exactly once. Raises `Unavailable`, and then they go on waiting."""
    due = Screening.objects.filter(post_id__in=post_ids, score=None).values_list("post_id", flat=True)
    if not (ids := list(due)):
        return
    model = flagger(project)
    scores = {pk: predicted.score or 0.0 for pk, predicted in predictions(model.run, ids, scorers).items()}
    urgent = threats(project, [pk for pk, score in scores.items() if score >= model.threshold], scorers)
    with locked(project) as setup:
        scores = {pk: scores[pk] for pk in due.all() if pk in scores}
        day = timezone.now().date().isoformat()
        sql.insert_rows(
            Screening,
            ["post_id", "project_id", *FINDINGS],
            [(pk, project.pk, score, score >= model.threshold, day, model.run.pk) for pk, score in scores.items()],
            f"ON CONFLICT (post_id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in FINDINGS)}",
        )
        tallies.count(project, list(scores))
        drawn = {pk: s for pk, s in scores.items() if s >= model.threshold or is_drawn(project, pk, setup.audit_share)}
        raise_cases(project, setup, model, drawn, urgent)


def is_drawn(project: Project, post_id: int, share: float) -> bool:
    """Keyed by the project's secret, so that no author can work out which posts will be checked."""
    return lottery(project.seed, project.pseudonym_key, str(post_id)) < share


def raise_cases(project: Project, setup: Setup, model: Flagger, scores: dict[int, float], urgent: set[int]) -> None:
    """A post under the threshold is a random check. One that was reported first keeps its case."""
    if not scores:
        return
    known = {case.post_id: case for case in Case.objects.filter(post_id__in=scores).order_by("pk")}
    new = [
        Case(project=project, post=p) for p in Post.objects.filter(pk__in=scores).order_by("pk") if p.pk not in known
    ]
    for case in [*known.values(), *new]:
        case.score, case.run = scores[case.post_id], model.run
        case.flagged, case.urgent = case.score >= model.threshold, case.urgent or case.post_id in urgent
        case.audit_chance = None if case.flagged else setup.audit_share
    for case in known.values():
        store(case)
    open_cases(project, setup, new, MODEL)


def start_due_screenings() -> None:
    firsts = {
        setup.project: first
        for setup in Setup.objects.select_related("project")
        if (first := waiting(setup.project).order_by("post").values_list("post", flat=True).first())
    }
    due = [project for project, first in firsts.items() if first in waiting_before and not missing_model(project)]
    waiting_before.clear()
    waiting_before.update(firsts.values())
    for project in due:
        stopped = Q(
            state__in=[Job.State.FAILED, Job.State.CANCELLED], finished__gt=timezone.now() - PAUSE_AFTER_FAILURE
        )
        with locked(project):
            if not project.jobs.filter(stopped | Q(state__in=Job.OPEN_STATES), handler=SCREEN_JOB).exists():
                start_job(project, SCREEN_JOB, {"project_id": project.pk}, title="Screen new posts")


def screen_job(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    project, scorers, done = Project.objects.get(pk=project_id), cache(Scorer), 0
    total = waiting(project).count()
    while ids := list(waiting(project).order_by("post").values_list("post", flat=True)[:CHUNK]):
        reporter.progress(done, max(total, done + len(ids)), "Screening posts")
        screen(project, ids, scorers)
        done += len(ids)
    return {"summary": f"Screened {done:,} posts.", "url": reverse("review", args=[project.pk]), "link": "Review"}


def unreviewed_flags(model: Flagger) -> QuerySet[Prediction]:
    """Highest first: the stored posts over the threshold that have never had a case."""
    flags = model.run.predictions.filter(score__gte=model.threshold)
    return flags.filter(~Exists(Case.objects.filter(post=OuterRef("post")))).order_by("-score")


def start_backlog(project: Project, limit: int, user: User | None = None) -> Job:
    flagger(project)
    with locked(project):
        params = {"project_id": project.pk, "limit": limit}
        running = open_jobs(project, BACKLOG_JOB).first()
        return running or start_job(project, BACKLOG_JOB, params, title="Open cases for stored posts", user=user)


def backlog_job(reporter: Reporter, *, project_id: int, limit: int) -> dict[str, Any]:
    """Opens cases for the highest scores. They are no sample of the traffic, so they stay out of drift and misses."""
    project, scorers, opened = Project.objects.get(pk=project_id), cache(Scorer), 0
    model = flagger(project)
    if unscored(model.run, project.posts.all()).exists():
        score_pool(scorers(model.run), reporter)
    flags = list(unreviewed_flags(model).values_list("post_id", "score")[:limit])
    for chunk in chunked(flags, CHUNK):
        reporter.progress(opened, len(flags), "Opening cases")
        urgent = threats(project, [pk for pk, _ in chunk], scorers)
        with locked(project) as setup:
            raise_cases(project, setup, model, {pk: score or 0.0 for pk, score in chunk}, urgent)
        opened += len(chunk)
    return {"summary": f"Opened {opened:,} cases.", "url": reverse("review", args=[project.pk]), "link": "Review"}
