"""Makes slots, a few posts at a time: from open batches first, then from the pool. Callers hold the project's lock."""

import random
from collections import Counter
from typing import Any

from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from annotation import sql
from annotation.core.assignment import Plan
from annotation.labels import refresh_labels
from annotation.models import Annotation, Annotator, Batch, Draw, Member, Project, Role, Skip, Slot

POSTS_A_FILL = 50
REGULAR = Annotation.Purpose.REGULAR
FREE, REPEAT, DONE = Slot.State.FREE, Slot.State.REPEAT, Slot.State.DONE
SLOT_COLUMNS = ["project_id", "post_id", "batch_id", "purpose", "rank", "state", "reserved_for_id", "tie_break"]

# A post that a model or a batch has queued is drawn all the same, so that the pool's draws stay a random sample.
NEXT_BY_LOTTERY = """
    SELECT id, lottery FROM annotation_post p WHERE project_id = %(project)s AND lottery >= %(lottery)s
    AND EXISTS (SELECT 1 FROM annotation_gold WHERE post_id = p.id) = %(with_gold)s
    AND NOT EXISTS (SELECT 1 FROM annotation_draw WHERE post_id = p.id AND batch_id = %(batch)s)
    AND (EXISTS (SELECT 1 FROM annotation_slot WHERE post_id = p.id AND purpose = 'regular')
         OR (SELECT COUNT(*) FROM annotation_annotation WHERE post_id = p.id AND purpose = 'regular') < %(overlap)s)
    ORDER BY lottery LIMIT %(limit)s
"""


def fill(project: Project, annotator: Annotator) -> bool:
    """Queues more posts of the kind that this person may judge. False when there are none."""
    draws = next_from_batches(project, annotator) or (next_from_pool(project) if project.serve_pool else [])
    make_slots(project, draws)
    return bool(draws)


def waiting(batch: Batch | None, limit: int) -> list[Draw]:
    return list(batch.draws.filter(queued=False).order_by("position")[:limit]) if batch else []


def open_batches(project: Project) -> QuerySet[Batch]:
    return project.batches.filter(purpose=REGULAR, paused=False).exclude(method__in=Batch.QUEUES_OWN)


def next_from_batches(project: Project, annotator: Annotator) -> list[Draw]:
    unfinished = Exists(Draw.objects.filter(batch=OuterRef("pk"), queued=False))
    batches = open_batches(project).filter(unfinished, Q(team=None) | Q(team=annotator))
    return waiting(batches.order_by("-priority", "pk").first(), POSTS_A_FILL)


def current_ranking(project: Project) -> Batch | None:
    return project.batches.filter(method=Batch.RANKING).order_by("-created", "-pk").first()


def next_from_pool(project: Project) -> list[Draw]:
    """The model's choices in their order, with the random share scattered among them."""
    chosen = waiting(current_ranking(project), round(POSTS_A_FILL * (1 - project.random_share)))
    pool = project.batches.get_or_create(method=Batch.POOL, defaults={"name": "Random order", "seed": project.seed})[0]
    wanted = POSTS_A_FILL - len(chosen)
    if missing := wanted - len(waiting(pool, wanted)):
        draw_by_lottery(project, pool, missing)
    drawn = waiting(pool, wanted)
    sources = [iter(chosen)] * len(chosen) + [iter(drawn)] * len(drawn)
    random.Random(drawn[0].position if drawn else 0).shuffle(sources)
    return [next(source) for source in sources]


def draw_by_lottery(project: Project, pool: Batch, limit: int) -> None:
    """Posts that came with gold labels are settled already, so they get a second pass, after all others."""
    cursor = Project.objects.values_list("pool_cursor", flat=True).get(pk=project.pk)
    found: list[tuple[int, float]] = []
    while cursor < 2 and not found:
        lap = int(cursor)
        query = {"project": project.pk, "batch": pool.pk, "overlap": project.overlap, "limit": limit}
        found = sql.rows(NEXT_BY_LOTTERY, query | {"lottery": cursor - lap, "with_gold": lap == 1})
        cursor = lap + (found[-1][1] if len(found) == limit else 1)
    add_draws(pool, [pk for pk, _ in found])
    Project.objects.filter(pk=project.pk).update(pool_cursor=cursor)


