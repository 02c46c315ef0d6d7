"""Chooses the threshold by the wanted precision, recall or workload. Test posts are never read."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Exists, Min, OuterRef, Sum
from django.utils import timezone

from annotation.core.bootstrap import Bootstrap, Figure, Floats
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.splits import CLUSTER_COLUMNS, VALIDATION, cluster_key
from annotation.jobs.services import start_job
from annotation.labels import tied_posts
from annotation.models import Post, Project
from models_app.ml.metrics import figures
from models_app.models import Run, SeenLabel
from models_app.predictions import read_predictions
from models_app.training.labelled import coded_rows
from moderation.models import Setup
from moderation.setup import NoModel, flagger, own_threshold, setup_of

Goal = Setup.Goal
TRAFFIC_SAMPLE = 4000
TRAFFIC_DAYS = 14
ASSUMED_DAILY_POSTS = 1000
# A precision that rests on fewer flags is luck.
MIN_FLAGS = 5
NO_TRAFFIC = "The workload is unknown until the model has scored the unlabelled posts. Start that on its page."


@dataclass(frozen=True)
class Scored:
    scores: Floats
    clusters: list[int]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.clusters)


@dataclass(frozen=True)
class Evidence:
    # Labelled validation posts, for precision and recall.
    labelled: Scored
    hateful: np.ndarray
    open_ties: int
    # A random sample of posts, for the workload.
    traffic: Scored
    daily_posts: int
    audit_share: float

    def cases_a_day(self, flagged_share: Any) -> Any:
        return self.daily_posts * (flagged_share + self.audit_share * (1 - flagged_share))


@dataclass(frozen=True)
class Outcome:
    threshold: float
    precision: Figure
    recall: Figure
    workload: Figure


def measured_daily_posts(project: Project) -> int | None:
    """The mean over the last whole days of screening."""
    today = timezone.now().date()
    days = project.score_tallies.filter(day__lt=today, day__gte=today - timedelta(days=TRAFFIC_DAYS))
    found = days.aggregate(first=Min("day"), posts=Sum("posts"))
    return max(1, round(found["posts"] / (today - found["first"]).days)) if found["posts"] else None


def usual_daily_posts(project: Project) -> int:
    return measured_daily_posts(project) or ASSUMED_DAILY_POSTS


def collect(project: Project, *, run_id: int) -> dict[str, Any]:
    """The run's scores of validation posts, as JSON."""
    run, learnt = project.runs.get(pk=run_id), SeenLabel.objects.filter(run=run_id, role="train")
    was_learnt = Exists(learnt.filter(post=OuterRef("pk")))
    validation = project.posts.filter(~was_learnt, split=VALIDATION)
    copies = Post.objects.filter(was_learnt, duplicate_group=OuterRef("duplicate_group"))
    labelled = coded_rows(project, run.field, validation.filter(~Exists(copies)), CLUSTER_COLUMNS, gated=False)
    # The unlabelled training posts are no random sample: the queue has picked the likeliest hate out of them.
    traffic = [(None, *row) for row in validation.order_by("lottery").values_list(*CLUSTER_COLUMNS)[:TRAFFIC_SAMPLE]]
    ties = (tied_posts(project, run.field) & validation).count()
    sample = scored(run, traffic)
    # Labelled posts may have been picked for being hateful, so they cannot stand for the rest.
    if len(sample["scores"]) < len(traffic) and not run.training.covers_pool:
        sample = scored(run, [])
    return {"labelled": scored(run, labelled), "traffic": sample, "ties": ties}


def scored(run: Run, rows: list[Any]) -> dict[str, list[Any]]:
    """Of the rows (code, *CLUSTER_COLUMNS) that the run has scored."""
    stored = read_predictions(run.pk, [row[1] for row in rows])
    rows = [row for row in rows if row[1] in stored]
    return {
        "codes": [row[0] for row in rows],
        "scores": [stored[row[1]].score for row in rows],
        "clusters": np.unique([cluster_key(*row[1:]) for row in rows], return_inverse=True)[1].tolist(),
    }


