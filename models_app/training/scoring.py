"""Applies a run's model to texts, to given posts, and to the whole pool in shards that several workers can take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Count, Exists, F, Max, Min, OuterRef, QuerySet

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.models import Post
from annotation.predictions import Predicted
from models_app.ml.estimator import Estimator
from models_app.ml.metrics import decide
from models_app.models import Prediction, Run, SeenLabel
from models_app.predictions import save_predictions
from models_app.sharding.services import Doer, Work, lead
from models_app.training.artifacts import context, load_model
from models_app.training.labelled import with_label
from models_app.training.models import Training
from models_app.training.plan import Plan

GATED_OUT = Prediction.Outcome.NOT_ASKED.value
QUEUE = "training"
CHUNK = 1000
SHARD_POSTS = 10_000


def as_predictions(run: Run, post_ids: Sequence[int], table: np.ndarray, threshold: float | None) -> list[Predicted]:
    """From an estimator's probabilities. A cascade keeps each option's share, given that the field is asked."""
    table = table.astype(float)
    chosen, asked = decide(table, threshold), np.ones(len(table), dtype=bool)
    if Plan.of(run).gated:
        asked, options = chosen > 0, table[:, 1:] + 1e-12
        table = options / options.sum(axis=1, keepdims=True)
        chosen = table.argmax(axis=1)
    binary = len(run.classes) == 2
    scores = table[:, 1] if binary else table.max(axis=1)
    rows = [None] * len(table) if binary else table.round(5).tolist()
    return [
        Predicted(pk, run.classes[index], score, row) if is_asked else Predicted(pk, None, score, row, GATED_OUT)
        for pk, index, score, row, is_asked in zip(post_ids, chosen, scores.tolist(), rows, asked, strict=True)
    ]


class Scorer:
    """A run's loaded model. Making one may import torch, so never in a web process."""

    def __init__(self, run: Run, model: Estimator | None = None, *, cache: bool = True) -> None:
        """`cache=False` keeps the embeddings of passing texts off the disk."""
        self.run, self.model = run, model or load_model(run)
        # The estimator's own progress, chunk by chunk, would drown out that of the whole pool.
        self.model.context = context(run) if cache else replace(context(run), cache=None)

    def predict(self, texts: Sequence[str], domains: Sequence[str] | None = None) -> list[Predicted]:
        """Stores nothing. Each `post_id` is the text's index."""
        table = self.model.predict_proba(texts, domains)
        return as_predictions(self.run, range(len(texts)), table, self.run.threshold)

    def score_posts(self, post_ids: Iterable[int]) -> None:
        """Stores a prediction for each of these posts that has none."""
        for ids in chunked(post_ids, CHUNK):
            self.score_chunk(unscored(self.run, Post.objects.filter(pk__in=ids, project_id=self.run.project_id)))

    def score_chunk(self, posts: QuerySet[Post]) -> list[int]:
        """Scores the first of `posts`, and returns their ids."""
        rows = list(posts.values_list("pk", "text", "domain")[:CHUNK])
        if not rows:
            return []
        ids, texts, domains = map(list, zip(*rows, strict=True))
        predictions = as_predictions(self.run, ids, self.model.predict_proba(texts, domains), self.run.threshold)
        truncated = self.model.count_truncated(texts)
        with transaction.atomic():
            sql.lock(self.run)
            # Meanwhile another worker may have scored some of them, or someone may have erased some.
            fresh = set(unscored(self.run, Post.objects.filter(pk__in=ids)).values_list("pk", flat=True))
            if truncated and len(fresh) < len(ids):
                truncated = self.model.count_truncated([text for pk, text, _ in rows if pk in fresh])
            save_predictions(self.run, [row for row in predictions if row.post_id in fresh])
            Training.objects.filter(run=self.run).update(
                scored=F("scored") + len(fresh), truncated=F("truncated") + truncated
            )
        return ids

    def score_shard(self, id_range: list[int]) -> Iterator[None]:
        first, last = id_range
        posts = unscored(self.run, self.run.project.posts.filter(pk__lte=last))
        while ids := self.score_chunk(posts.filter(pk__gte=first).order_by("pk")):
            first = ids[-1] + 1
            yield


def unscored(run: Run, posts: QuerySet[Post]) -> QuerySet[Post]:
    return posts.filter(~has_row(Prediction.objects.all(), run))


def has_row(rows: QuerySet[Any], run: Run) -> Exists:
    # PostgreSQL expects a new run to have no rows, and without "+ 0" would read them all again for every post.
    return Exists(rows.alias(owner=F("run_id") + 0).filter(owner=run.pk, post=OuterRef("pk")))


def score_labelled(scorer: Scorer, reporter: Reporter) -> None:
    """Only the posts that the run can be judged on: those with a label or a tie that it did not train on."""
    run = scorer.run
    untrained = run.project.posts.filter(~has_row(SeenLabel.objects.filter(role="train"), run))
    post_ids = list(with_label(run.project, untrained).values_list("pk", flat=True))
    for done in range(0, len(post_ids), CHUNK):
        reporter.progress(done, len(post_ids), "Scoring labelled posts")
        scorer.score_posts(post_ids[done : done + CHUNK])
    sql.refresh_statistics(Prediction, SeenLabel)


def score_pool(scorer: Scorer, reporter: Reporter) -> int:
    """Holds one chunk at a time, and skips what has a prediction, so that starting again resumes. Returns how many."""
    run, posts = scorer.run, unscored(scorer.run, scorer.run.project.posts.all())
    span = posts.aggregate(first=Min("pk"), last=Max("pk"), posts=Count("pk"))
    training = Training.objects.filter(run=run)
    before = training.get().scored

    def report(_shards: int) -> None:
        reporter.progress(min(training.get().scored - before, span["posts"]), span["posts"], "Scoring posts")

    if span["posts"]:
        work = Work(run.project_id, f"Help {run.name} score", f"{__name__}.shard_scorer", [run.pk])
        lead(work, id_ranges(**span), scorer.score_shard, report)
        sql.refresh_statistics(Prediction, SeenLabel)
    training.update(covers_pool=True)
    return int(span["posts"])


def id_ranges(first: int, last: int, posts: int) -> list[list[int]]:
    width = ceil((last - first + 1) / ceil(posts / SHARD_POSTS))
    return [[start, min(start + width - 1, last)] for start in range(first, last + 1, width)]


def shard_scorer(run_id: int) -> Doer:
    return Scorer(Run.objects.get(pk=run_id)).score_shard
