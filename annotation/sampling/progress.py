"""How far batches have come, and who shares posts with whom."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet

from annotation.core.sampling import grouped
from annotation.models import Annotation, Batch, Draw, Project, Slot
from annotation.queue.filling import plan_of
from annotation.sampling.methods import HowDrawn, how_drawn
from annotation.sampling.services import REGULAR


@dataclass(frozen=True)
class Standing:
    batch: Batch
    how: HowDrawn
    posts: int
    # Posts that have all their judgements.
    finished: int


def standings(batches: list[Batch]) -> list[Standing]:
    def by_batch(draws: QuerySet[Draw]) -> Counter[int]:
        return Counter(dict(draws.values_list("batch").annotate(Count("post"))))

    draws = Draw.objects.filter(batch__in=batches)
    # A query a state, as each has its own small index.
    states = [state for state in Slot.State if state != Slot.State.DONE]
    slots = [Slot.objects.filter(state=state, purpose=REGULAR, tie_break=False).values("post") for state in states]
    begun = Counter(
        Draw.objects.filter(post__in=slots[0].union(*slots[1:]), queued=True).values_list("batch", flat=True)
    )
    posts, waiting = by_batch(draws), by_batch(draws.filter(queued=False))
    found = []
    for batch in batches:
        unfinished = begun[batch.pk] + (waiting[batch.pk] and waiting[batch.pk] - judged_before(batch))
        found.append(Standing(batch, how_drawn(batch), posts[batch.pk], posts[batch.pk] - unfinished))
    return found


def judged_before(batch: Batch) -> int:
    """The posts that the queue has not come to, and will pass over because they have their judgements."""
    votes = Annotation.objects.filter(post=OuterRef("post"), purpose=REGULAR)
    last_wanted = (batch.overlap or batch.project.overlap) - 1
    return batch.draws.filter(Exists(votes[last_wanted:]), queued=False).count()


def judgements(batch: Batch) -> QuerySet[Annotation]:
    return Annotation.objects.filter(post__in=batch.draws.values("post"), purpose=batch.purpose)


def pairs_of(judges: list[int]) -> set[tuple[int, int]]:
    """A person who judged the post twice pairs with themselves."""
    return set(combinations(sorted(judges), 2))


def overlaps(project: Project, *, batch_id: int) -> dict[str, Any]:
    """Judgements and shared posts: so far, and by the plan for the whole batch."""
    batch = project.batches.get(pk=batch_id)
    so_far = grouped(list(judgements(batch).values_list("annotator_id", "post_id"))).values()
    plan = plan_of(project, batch)
    positions = batch.draws.values_list("position", flat=True) if plan.team else []
    planned = [[judge for judge in plan.judges(position) if judge] for position in positions]
    done_by, planned_for = (Counter(judge for judges in posts for judge in judges) for posts in (so_far, planned))
    shared, to_share = (Counter(pair for judges in posts for pair in pairs_of(judges)) for posts in (so_far, planned))
    people = project.annotators.filter(pk__in=done_by.keys() | planned_for.keys()).order_by("name")
    return {
        "people": [[person.pk, person.name, done_by[person.pk], planned_for[person.pk]] for person in people],
        "pairs": [[*pair, shared[pair], to_share[pair]] for pair in sorted(shared.keys() | to_share.keys())],
        "judged": len(so_far),
    }


def shared_posts(batch: Batch, first: int, second: int) -> list[int]:
    rows = judgements(batch).filter(annotator__in=[first, second]).values_list("annotator_id", "post_id")
    return sorted(post for post, judges in grouped(list(rows)).items() if (first, second) in pairs_of(judges))