def as_evidence(project: Project, collected: dict[str, Any], daily_posts: int | None) -> Evidence:
    labelled, traffic = (
        Scored(np.array(collected[name]["scores"], dtype=float), collected[name]["clusters"])
        for name in ("labelled", "traffic")
    )
    hateful = np.array(collected["labelled"]["codes"]) == 1
    daily_posts = daily_posts or usual_daily_posts(project)
    return Evidence(labelled, hateful, collected["ties"], traffic, daily_posts, setup_of(project).audit_share)


def at_least(scores: Floats, thresholds: Floats) -> np.ndarray:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)


def choose(evidence: Evidence, goal: str, wanted: float) -> float:
    """The threshold that meets the goal and gives up least of the rest. Precision and recall are percentages."""
    if goal == Goal.WORKLOAD:
        return by_workload(evidence, wanted)
    scores, thresholds = evidence.labelled.scores, np.unique(evidence.labelled.scores)
    if not evidence.hateful.any():
        raise UserError("No labelled validation post is hate, so precision and recall are unknown. Label more posts.")
    flags, found = at_least(scores, thresholds), at_least(scores[evidence.hateful], thresholds)
    if goal == Goal.RECALL:
        return float(thresholds[100 * found >= wanted * evidence.hateful.sum()].max())
    precision = np.where(flags >= MIN_FLAGS, 100 * found / flags, 0)
    if not (reached := precision >= wanted).any():
        raise UserError(f"No threshold reaches a precision of {wanted:g}%. The highest is {int(precision.max())}%.")
    return float(thresholds[reached & (found == found[reached].max())].max())


def by_workload(evidence: Evidence, cases: float) -> float:
    scores, thresholds = evidence.traffic.scores, np.unique(evidence.traffic.scores)
    if not len(scores):
        raise UserError(NO_TRAFFIC)
    workload = evidence.cases_a_day(at_least(scores, thresholds) / len(scores))
    if workload.min() > cases:
        raise UserError(
            f"With the random checks, the least that can be estimated is {workload.min():,.1f} cases a day."
        )
    return float(thresholds[workload <= cases].min())


def outcome(evidence: Evidence, threshold: float) -> Outcome:
    labelled, traffic = evidence.labelled, evidence.traffic
    missing = Figure.undefined("There are no scored validation posts with labels.")
    found = {"precision": missing, "recall": missing}
    if len(labelled.scores):
        flagged = (labelled.scores >= threshold).astype(np.int64)
        found = figures(evidence.hateful.astype(np.int64), flagged, 2, labelled.bootstrap)
    workload = traffic.bootstrap.mean(evidence.cases_a_day(traffic.scores >= threshold), NO_TRAFFIC)
    return Outcome(threshold, found["precision"], found["recall"], workload)


def threshold_for(run: Run, evidence: Evidence, goal: str, wanted: float) -> float:
    return own_threshold(run) if goal == Goal.MODEL else choose(evidence, goal, wanted)


def set_goal(run: Run, collected: dict[str, Any], goal: str, wanted: float, daily_posts: int | None) -> float:
    """Cases that are open stay open."""
    evidence = as_evidence(run.project, collected, daily_posts)
    threshold = threshold_for(run, evidence, goal, wanted)
    chosen = {"threshold": threshold, "threshold_run": None if goal == Goal.MODEL else run}
    Setup.objects.filter(project=run.project).update(goal=goal, wanted=wanted, daily_posts=daily_posts, **chosen)
    return threshold


def follow_promotion(project: Project) -> None:
    if Setup.objects.filter(project=project).exclude(goal=Goal.MODEL).exists():
        title = "Choose the new model’s threshold"
        start_job(project, f"{__name__}.rechoose_job", {"project_id": project.pk}, title=title, queue="quick")


def rechoose_job(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    setup = setup_of(project)
    try:
        run = flagger(project).run
        threshold = set_goal(run, collect(project, run_id=run.pk), setup.goal, setup.wanted, setup.daily_posts)
    except NoModel as error:
        return {"summary": str(error)}
    except UserError as error:
        return {"summary": f"{error} Posts are flagged at the model’s own threshold."}
    return {"summary": f"Posts are now flagged from a score of {threshold:.3f}."}
