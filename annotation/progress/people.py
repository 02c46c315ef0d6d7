"""Each annotator's count, pace, gold accuracy and lean. Skips are left out on purpose: skipping has no penalty."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from statistics import median
from typing import Any

import numpy as np
from django.db.models import Case, Count, Max, Q, TextField, When
from django.db.models.functions import Cast

from annotation.agreement.loading import load_judgements, name_order
from annotation.core.bootstrap import Figure
from annotation.core.judgements import marked_codes
from annotation.core.raters import leans
from annotation.core.scheme import Field
from annotation.labels import values_reader, votes
from annotation.models import Annotation, Member, Project, Role
from annotation.queue.marking import is_right, marks

NO_GOLD = "No gold accuracy without a gold check or a post with an imported gold label."
NOTHING_SHARED = "No lean without a post that somebody else answered too."


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    judgements: int
    quota: int | None
    not_applicable: int
    # Imported judgements have no times, so these two count only what was answered here.
    recent: int
    last_active: datetime | None
    median_seconds: float | None
    gold: Figure
    # Right, and marked.
    qualification: tuple[int, int] | None
    lean: Figure


def people(project: Project, field: Field, since: datetime) -> list[Person]:
    timed = Q(seconds__isnull=False)
    counts: dict[int, Any] = {
        row["annotator"]: row
        for row in votes(project)
        .values("annotator")
        .annotate(
            judgements=Count("pk"),
            not_applicable=Count("pk", filter=Q(answers__isnull=True)),
            recent=Count("pk", filter=timed & Q(created__gte=since)),
            last_active=Max("created", filter=timed),
        )
    }
    seconds, gold, lean, marked = (
        median_seconds(project),
        gold_accuracy(project),
        lean_of(project, field),
        marks(project),
    )
    everyone = project.annotators.values_list("pk", "name", "quota", "user")
    # Other members may annotate too, and are listed once they do.
    expected = set(Member.objects.filter(project=project, role=Role.ANNOTATOR).values_list("user", flat=True))
    return [
        Person(
            id=pk,
            name=name,
            quota=quota,
            **{key: counts.get(pk, {}).get(key, 0) for key in ("judgements", "not_applicable", "recent")},
            last_active=counts.get(pk, {}).get("last_active"),
            median_seconds=seconds.get(pk),
            gold=gold.get(pk, Figure.undefined(NO_GOLD)),
            qualification=marked.get(pk, {}).get(Annotation.Purpose.QUALIFICATION),
            lean=lean.get(pk, Figure.undefined(NOTHING_SHARED)),
        )
        for pk, name, quota, user in sorted(everyone, key=lambda row: name_order(row[1]))
        if pk in counts or pk in marked or user in expected
    ]


def median_seconds(project: Project) -> dict[int, float]:
    spent: dict[int, list[Any]] = defaultdict(list)
    for annotator, seconds in (
        votes(project).filter(seconds__isnull=False).values_list("annotator", "seconds").iterator()
    ):
        spent[annotator].append(seconds)
    return {annotator: median(times) for annotator, times in spent.items()}


def lean_of(project: Project, field: Field) -> dict[int, Figure]:
    """Against the others on the same posts, so that somebody who drew more hateful posts does not look harsher."""
    judgements = load_judgements(votes(project), project.scheme)
    marked = judgements.between_people(judgements.column(field)).choosing(marked_codes(field))
    ids = judgements.annotator_ids.tolist()
    found = zip(ids, leans(marked, judgements.bootstrap, range(len(ids))), strict=True)
    return {pk: lean for pk, lean in found if lean.n}


def gold_accuracy(project: Project) -> dict[int, Figure]:
    """On hidden gold checks, and on first judgements of posts that came with a gold label."""
    scheme, read = project.scheme, values_reader(project.scheme)
    is_check = Q(purpose=Annotation.Purpose.CHECK)
    with_gold = Q(purpose=Annotation.Purpose.REGULAR, round=1, post__gold__isnull=False)
    marked = project.annotations.filter(is_check | with_gold)
    judgements = load_judgements(marked, scheme)
    truth = Case(When(is_check, then="post__label__values"), default="post__gold__answers")
    truths = {
        (post, person): text for post, person, text in marked.values_list("post", "annotator", Cast(truth, TextField()))
    }

    @cache
    def mark(form: int, text: str | None) -> float:
        """NaN where the answers and the label have nothing in common to mark."""
        answers, settled = judgements.forms[form], read(text) or {}
        return is_right(scheme, answers, settled) if answers.keys() & settled.keys() else np.nan

    keys = zip(
        judgements.post_ids[judgements.post].tolist(), judgements.annotator_ids[judgements.rater].tolist(), strict=True
    )
    right = np.array(
        [mark(form, truths.get(key)) for form, key in zip(judgements.form.tolist(), keys, strict=True)], dtype=float
    )
    found = {}
    for rater, pk in enumerate(judgements.annotator_ids.tolist()):
        rows = (judgements.rater == rater) & ~np.isnan(right)
        found[pk] = judgements.bootstrap.mean(right[rows], NO_GOLD, judgements.post[rows])
    return found
