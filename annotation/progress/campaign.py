"""How much of the campaign is left, and how long that will take."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import mean
from typing import Any

from django.db.models import Avg, Count, Exists, Min, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Least, Left
from django.utils import timezone

from annotation.agreement.loading import Question
from annotation.agreement.post_sets import PostSets
from annotation.labels import votes
from annotation.models import Batch, Draw, Project, Slot
from annotation.posts import post_count
from annotation.progress.people import Person, people
from annotation.queue.filling import REGULAR, plan_of

WEEK, DAY = timedelta(days=7), timedelta(days=1)
# A post that was open for longer than this was left open over a break.
MAX_SECONDS = 600.0
PLAN_SAMPLE = 1000


@dataclass(frozen=True)
class Work:
    """Judgements. `days` is at the past week's pace and `hours` is working time; None where there is no pace yet."""

    name: str
    batch_id: int | None
    done: int
    left: int
    days: float | None
    hours: float | None
    paused: bool = False


@dataclass(frozen=True)
class Progress:
    # The open batches together, or with none, all the posts.
    campaign: Work
    batches: list[Work]
    per_day: float
    daily: list[tuple[str, int]]
    people: list[Person]


@dataclass(frozen=True)
class Pace:
    per_day: float
    seconds: float | None

    def work(self, name: str, done: int, left: int, batch: Batch | None = None) -> Work:
        days = left / self.per_day if self.per_day else None
        hours = None if self.seconds is None else left * self.seconds / 3600
        return Work(name, batch.pk if batch else None, done, left, days, hours, bool(batch and batch.paused))


def progress(project: Project, question: Question) -> tuple[Progress, PostSets]:
    """`question.field` is the field that lean is measured on."""
    now = timezone.now()
    pace, team = current_pace(project, now), people(project, project.scheme.field(question.field), now - WEEK)
    planned = project.batches.filter(purpose=REGULAR).exclude(method__in=Batch.QUEUES_OWN).order_by("-priority", "pk")
    batches = []
    earlier: list[int] = []
    for batch in planned:
        done = votes(project).filter(post__draws__batch=batch).count()
        batches.append(pace.work(batch.name, done, left_in_batch(project, batch, earlier), batch))
        earlier += [] if batch.paused else [batch.pk]
    done = sum(person.judgements for person in team)
    left = sum(work.left for work in batches if not work.paused)
    if left or not project.serve_pool:
        campaign = pace.work("the open batches", done, left)
    else:
        campaign = pace.work("the project", done, left_in_pool(project))
    return Progress(campaign, batches, pace.per_day, daily_counts(project), team), PostSets()


def current_pace(project: Project, now: datetime) -> Pace:
    """Over the past week, or the campaign's life if shorter, but at least a day: nobody works round the clock."""
    found = (
        votes(project)
        .filter(seconds__isnull=False)
        .aggregate(
            first=Min("created"),
            recent=Count("pk", filter=Q(created__gte=now - WEEK)),
            mean_seconds=Avg(Least("seconds", Value(MAX_SECONDS))),
        )
    )
    span = min(max(now - (found["first"] or now), DAY), WEEK)
    return Pace(found["recent"] / (span / DAY), found["mean_seconds"])


def judgements_a_post(project: Project, batch: Batch) -> float:
    plan = plan_of(project, batch)
    return mean(len(plan.judges(position)) for position in range(PLAN_SAMPLE))


def left_in_batch(project: Project, batch: Batch, earlier: list[int]) -> int:
    """Its unfilled slots, and what its posts without slots will need. `earlier` batches get to theirs first."""
    slots = Slot.objects.filter(purpose=REGULAR, post=OuterRef("post"))
    drawn_earlier = Draw.objects.filter(batch__in=earlier, post=OuterRef("post"))
    own = batch.draws.filter(~Exists(drawn_earlier))
    unfilled = Slot.objects.filter(post__in=own.values("post"), purpose=REGULAR).exclude(state=Slot.State.DONE).count()
    waiting = own.filter(~Exists(slots), queued=False)
    return unfilled + still_needed(project, waiting.count(), waiting.values("post"), judgements_a_post(project, batch))


def left_in_pool(project: Project) -> int:
    slots = project.slots.filter(purpose=REGULAR)
    waiting = post_count(project) - slots.values("post").distinct().count()
    unqueued = project.annotations.exclude(post__in=slots.values("post")).values("post")
    pool = project.batches.filter(method=Batch.POOL).first() or Batch(pk=0, seed=project.seed)
    return slots.exclude(state=Slot.State.DONE).count() + still_needed(
        project, waiting, unqueued, judgements_a_post(project, pool)
    )


def still_needed(project: Project, posts: int, post_ids: QuerySet[Any, Any], each: float) -> int:
    """For so many posts without slots. Those among `post_ids` may have imported votes already."""
    have = votes(project).filter(post__in=post_ids).values("post").annotate(votes=Count("pk"))
    return round(posts * each - sum(min(count, each) for count in have.values_list("votes", flat=True)))


def daily_counts(project: Project) -> list[tuple[str, int]]:
    day = Left(Cast("created", TextField()), len("2000-01-01"))
    return sorted(votes(project).filter(seconds__isnull=False).values_list(day).annotate(Count("pk")))
