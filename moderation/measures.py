"""The dashboard's figures, over the last thirty days."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Count, F, Min, Q, Sum
from django.utils import timezone

from annotation.core.bootstrap import Bootstrap, Figure
from annotation.core.splits import CLUSTER_COLUMNS, cluster_key
from annotation.models import Project
from models_app.ml.prevalence import clopper_pearson
from moderation.deciding import backlog
from moderation.models import Case, Entry

DAYS, RECENT_DAYS = 30, 7
# Shares and times rest on at most this many of the latest decisions.
LATEST = 5000
MIN_DRIFT_POSTS = 200
# The usual reading of the population stability index.
DRIFT_WORDS = [(0.25, "large"), (0.1, "moderate"), (0.0, "small")]


def first_day() -> date:
    return timezone.now().date() - timedelta(days=DAYS - 1)


def since() -> datetime:
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)


def backlog_counts(project: Project) -> dict[str, Any]:
    states = {state: Count("pk", filter=Q(state=state)) for state in (Case.State.ESCALATED, Case.State.APPEALED)}
    return backlog(project).aggregate(
        all=Count("pk"), threats=Count("pk", filter=Q(urgent=True)), oldest=Min("opened"), **states
    )


@dataclass(frozen=True)
class Decisions:
    count: int
    # Seconds from a case's opening to its first decision.
    median_wait: float | None
    slow_wait: float | None
    overturned_flags: Figure
    changed_on_appeal: Figure
    by_reason: list[tuple[tuple[str, str], int]]


def decisions(project: Project) -> Decisions:
    """The decisions in force: one that was undone or replaced on appeal does not count."""
    standing = project.case_log.filter(kind=Entry.Kind.DECIDED, case__decision=F("pk"), created__gte=since())
    threads = [f"case__post__{column}" for column in CLUSTER_COLUMNS]
    columns = ("action", "reason", "created", "decision_before", "case__opened", "case__flagged", *threads)
    rows = list(standing.order_by("-created").values_list(*columns, named=True)[:LATEST])
    appealed = [row for row in rows if row.decision_before]
    firsts = Entry.objects.in_bulk([row.decision_before for row in appealed])
    waits = [(firsts.get(row.decision_before, row).created - row.case__opened).total_seconds() for row in rows]
    flags = [row for row in rows if row.case__flagged]

    def share(among: list[Any], hits: list[bool], undefined: str) -> Figure:
        return Bootstrap([cluster_key(*row[-4:]) for row in among]).mean(hits, undefined)

    return Decisions(
        count=len(rows),
        median_wait=float(np.median(waits)) if waits else None,
        slow_wait=float(np.quantile(waits, 0.9)) if waits else None,
        overturned_flags=share(flags, [row.action == Entry.Action.KEEP for row in flags], "No flag is decided yet."),
        changed_on_appeal=share(
            appealed, [row.action != firsts[row.decision_before].action for row in appealed], "No appeal is heard yet."
        ),
        by_reason=Counter((row.action, row.reason) for row in rows).most_common(),
    )


@dataclass(frozen=True)
class Misses:
    unflagged: int
    drawn: int
    found: int
    # Decided for a reason that says nothing about hate, such as spam.
    unsaid: int
    share: Figure

    @property
    def posts(self) -> Figure:
        value, ci = self.share.value, self.share.ci
        if value is None or ci is None:
            return self.share
        return Figure(value * self.unflagged, self.share.n, (ci[0] * self.unflagged, ci[1] * self.unflagged))


def misses(project: Project) -> Misses:
    totals = project.score_tallies.filter(day__gte=first_day()).aggregate(all=Sum(F("posts") - F("flagged")))
    audits = project.cases.filter(audit_chance__isnull=False, opened__gte=since())
    rows = list(audits.values_list("audit_chance", "urgent", "report_count", "decision_id", "decision__label"))
    checks = [
        (chance or 1.0, urgent or reports > 0, None if decision is None else label == 1)
        for chance, urgent, reports, decision, label in rows
    ]
    labels = Counter(label for *_, decision, label in rows if decision)
    return Misses(totals["all"] or 0, len(checks), labels[1], labels[None], missed_share(checks))


def missed_share(checks: Sequence[tuple[float, bool, bool | None]]) -> Figure:
    """From each random check's (chance of being drawn, jumped the queue, was hate or None while undecided).

    Reported and urgent checks are decided sooner and are more often hate, so each kind stands only for its own kind.
    Posts are drawn one by one, so the interval is Clopper-Pearson's at the effective sample size.
    """
    weights: list[float] = []
    hateful: list[bool] = []
    for kind in {jumped for _, jumped, _ in checks}:
        drawn = [(1 / chance, hate) for chance, jumped, hate in checks if jumped == kind]
        if not (decided := [(weight, hate) for weight, hate in drawn if hate is not None]):
            return Figure.undefined("Too few of the random checks are decided yet.")
        scale = sum(weight for weight, _ in drawn) / sum(weight for weight, _ in decided)
        weights += [weight * scale for weight, _ in decided]
        hateful += [hate for _, hate in decided]
    if not weights:
        return Figure.undefined("No unflagged post has been drawn for a random check yet.")
    share, size = float(np.average(hateful, weights=weights)), sum(weights) ** 2 / sum(w * w for w in weights)
    return Figure(share, len(weights), clopper_pearson(share * size, size))


@dataclass(frozen=True)
class Drift:
    # The active model's posts in each tenth of the scale.
    recent: np.ndarray
    earlier: np.ndarray
    # (day, posts, flagged), by whichever model was active.
    days: list[Any]

    @property
    def index(self) -> float | None:
        """The population stability index. Half a post in each tenth keeps an empty one finite."""
        if min(self.recent.sum(), self.earlier.sum()) < MIN_DRIFT_POSTS:
            return None
        now, before = ((counts + 0.5) / (counts + 0.5).sum() for counts in (self.recent, self.earlier))
        return float(((now - before) * np.log(now / before)).sum())

    @property
    def size(self) -> str:
        return next(word for least, word in DRIFT_WORDS if (self.index or 0) >= least)

    @property
    def counts(self) -> tuple[int, int]:
        return int(self.recent.sum()), int(self.earlier.sum())


def drift(project: Project) -> Drift:
    tallies, counts = project.score_tallies.filter(day__gte=first_day()), np.zeros((2, 10), dtype=int)
    cut = timezone.now().date() - timedelta(days=RECENT_DAYS)
    active = tallies.filter(run_number__in=project.runs.filter(active=True).values("pk"))
    for day, tenth, posts in active.values_list("day", "tenth", "posts"):
        counts[int(day <= cut), tenth] += posts
    days = tallies.values_list("day").annotate(Sum("posts"), Sum("flagged")).order_by("day")
    return Drift(counts[0], counts[1], list(days))
