"""The order of the adjudication queue. Ties are the hard posts, so a test set without them flatters a model."""

from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from annotation import sql
from annotation.core.splits import TEST
from annotation.models import Label, Project

CLAIM = timedelta(minutes=10)
REFERRED = "sent"
COUNT_UP_TO = 500


@dataclass(frozen=True)
class Tier:
    key: str
    title: str
    meaning: str
    # On a disputed label; None for the posts that were sent.
    condition: Q | None


def tiers(project: Project) -> list[Tier]:
    main = project.scheme.main_field
    # SQLite seeks in the index for `IN (1)`, but not for the bare column that `has_tie=True` compiles to.
    tie, no_tie = Q(has_tie__in=[True]), Q(has_tie__in=[False])
    test, on_main = Q(post__split=TEST), Q(tied_text__contains=f'"{main.name}"')
    return [
        Tier(
            "test",
            f"Test posts tied on “{main.label}”",
            "Models’ scores leave them out until they are decided.",
            tie & on_main & test,
        ),
        Tier(
            "test-other",
            "Test posts tied on another field",
            "They have no label for that field.",
            tie & ~on_main & test,
        ),
        Tier(REFERRED, "Posts sent for a second look", "Likely label errors, for example.", None),
        Tier("ties", f"Other posts tied on “{main.label}”", "No model can learn from them yet.", tie & on_main & ~test),
        Tier(
            "ties-other",
            "Other posts tied on another field",
            "They have no label for that field.",
            tie & ~on_main & ~test,
        ),
        Tier(
            "settled-test", "Disputed test posts with a label", "Models are scored against these labels.", no_tie & test
        ),
        Tier("settled", "Other disputed posts with a label", "The label stands without a decision.", no_tie & ~test),
    ]


def disputed(project: Project) -> QuerySet[Label]:
    return project.labels.filter(disputed=True).alias(tied_text=Cast("tied", TextField()))


def post_ids(project: Project, tier: Tier) -> QuerySet:
    rows = project.referrals.all() if tier.condition is None else disputed(project).filter(tier.condition)
    return rows.order_by("post_id").values_list("post_id", flat=True)


def posts_of(project: Project, key: str) -> list[int]:
    return list(post_ids(project, next(tier for tier in tiers(project) if tier.key == key)))


def tier_sizes(project: Project) -> dict[str, int]:
    counts = {tier.key: Count("pk", filter=tier.condition) for tier in tiers(project) if tier.condition}
    return disputed(project).aggregate(**counts) | {REFERRED: project.referrals.count()}


def next_post(project: Project, user: User, tier_key: str = "", after: int = 0) -> tuple[Tier, int] | None:
    """Claims the first free post that comes after this one in the queue."""
    queue = tiers(project)
    start = next((index for index, tier in enumerate(queue) if tier.key == tier_key), 0)
    now = timezone.now()
    claimed = project.adjudication_claims.filter(until__gt=now).exclude(user=user).values("post")
    for tier in queue[start:]:
        free = post_ids(project, tier).filter(post__gt=after if tier is queue[start] else 0).exclude(post__in=claimed)
        # Searched outside the transaction, which would hold up every annotator meanwhile.
        while post_id := free.first():
            with transaction.atomic():
                sql.lock(project)
                if not claimed.filter(post=post_id).exists():
                    project.adjudication_claims.update_or_create(
                        user=user, defaults={"post_id": post_id, "until": now + CLAIM}
                    )
                    return tier, post_id
    return None
