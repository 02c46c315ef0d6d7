"""The ways to draw posts, and what each lets a batch claim."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from annotation.core import sampling
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.domains import UNNAMED
from annotation.models import Batch, Post

MAX_BATCH = 250_000
TITLES = {
    "random": "At random",
    "thread": "By thread",
    "stratified": "Stratified",
    "enriched": "Enriched by a model",
    "chosen": "Chosen posts",
    "disagreement": "Chosen for disagreement",
    Batch.POOL: "The queue’s random share",
    Batch.RANKING: "Ranked by a model",
}


@dataclass(frozen=True)
class Design:
    """A method reads only the settings that SETTINGS lists for it."""

    method: str = "random"
    seed: int = 0
    size: int = 1000
    threads: int = 100
    first: int = 10
    last: int = 3
    strata: str = "domain"
    allocation: str = "proportional"
    scored_by: int | None = None
    # None takes the run's own label.
    flag_score: float | None = None
    flagged_share: float = 0.8


SETTINGS = {
    "random": ["size"],
    "thread": ["threads", "first", "last"],
    "stratified": ["size", "strata", "allocation"],
    "enriched": ["size", "scored_by", "flag_score", "flagged_share"],
    "chosen": [],
}


@dataclass(frozen=True)
class Sample:
    # (post id, inclusion probability), in the order in which to serve them.
    picks: list[tuple[int, float | None]]
    # The number of posts that it was drawn from.
    frame: int
    # [name, available, drawn]
    strata: list[list[Any]] = field(default_factory=list)


@dataclass(frozen=True)
class HowDrawn:
    title: str
    # "random": it stands for its domains. "enriched": a model had a part. "selective": anything else.
    kind: str


def how_drawn(batch: Batch) -> HowDrawn:
    if batch.method == Batch.RANKING or batch.parameters.get("by_model"):
        kind = "enriched"
    else:
        kind = "random" if batch.method == Batch.POOL or batch.parameters.get("representative") else "selective"
    return HowDrawn(TITLES.get(batch.method, batch.method.capitalize()), kind)


def in_fixed_order(posts: QuerySet[Post], *columns: str) -> list[Any]:
    """By lottery number, which depends neither on the database nor on the order in which posts arrived."""
    return list(posts.order_by("lottery", "pk").values_list("pk", *columns, flat=not columns))


def at_random(posts: QuerySet[Post], design: Design) -> Sample:
    ids = in_fixed_order(posts)
    chosen = sampling.simple_random(ids, design.size, design.seed)
    return Sample([(pk, len(chosen) / len(ids)) for pk in chosen], len(ids))


def every_post(posts: QuerySet[Post], design: Design) -> Sample:
    if posts[: MAX_BATCH + 1].count() > MAX_BATCH:
        raise UserError(f"A batch holds {MAX_BATCH:,} posts at most. Narrow the filter, or draw a sample.")
    return at_random(posts, Design(size=MAX_BATCH, seed=design.seed))


def by_thread(posts: QuerySet[Post], design: Design) -> Sample:
    threads = sorted(posts.exclude(thread="").values_list("domain", "thread").distinct())
    if not threads:
        raise UserError("None of these posts belongs to a thread. Draw them at random instead.")
    chosen = sampling.simple_random(threads, design.threads, design.seed)
    members: dict[tuple[str, str], list[int]] = {}
    for domain, names in sampling.grouped([(thread, domain) for domain, thread in chosen]).items():
        for some in chunked(names):
            rows = posts.filter(domain=domain, thread__in=some).order_by("position", "pk").values_list("pk", "thread")
            members |= sampling.grouped([(pk, (domain, thread)) for pk, thread in rows])
    ids = [pk for thread in chosen for pk in sampling.thread_ends(members[thread], design.first, design.last)]
    return Sample([(pk, None) for pk in ids], posts.count(), [["Threads", len(threads), len(chosen)]])


def by_strata(posts: QuerySet[Post], design: Design) -> Sample:
    columns = ["domain"] if design.strata == "domain" else ["domain", "subforum"]
    strata = dict(sorted(sampling.grouped([(row[0], row[1:]) for row in in_fixed_order(posts, *columns)]).items()))
    sizes = {key: len(ids) for key, ids in strata.items()}
    counts = sampling.allocate(sizes, design.size, equal=design.allocation == "equal")
    table = [[" › ".join(filter(None, key)) or UNNAMED, sizes[key], counts[key]] for key in strata]
    return Sample(list(sampling.stratified(strata, counts, design.seed)), sum(sizes.values()), table)


def by_score(posts: QuerySet[Post], design: Design) -> Sample:
    scored = Q(predictions__run_id=design.scored_by, predictions__label__isnull=False)
    flag = Q(predictions__label=1) if design.flag_score is None else Q(predictions__score__gte=design.flag_score)
    flagged = in_fixed_order(posts.filter(scored & flag))
    if not flagged:
        raise UserError("The run flags none of these training posts. Lower the score, or have it score more posts.")
    taken = set(flagged)
    strata = {True: flagged, False: [pk for pk in in_fixed_order(posts.filter(scored)) if pk not in taken]}
    counts = sampling.enriched_counts(len(flagged), len(strata[False]), design.size, design.flagged_share)
    table = [[name, len(strata[key]), counts[key]] for key, name in ((True, "Flagged"), (False, "Not flagged"))]
    return Sample(list(sampling.stratified(strata, counts, design.seed)), sum(map(len, strata.values())), table)


METHODS: dict[str, Callable[[QuerySet[Post], Design], Sample]] = {
    "random": at_random,
    "thread": by_thread,
    "stratified": by_strata,
    "enriched": by_score,
    "chosen": every_post,
}