def add_draws(batch: Batch, post_ids: list[int]) -> None:
    start = batch.parameters.get("drawn", 0)
    rows = [(batch.pk, pk, start + index, False) for index, pk in enumerate(post_ids)]
    sql.insert_rows(Draw, ["batch_id", "post_id", "position", "queued"], rows, "ON CONFLICT DO NOTHING")
    batch.parameters["drawn"] = start + len(post_ids)
    batch.save(update_fields=["parameters"])


def able_to_work(project: Project) -> QuerySet[Annotator]:
    member = Member.objects.filter(project=project, user=OuterRef("user")).exclude(role=Role.MODERATOR)
    present = project.annotators.filter(Exists(member) | Q(user__is_superuser=True), user__is_active=True)
    return present.exclude(stage=Annotator.Stage.FAILED).filter(Q(quota=None) | Q(quota__gt=F("answered")))


def plan_of(project: Project, batch: Batch) -> Plan:
    return Plan(
        overlap=batch.overlap or project.overlap,
        overlap_share=project.overlap_share if batch.overlap_share is None else batch.overlap_share,
        team=tuple(able_to_work(project).filter(batches=batch).order_by("pk").values_list("pk", flat=True)),
        self_share=batch.self_share,
        seed=batch.seed,
    )


def next_rank(project: Project) -> int:
    return int(project.slots.aggregate(last=Max("rank"))["last"] or 0) + 1


def make_slots(project: Project, draws: list[Draw]) -> None:
    """A post's slots share a rank, so that its second judgement soon follows the first."""
    post_ids = [draw.post_id for draw in draws]
    answers = Annotation.objects.filter(post__in=post_ids)
    slots = Slot.objects.filter(post__in=post_ids, purpose=REGULAR)
    voted = list(answers.filter(purpose=REGULAR).values_list("post", flat=True))
    have = Counter([*voted, *slots.exclude(state=Slot.State.DONE).values_list("post", flat=True)])
    met = {
        *answers.values_list("post", "annotator"),
        *Skip.objects.filter(post__in=post_ids).values_list("post", "annotator"),
    }
    slotted = set(slots.values_list("post", flat=True))
    planned = set(
        Draw.objects.filter(post__in=post_ids, batch__in=open_batches(project), queued=False).values_list(
            "post", flat=True
        )
    )
    plans = {batch: plan_of(project, batch) for batch in {draw.batch for draw in draws}}
    rows: list[tuple[Any, ...]] = []
    for rank, draw in enumerate(draws, next_rank(project)):
        post = draw.post_id
        # The pool never overrides the plan that a post has, or will get from its batch.
        if draw.batch.method in Batch.QUEUES_OWN and (post in slotted or post in planned):
            continue
        judges = [
            None if have[post] or (post, judge) in met else judge for judge in plans[draw.batch].judges(draw.position)
        ]
        wanted = [(REPEAT if j and j in judges[:n] else FREE, j) for n, j in enumerate(judges)][have[post] :]
        if not wanted and post not in slotted:
            # Imported votes meet the plan. A filled slot says so, even where the project's overlap is higher.
            wanted = [(DONE, None)]
        slotted.add(post)
        rows += [(project.pk, post, draw.batch_id, REGULAR.value, rank, state.value, j, False) for state, j in wanted]
    sql.insert_rows(Slot, SLOT_COLUMNS, rows)
    Draw.objects.filter(pk__in=[draw.pk for draw in draws]).update(queued=True)
    refresh_labels(project, set(voted))
