"""Heavier retraining on a schedule. The new model is promoted only if it beats the active one on validation posts."""

from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.splits import VALIDATION
from annotation.jobs.services import open_jobs
from annotation.models import Project
from models_app.active import loading, setup
from models_app.active.models import Learning
from models_app.active.ordering import order_queue
from models_app.ml.metrics import outside_commonest
from models_app.ml.simulation import ranking_quality
from models_app.models import Run
from models_app.predictions import active_run, free_name
from models_app.training import lifecycle
from models_app.training.plan import Plan
from models_app.training.scoring import Scorer, score_pool
from models_app.training.services import carry_out, plan_run, run_of_job, start_run_job

CHALLENGE_JOB = f"{__name__}.challenge_job"
MIN_VALIDATION = 10  # posts outside the commonest class


def retrain_where_due() -> None:
    now = timezone.now()
    scheduled = Learning.objects.exclude(scheduled_recipe="").exclude(scheduled_stamp=F("project__labels_stamp"))
    for learning in scheduled.select_related("project"):
        project, last = learning.project, learning.scheduled_at
        if (last and now < last + timedelta(hours=learning.scheduled_hours)) or open_jobs(project, CHALLENGE_JOB):
            continue
        # Only one host wins this update.
        claim = Learning.objects.filter(pk=learning.pk, scheduled_at=last)
        if claim.update(scheduled_at=now, scheduled_stamp=project.labels_stamp):
            try:
                start_challenge(project, learning.scheduled_recipe)
            except UserError as error:
                record_outcome(project, f"It did not start. {error}")


def record_outcome(project: Project, outcome: str) -> None:
    Learning.objects.filter(project=project).update(scheduled_outcome=outcome)


def start_challenge(project: Project, recipe: str) -> Run:
    """With the settings of the recipe's newest run, so that an admin tunes it once on the training page."""
    field = setup.steering_field(project)
    earlier = setup.runs_on(project, field).filter(recipe=recipe).first()
    options = Plan.of(earlier).options if earlier else {}
    plan = Plan(recipe=recipe, options=options, field=field.name, promote=False, score_pool=False)
    run = plan_run(project, plan, name=free_name(project, f"scheduled-{recipe}"))
    start_run_job(run, CHALLENGE_JOB, f"Train {run.name}", None)
    record_outcome(project, f"“{run.name}” was started.")
    return run


def challenge_job(reporter: Reporter, *, run_id: int) -> dict[str, Any]:
    run = run_of_job(run_id)
    carry_out(run, reporter)
    better, outcome = judge(run, active_run(run.project))
    if better:
        score_pool(Scorer(run), reporter)
        lifecycle.promote(run)
        order_queue(run.project, reporter, run)
    record_outcome(run.project, outcome := f"“{run.name}” was {'' if better else 'not '}promoted: {outcome}")
    return {"summary": outcome, "url": run.get_absolute_url(), "link": "See the run"}


def judge(run: Run, holder: Run | None) -> tuple[bool, str]:
    """Both models are judged on the same posts: today's validation labels."""
    project, field = run.project, setup.steering_field(run.project, run.field)
    held = loading.read_labelled(project, field, loading.held_out(project, VALIDATION))
    if outside_commonest(held.labels) < MIN_VALIDATION:
        return False, f"judging it takes {MIN_VALIDATION} validation labels outside the commonest class."
    if holder and holder.field != run.field:
        return False, f"the active model “{holder.name}” predicts another field."

    def quality(contender: Run) -> float:
        Scorer(contender).score_posts(held.ids.tolist())
        return ranking_quality(held.labels, loading.run_scores(contender, field, held.ids))

    own = quality(run)
    text = f"its average precision on {len(held):,} validation posts is {own:.3f}"
    if holder is None:
        return True, f"{text}, and no model was active."
    rival = quality(holder)
    return own > rival, f"{text}, against {rival:.3f} for “{holder.name}”."
