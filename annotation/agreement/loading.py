"""Reads a project's judgements into arrays, in one query."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import count

import numpy as np
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Left

from annotation.core.chunks import chunked
from annotation.core.judgements import Judgements
from annotation.core.scheme import Scheme
from annotation.core.splits import cluster_key
from annotation.labels import values_reader, votes
from annotation.models import Annotation, Draw, Project


@dataclass(frozen=True)
class Filters:
    """Which posts to look at. `batch` is an id; None and "" mean all."""

    batch: int | None = None
    domain: str = ""
    split: str = ""


@dataclass(frozen=True)
class Question(Filters):
    """All that a report can be asked."""

    field: str = ""
    level: str = ""


EVERYTHING = Filters()


def filtered_votes(project: Project, filters: Filters) -> QuerySet[Annotation]:
    chosen = votes(project)
    if filters.batch:
        chosen = chosen.filter(post__in=Draw.objects.filter(batch=filters.batch).values("post"))
    if filters.domain:
        chosen = chosen.filter(post__domain=filters.domain)
    if filters.split:
        chosen = chosen.filter(post__split=filters.split)
    return chosen


def load_judgements(annotations: QuerySet[Annotation], scheme: Scheme, column: str = "blind_answers") -> Judgements:
    """Leaves out "not applicable", and by default whatever was not answered blind."""
    rows = annotations.filter(**{f"{column}__isnull": False}).values_list(
        *("post_id", "annotator_id", "round", Cast(column, TextField())),
        *(
            Left(Cast("created", TextField()), len("2000-01-01 00")),
            "post__domain",
            "post__thread",
            "post__duplicate_group",
        ),
    )
    # Each numbers its keys as it meets them.
    forms: dict[str, int] = defaultdict(count().__next__)
    hours: dict[str, int] = defaultdict(count().__next__)
    threads: dict[str, int] = defaultdict(count().__next__)
    blocks = [np.empty((0, 6), dtype=np.int64)]
    for chunk in chunked(rows.iterator(), 10_000):
        block = [
            (post, person, nth, forms[answers], hours[hour], threads[cluster_key(post, *kin)])
            for post, person, nth, answers, hour, *kin in chunk
        ]
        blocks.append(np.array(block, dtype=np.int64))
    post_id, annotator_id, nth, form, hour, thread = np.concatenate(blocks).T.copy()
    post_ids, first_row, post = np.unique(post_id, return_index=True, return_inverse=True)
    annotator_ids, rater = np.unique(annotator_id, return_inverse=True)
    # Named by their first post, threads get the same resamples in whatever order the database returns rows.
    _, first_post, thread_of_post = np.unique(thread[first_row], return_index=True, return_inverse=True)
    read = values_reader(scheme)
    return Judgements(
        post=post,
        rater=rater,
        round=nth,
        form=form,
        hour=np.array(list(hours), dtype="datetime64[h]")[hour],
        forms=[read(answers) or {} for answers in forms],
        post_ids=post_ids,
        annotator_ids=annotator_ids,
        threads=first_post[thread_of_post],
    )


def rater_names(project: Project, judgements: Judgements) -> list[str]:
    names = dict(project.annotators.values_list("pk", "name"))
    return [names[pk] for pk in judgements.annotator_ids.tolist()]


def name_order(name: str) -> str:
    """Sorts “Rater 2” before “Rater 10”."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
