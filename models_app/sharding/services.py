"""Shares one job's work out among a queue's workers, which need have only the database in common.

The leading job never waits. When no shard is free, it does those again that a helper has taken and not finished, so a
helper that dies loses nothing. Doing a shard must therefore be safe twice, even at once, and skip what is stored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.module_loading import import_string

from annotation.core.progress import Reporter
from annotation.jobs.services import live_workers, start_job
from annotation.models import Project
from models_app.sharding.models import Shard

State = Shard.State
# Does a shard's part, and yields wherever it may be stopped.
Doer = Callable[[Any], Iterator[object]]


@dataclass(frozen=True)
class Work:
    project_id: int
    title: str
    # The dotted path of the function that gives a helper its `Doer`, and that function's arguments.
    doer: str
    arguments: Sequence[Any]
    queue: str = "training"

    @property
    def name(self) -> str:
        return " ".join([self.doer, *map(str, self.arguments)])

    @property
    def shards(self) -> QuerySet[Shard]:
        return Shard.objects.filter(project=self.project_id, work=self.name)


def lead(work: Work, parts: Sequence[Any], do: Doer, report: Callable[[int], None]) -> None:
    """Returns when every part is done. `report` is given the number of finished ones."""
    work.shards.delete()
    shards = Shard.objects.bulk_create(Shard(project_id=work.project_id, work=work.name, part=part) for part in parts)
    # Kept here as well, since a second start of the same work replaces the rows.
    left = {shard.pk: shard for shard in shards}
    own = work.shards.filter(pk__range=(min(left, default=0), max(left, default=0)))
    try:
        call_helpers(work, len(shards))
        while left:
            report(len(shards) - len(left))
            shard = take(own) or next(iter(left.values()))
            for _ in do(shard.part):
                report(len(shards) - len(left))
            for pk in [shard.pk, *own.filter(state=State.DONE).values_list("pk", flat=True)]:
                left.pop(pk, None)
    finally:
        own.delete()


def call_helpers(work: Work, shards: int) -> None:
    project = Project.objects.get(pk=work.project_id)
    for _ in range(min(shards, live_workers().filter(queue=work.queue).count()) - 1):
        start_job(project, f"{__name__}.help_job", asdict(work), title=work.title, queue=work.queue)


def take(shards: QuerySet[Shard]) -> Shard | None:
    free = shards.filter(state=State.FREE)
    while shard := free.order_by("pk").first():
        if free.filter(pk=shard.pk).update(state=State.TAKEN):
            return shard
    return None


def help_job(reporter: Reporter, **params: Any) -> dict[str, Any]:
    """Takes shards until none is free, or the leading job has ended."""
    work, done = Work(**params), 0
    if not work.shards.filter(state=State.FREE).exists():
        return {"summary": "The other workers had already taken every shard."}
    do: Doer = import_string(work.doer)(*work.arguments)
    while shard := take(work.shards):
        reporter.progress(0, 0, f"Shards done: {done}")
        row = work.shards.filter(pk=shard.pk)
        if all(row.exists() for _ in do(shard.part)):
            done += row.update(state=State.DONE)
    return {"summary": f"Shards done: {done}."}
