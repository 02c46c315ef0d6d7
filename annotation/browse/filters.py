"""A choice of posts that fits in a URL. Lists, samples and exports all start from one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time
from functools import partial, reduce
from operator import or_
from typing import Any
from urllib.parse import urlencode

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThanOrEqual, In, LessThanOrEqual, Regex
from django.urls import reverse

from annotation.browse.search import matching
from annotation.core.scheme import Field
from annotation.domains import UNNAMED, domains
from annotation.labels import label_code, tied_posts
from annotation.models import Adjudication, Annotation, Batch, Draw, Gold, Label, Post, Project, Skip
from annotation.sql import MAX_INTEGER

# The condition that a post is the post of one of these rows.
Among = Callable[[QuerySet[Any]], Q]
STATES = {
    "new": "Not judged and in no batch",
    "judged": "Judged by someone",
    "labelled": "Has a label",
    "unlabelled": "Has no label",
    "disputed": "Disputed",
    "tie": "Tied",
    "adjudicated": "Adjudicated",
    "gold": "Has a gold label",
    "settled": "Gold or adjudicated",
    "skipped": "Skipped by someone",
}


@dataclass(frozen=True)
class PostFilter:
    """Each attribute is a query parameter (docs/browsing.md). `forms.read_filter` reads and checks them."""

    q: str = ""
    domain: str = ""
    subforum: str = ""
    thread: str = ""
    author: str = ""
    split: str = ""
    batch: int | None = None
    state: str = ""
    # "field:code", or "field:any", "field:none" or "field:tie". Entries for one field are alternatives.
    label: tuple[str, ...] = ()
    annotator: int | None = None
    # "field:code" in one person's judgement: the annotator's, if one is given.
    answer: tuple[str, ...] = ()
    run: int | None = None
    # The run's code for the post, or "refused" or "failed".
    predicted: str = ""
    min_score: float | None = None
    max_score: float | None = None
    since: date | None = None
    until: date | None = None
    min_length: int | None = None
    max_length: int | None = None

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value not in ("", None, ())}

    @property
    def narrow(self) -> bool:
        """An index finds the few posts that can match."""
        return bool(self.q or self.thread or self.author)

    def query(self) -> str:
        return urlencode(self.given(), doseq=True, safe=":")

    def url(self, project: Project) -> str:
        return f"{reverse('posts', args=[project.pk])}?{self.query()}".removesuffix("?")

    def posts(self, project: Project, *, below: int | None = None) -> QuerySet[Post]:
        """Unordered, and each post once. With a run, `predictions__score` orders by its score.

        `below` leaves only the few posts with a lower id, whose labels are quicker to look up one by one.
        """
        among = having if below or self.narrow else partial(listed_in, project)
        posts = project.posts.filter(pk__lt=below) if below else project.posts.all()
        if self.q:
            posts = posts.filter(matching(self.q, below or MAX_INTEGER))
        return posts.filter(*self.of_the_post(project), *self.of_people(project, among), *self.of_the_run())

    def of_the_post(self, project: Project) -> Iterator[Any]:
        for name in ("domain", "subforum", "thread", "split"):
            if value := getattr(self, name):
                yield Q((name, "" if value == UNNAMED else value))
        # These two are written so that SQLite, which has no statistics, takes their indexes.
        if self.thread and not self.domain:
            yield Q(domain__in=domains(project))
        if self.author:
            yield Q(pk__in=Post.objects.filter(author=self.author).exclude(author="").values("pk"))
        if self.since:
            yield Q(time__gte=datetime.combine(self.since, time.min, UTC))
        if self.until:
            yield Q(time__lte=datetime.combine(self.until, time.max, UTC))
        if self.min_length is not None:
            yield GreaterThanOrEqual(Length("text"), self.min_length)
        if self.max_length is not None:
            yield LessThanOrEqual(Length("text"), self.max_length)

    def of_people(self, project: Project, among: Among) -> Iterator[Q]:
        if self.batch is not None:
            yield among(Draw.objects.filter(batch_id=self.batch))
        if self.state:
            yield in_state(project, self.state, among)
        for name, values in by_field(self.label).items():
            yield reduce(or_, (labelled(project, project.scheme.field(name), value, among) for value in values))
        if self.annotator is not None or self.answer:
            # Answers in a training round, a test or a gold check are no votes, and count only within their batch.
            of_batch = Subquery(Batch.objects.filter(pk=self.batch or 0).values("purpose"))
            judgements = Annotation.objects.filter(purpose=of_batch if self.batch else Annotation.Purpose.REGULAR)
            if self.annotator is not None:
                judgements = judgements.filter(annotator_id=self.annotator)
            for name, values in by_field(self.answer).items():
                judgements = judgements.filter(has_code(project.scheme.field(name), "answers", map(int, values)))
            yield among(judgements)

    def of_the_run(self) -> Iterator[Q]:
        if self.run is None:
            return
        wanted = {
            "run_id": self.run,
            "label" if self.predicted.isdecimal() else "outcome": self.predicted or None,
            "score__gte": self.min_score,
            "score__lte": self.max_score,
        }
        yield Q(**{f"predictions__{lookup}": value for lookup, value in wanted.items() if value is not None})


def having(rows: QuerySet[Any]) -> Q:
    """`rows` must not be filtered by project, or SQLite would go through that index once for every post."""
    return Q(Exists(rows.filter(post_id=OuterRef("pk"))))


def listed_in(project: Project, rows: QuerySet[Any]) -> Q:
    return Q(pk__in=(rows.filter(project=project) if hasattr(rows.model, "project") else rows).values("post_id"))


def in_state(project: Project, state: str, among: Among) -> Q:
    labels, decisions = Label.objects.all(), Adjudication.objects.all()
    conditions: dict[str, Callable[[], Q]] = {
        "new": lambda: ~(having(Annotation.objects.all()) | having(labels) | having(Draw.objects.all())),
        "judged": lambda: among(Annotation.objects.filter(purpose=Annotation.Purpose.REGULAR)),
        "labelled": lambda: among(labels.exclude(values={})),
        "unlabelled": lambda: ~having(labels.exclude(values={})),
        "disputed": lambda: among(labels.filter(disputed=True)),
        "tie": lambda: among(labels.filter(disputed=True, has_tie=True)),
        "adjudicated": lambda: among(decisions),
        "gold": lambda: among(Gold.objects.all()),
        "settled": lambda: settled(project),
        "skipped": lambda: among(Skip.objects.all()),
    }
    return conditions[state]()


def settled(project: Project) -> Q:
    return Q(pk__in=Gold.objects.filter(project=project).values("post").union(project.adjudications.values("post")))


def labelled(project: Project, field: Field, value: str, among: Among) -> Q:
    labels = Label.objects.all()
    if value == "tie":
        return Q(pk__in=tied_posts(project, field.name).values("pk"))
    if value in ("any", "none"):
        with_field = labels.filter(values__has_key=field.name)
        return among(with_field) if value == "any" else ~having(with_field)
    return among(labels.filter(has_code(field, "values", [int(value)])))


def by_field(entries: Iterable[str]) -> dict[str, list[str]]:
    values = defaultdict(list)
    for entry in entries:
        name, _, value = entry.partition(":")
        values[name].append(value)
    return values


def has_code(field: Field, column: str, codes: Iterable[int]) -> Q:
    """The JSON column holds one of these codes for the field, or a code that was merged into one."""
    wanted = set(codes)
    wanted |= {code for code, target in field.merges.items() if target in wanted}
    if field.type == "multiple":
        return Q(Regex(KeyTextTransform(field.name, column), f"[^0-9]({'|'.join(map(str, wanted))})[^0-9]"))
    return Q(In(label_code(field.name, column), sorted(wanted)))
