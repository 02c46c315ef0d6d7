"""A choice of posts that fits in a URL. Lists, samples and exports all start from one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time
from functools import reduce
from operator import or_
from typing import Any
from urllib.parse import urlencode

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThanOrEqual, In, LessThanOrEqual, Regex
from django.urls import reverse

from annotation.browse.search import matching
from annotation.core.scheme import Field
from annotation.labels import label_code, tied_posts
from annotation.models import Adjudication, Annotation, Draw, Gold, Label, Post, Project, Skip

# Stands for an empty domain or subforum, since an empty parameter is no filter.
UNNAMED = "(none)"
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

    def query(self) -> str:
        return urlencode(self.given(), doseq=True, safe=":")

    def url(self, project: Project) -> str:
        return f"{reverse('posts', args=[project.pk])}?{self.query()}".removesuffix("?")

    def posts(self, project: Project) -> QuerySet[Post]:
        """Unordered, and each post once. With a run, `predictions__score` orders by its score."""
        return project.posts.filter(*self.of_the_post(), *self.of_people(project), *self.of_the_run())

    def of_the_post(self) -> Iterator[Any]:
        if self.q:
            yield matching(self.q)
        for name in ("domain", "subforum", "thread", "author", "split"):
            if value := getattr(self, name):
                yield Q((name, "" if value == UNNAMED else value))
        if self.author:
            # Repeats the condition of the authors' partial index, which SQLite otherwise leaves unused.
            yield ~Q(author="")
        if self.since:
            yield Q(time__gte=datetime.combine(self.since, time.min, UTC))
        if self.until:
            yield Q(time__lte=datetime.combine(self.until, time.max, UTC))
        if self.min_length is not None:
            yield GreaterThanOrEqual(Length("text"), self.min_length)
        if self.max_length is not None:
            yield LessThanOrEqual(Length("text"), self.max_length)

    def of_people(self, project: Project) -> Iterator[Q]:
        if self.batch is not None:
            yield self.among(Draw.objects.filter(batch_id=self.batch))
        if self.state:
            yield self.in_state(project)
        for name, values in by_field(self.label).items():
            yield reduce(or_, (self.labelled(project, project.scheme.field(name), value) for value in values))
        if self.annotator is not None or self.answer:
            judgements = project.annotations.all()
            if self.annotator is not None:
                judgements = Annotation.objects.filter(annotator_id=self.annotator)
            for name, values in by_field(self.answer).items():
                judgements = judgements.filter(has_code(project.scheme.field(name), "answers", map(int, values)))
            yield self.among(judgements)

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

    def in_state(self, project: Project) -> Q:
        labels = Label.objects.filter(project=project)
        labelled = labels.exclude(values={})
        gold, adjudicated = Gold.objects.filter(project=project), Adjudication.objects.filter(project=project)
        return {
            "new": lacking(Annotation.objects.all()) & lacking(Label.objects.all()) & lacking(Draw.objects.all()),
            "judged": self.among(project.annotations.all()),
            "labelled": self.among(labelled),
            "unlabelled": lacking(labelled),
            "disputed": self.among(labels.filter(disputed=True)),
            "tie": self.among(labels.filter(disputed=True, has_tie=True)),
            "adjudicated": self.among(adjudicated),
            "gold": self.among(gold),
            "settled": Q(pk__in=gold.values("post_id").union(adjudicated.values("post_id"))),
            "skipped": self.among(Skip.objects.all()),
        }[self.state]

    def labelled(self, project: Project, field: Field, value: str) -> Q:
        labels = Label.objects.filter(project=project)
        if value == "tie":
            return Q(pk__in=tied_posts(project, field.name).values("pk"))
        if value in ("any", "none"):
            having = labels.filter(values__has_key=field.name)
            return self.among(having) if value == "any" else lacking(having)
        return self.among(labels.filter(has_code(field, "values", [int(value)])))

    def among(self, rows: QuerySet[Any]) -> Q:
        """After a search, a thread or an author few posts are left to check; otherwise the rows are the fewer."""
        return ~lacking(rows) if self.q or self.thread or self.author else Q(pk__in=rows.values("post_id"))


def lacking(rows: QuerySet[Any]) -> Q:
    return ~Q(Exists(rows.filter(post_id=OuterRef("pk"))))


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
