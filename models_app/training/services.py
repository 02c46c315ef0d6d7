"""Starts trainings, and carries one from labels to a published run."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotation import sql
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.jobs.running import run_here
from annotation.jobs.services import fail_silent_jobs, running_job, start_job
from annotation.models import Job, Project
from annotation.stored.lookups import in_time
from models_app.judging.evaluation import record_metrics
from models_app.models import Run
from models_app.predictions import active_run, create_run, free_name, publish
from models_app.training import lifecycle
from models_app.training.artifacts import require_files
from models_app.training.cross_validation import add_out_of_fold, cross_validate
from models_app.training.fitting import fit_and_store
from models_app.training.labelled import check_labels
from models_app.training.models import Training
from models_app.training.plan import Plan, check_field, complete, offers_out_of_fold
from models_app.training.scoring import QUEUE, Scorer, score_labelled, score_pool

TRAIN_JOB = f"{__name__}.train_job"


def plan_run(project: Project, plan: Plan, *, name: str = "", user: User | None = None) -> Run:
    """Checks the plan and the labels, and records a run that `carry_out` then trains."""
    plan = complete(project, plan)
    in_time(project, lambda: check_labels(project, plan))  # the job checks again
    with transaction.atomic():
        sql.lock(project)
        run = create_run(
            project,
            name=name.strip() or free_name(project, plan.recipe),
            kind=Run.Kind.MODEL,
            field=plan.field,
            recipe=plan.recipe,
            config=plan.to_json(),
            seed=plan.seed,
            created_by=user,
        )
        Training.objects.create(run=run)
    return run


def start_training(project: Project, plan: Plan, *, name: str = "", user: User | None = None) -> Run:
    """Trains in the background. Raises UserError at once if the plan or the labels will not do."""
    run = plan_run(project, plan, name=name, user=user)
    start_run_job(run, TRAIN_JOB, f"Train {run.name}", user)
    return run


def train_here(project: Project, plan: Plan, *, name: str = "") -> Run:
    """For commands. A failed run of the same name is taken up again if its plan is the same, and else replaced."""
    fail_silent_jobs()
    stopped = project.runs.filter(name=name, training__finished=None, kind=Run.Kind.MODEL).first()
    if stopped:
        lifecycle.require_idle(stopped)
    if stopped and Plan.of(stopped) != complete(project, plan):
        lifecycle.delete_run(stopped)
        stopped = None
    run = stopped or plan_run(project, plan, name=name)
    run_here(project, TRAIN_JOB, {"run_id": run.pk}, title=f"Train {run.name}", queue=QUEUE)
    return Run.objects.get(pk=run.pk)


@transaction.atomic
def start_run_job(run: Run, handler: str, title: str, user: User | None) -> Job:
    run.job = start_job(run.project, handler, {"run_id": run.pk}, title=title, queue=QUEUE, user=user)
    run.save(update_fields=["job"])
    return run.job


def run_of_job(run_id: int) -> Run:
    if run := Run.objects.filter(pk=run_id).select_related("training", "project").first():
        return run
    raise UserError("This run has been deleted.")


def train_job(reporter: Reporter, *, run_id: int) -> dict[str, Any]:
    run = run_of_job(run_id)
    # A command's job exists only once it runs.
    run.job = running_job(TRAIN_JOB, run_id=run_id)
    run.save(update_fields=["job"])
    carry_out(run, reporter)
    return {"summary": f"“{run.name}” is ready.", "url": run.get_absolute_url(), "link": "See the run"}


def carry_out(run: Run, reporter: Reporter) -> None:
    """Inside a job. Called again after a failure, it keeps a stored model and the posts already scored."""
    plan = Plan.of(run)
    if run.training.finished:
        return
    if not run.artifact:
        follow_scheme(run)
    if plan.folds:
        cross_validate(run, reporter)
    else:
        model = None if run.artifact else fit_and_store(run, reporter)
        if plan.method.classifies:
            (score_pool if plan.score_pool else score_labelled)(Scorer(run, model), reporter)
        if plan.out_of_fold:
            add_out_of_fold(run, reporter)
    finish(run, reporter)


def follow_scheme(run: Run) -> None:
    """The scheme may have changed while the run waited, and it is about to learn today's labels."""
    project = run.project
    project.refresh_from_db(fields=["scheme_version"])
    check_field(project, Plan.of(run))
    assert project.scheme_version_id
    run.scheme_version_id, run.stale = project.scheme_version_id, False
    run.classes = sorted(project.scheme.field(run.field).codes)
    run.save(update_fields=["scheme_version", "stale", "classes"])


def finish(run: Run, reporter: Reporter) -> None:
    plan = Plan.of(run)
    if plan.method.classifies:
        reporter.progress(0, 0, "Judging the run")
        record_metrics(run)
    with transaction.atomic():
        run.training.refresh_from_db()
        run.training.finished = timezone.now()
        run.training.save(update_fields=["finished"])
        if plan.promote or (plan.promote is None and is_first_candidate(run)):
            lifecycle.promote(run, run.created_by)
        if plan.method.classifies:
            publish(run)
    lifecycle.prune_predictions(run.project)


def is_first_candidate(run: Run) -> bool:
    """A project's first model of its main field becomes the active one, unless it was trained only to be judged."""
    is_main = run.field == run.project.scheme.main_field.name
    return is_main and Plan.of(run).score_pool and active_run(run.project) is None


def start_scoring(run: Run, user: User | None = None) -> Job:
    """Scores the posts that have no prediction by this run, such as those that arrived after it."""
    require_idle_model(run)
    return start_run_job(run, f"{__name__}.score_job", f"Score posts with {run.name}", user)


def score_job(reporter: Reporter, *, run_id: int) -> dict[str, Any]:
    run = run_of_job(run_id)
    reporter.progress(0, 0, "Loading the model")
    scored = score_pool(Scorer(run), reporter)
    return {"summary": f"Scored {scored:,} posts.", "url": run.get_absolute_url(), "link": "See the run"}


def start_out_of_fold(run: Run, user: User | None = None) -> Job:
    require_idle_model(run)
    if not offers_out_of_fold(Plan.of(run)):
        raise UserError(f"“{run.name}” takes too long to refit. Cross-validate its recipe instead.")
    return start_run_job(run, f"{__name__}.out_of_fold_job", f"Out-of-fold predictions for {run.name}", user)


def out_of_fold_job(reporter: Reporter, *, run_id: int) -> dict[str, Any]:
    run = run_of_job(run_id)
    add_out_of_fold(run, reporter)
    summary = "Each training post now has a prediction from a model that did not see it."
    return {"summary": summary, "url": run.get_absolute_url(), "link": "See the run"}


def require_idle_model(run: Run) -> None:
    require_files(run)
    if not run.published:
        raise UserError(f"“{run.name}” is no finished classifier.")
    lifecycle.require_idle(run)
