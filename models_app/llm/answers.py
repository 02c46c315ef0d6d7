"""Stores replies as they come, and finds those that were paid for before."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.models import Post, Project
from annotation.posts import ids_among, storable
from annotation.predictions import Predicted
from models_app.llm.core.messages import Prices, Question, Reply
from models_app.llm.core.task import FAILED, LABELLED, UNASKED, Task
from models_app.llm.models import Labelling, LlmAnswer, SentBatch
from models_app.models import Prediction, Run
from models_app.predictions import publish, save_predictions

REWRITTEN = [field.name for field in LlmAnswer._meta.fields if field.name not in ("id", "labelling", "post")]


def cached_replies(project: Project, keys: Sequence[str]) -> dict[str, Reply]:
    # Filtering on the project here, not in SQL, keeps the planner on the index of keys.
    rows = LlmAnswer.objects.filter(key__in=keys).values_list("key", "reply", "labelling__project_id")
    return {key: Reply(**reply) for key, reply, owner in rows if owner == project.pk and not reply["error"]}


def batches_of_others(labelling: Labelling) -> QuerySet[SentBatch]:
    """What the project's other runs have sent to the same model: paid for, but not in the cache yet."""
    alike = labelling.project.labellings.filter(base_url=labelling.base_url, model=labelling.model)
    return SentBatch.objects.filter(labelling__in=alike.exclude(pk=labelling.pk))


class Ledger:
    """Knows which posts wait for which question: copies of a text share one call."""

    def __init__(self, labelling: Labelling, task: Task, reporter: Reporter, *, done: int, total: int) -> None:
        self.labelling, self.task, self.reporter = labelling, task, reporter
        self.done, self.total = done, total
        self.waiting: dict[str, list[int]] = {}

    def questions(self, post_ids: Sequence[int]) -> Iterator[tuple[str, Question]]:
        """What must be asked about these posts. What the cache holds is stored on the way."""
        labelling = self.labelling
        for ids in chunked(post_ids, 500):
            texts, new = dict(Post.objects.filter(pk__in=ids).values_list("pk", "text")), {}
            for pk in filter(texts.__contains__, ids):
                question = self.task.question(texts[pk])
                key = question.key(labelling.base_url, labelling.model)
                if key not in self.waiting:
                    new[key] = question
                self.waiting.setdefault(key, []).append(pk)
            cached = cached_replies(labelling.project, list(new))
            self.record(cached.items(), prices=None)
            yield from ((key, question) for key, question in new.items() if key not in cached)

    def record(self, replies: Iterable[tuple[str, Reply]], prices: Prices | None) -> None:
        """With no prices, the replies come from the cache."""
        rows = [
            self._row(pk, key, reply, None if copy else prices)
            for key, reply in replies
            for copy, pk in enumerate(self.waiting.pop(key, []))
        ]
        for chunk in chunked(rows, 500):
            kept = ids_among(Post.objects.all(), [row.post_id for row in chunk])
            LlmAnswer.objects.bulk_create(
                [row for row in chunk if row.post_id in kept],  # a post can be erased while its call is out
                update_conflicts=True,
                unique_fields=["labelling", "post"],
                update_fields=REWRITTEN,
            )
        self.done += len(rows)
        self.reporter.progress(min(self.done, self.total), self.total, f"Asking {self.labelling.model}")

    def _row(self, post_id: int, key: str, reply: Reply, prices: Prices | None) -> LlmAnswer:
        reading = self.task.read(reply)
        tokens = (reply.input_tokens, reply.output_tokens) if prices else (0, 0)
        return LlmAnswer(
            labelling=self.labelling,
            post_id=post_id,
            key=key,
            reply=asdict(reply),
            outcome=reading.outcome,
            label=reading.label,
            values=reading.answers,
            rationale=storable(reading.rationale),
            probabilities=reading.probabilities,
            problem=reading.problem,
            cached=prices is None,
            input_tokens=tokens[0],
            output_tokens=tokens[1],
            cost=prices.cost(*tokens) if prices else 0,
        )


def usage(labelling: Labelling) -> dict[str, float]:
    sums = {name: Sum(name, default=0) for name in ("input_tokens", "output_tokens", "cost")}
    return labelling.answers.aggregate(from_cache=Count("pk", filter=Q(cached=True)), **sums)


def coarse(outcome: str) -> str:
    """To the rest of the product, a reply that neither labels nor rules the field out is a refusal."""
    if outcome == UNASKED:
        return Prediction.Outcome.NOT_ASKED.value
    return outcome if outcome in (LABELLED, FAILED) else Prediction.Outcome.REFUSED.value


def in_chunks(labelling: Labelling, *columns: str) -> Iterator[list[tuple[Any, ...]]]:
    """Rows of the post's id and these columns. No cursor stays open between chunks, so the caller may write."""
    rows, last = labelling.answers.order_by("post_id").values_list("post_id", *columns), 0
    while chunk := list(rows.filter(post_id__gt=last)[:2000]):
        yield chunk
        last = chunk[-1][0]


def publish_answers(labelling: Labelling, run: Run) -> None:
    for chunk in in_chunks(labelling, "label", "probabilities", "outcome"):
        save_predictions(run, [_predicted(run.classes, *row) for row in chunk])
    publish(run)


def _predicted(
    codes: list[int], post_id: int, label: int | None, shares: list[float] | None, outcome: str
) -> Predicted:
    score = shares[1 if len(codes) == 2 else codes.index(label)] if shares and label is not None else None
    return Predicted(post_id, label, score, shares if len(codes) > 2 else None, coarse(outcome))
