"""What each kind of export holds: its columns, and its cells for a few thousand posts at a time."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import orjson
from django.db import connection
from django.db.models import QuerySet

from annotation import predictions, sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.scheme import Field
from annotation.exporting.shares import VoteShares
from annotation.exporting.writers import Batch, Columns
from annotation.importing import layout
from annotation.importing.raters import rater_pseudonym
from annotation.importing.reading.table import cell_text
from annotation.models import Annotation, Post, Project

POSTS_A_BATCH = 1500
# In the order of layout.POST_COLUMNS.
POST_CELLS = (
    "p.external_id, p.text, p.domain, p.subforum, p.thread, p.position, p.time, p.author, p.url, p.quoted, p.split"
)
TIME = list(layout.POST_COLUMNS).index("time")


def _times(times: Sequence[datetime | None]) -> list[str | None]:
    """The database gives UTC, with or without saying so."""
    return [time.isoformat().removesuffix("+00:00") + "Z" if time else None for time in times]


def _compact(answers: str | None) -> str | None:
    """Stored JSON in one spelling, whoever wrote it."""
    return answers and orjson.dumps(orjson.loads(answers), option=orjson.OPT_SORT_KEYS).decode()


def _transposed(rows: Sequence[Sequence[Any]]) -> list[Any]:
    return list(zip(*rows, strict=True))


def _field_columns(fields: Sequence[Field]) -> Columns:
    return {layout.field_column(f.name): str if f.type in ("text", "multiple") else int for f in fields}


def _field_cells(fields: Sequence[Field], values: dict[str, Any] | None) -> tuple[Any, ...]:
    cells = map((values or {}).get, (field.name for field in fields))
    return tuple(sql.as_json(cell) if isinstance(cell, list) else cell for cell in cells)


class PostSheet:
    """Every export starts with a post's id and text, and ends with the rest of it, so that it can be imported again."""

    def __init__(self, project: Project, posts: QuerySet[Post], *, real_names: bool = False) -> None:
        self.project, self.scheme, self.posts, self.real_names = project, project.scheme, posts, real_names

    def count(self) -> int:
        return self.posts.count()

    def with_rows(self) -> QuerySet[Post]:
        """The posts that can give a row of this kind."""
        return self.posts

    def own_columns(self) -> Columns:
        return {}

    def read(self, ids: str) -> tuple[list[Any], list[Any]]:
        """For the listed posts: the post's cells and its metadata, and this kind's own cells, column by column."""
        return self.select("", f"annotation_post p WHERE p.id IN ({ids}) ORDER BY p.id")

    def select(self, more: str, source: str) -> tuple[list[Any], list[Any]]:
        cells = _transposed(sql.rows(f"SELECT {POST_CELLS}, p.meta{more and ', '}{more} FROM {source}"))
        width = len(layout.POST_COLUMNS) + 1
        return cells[:width], cells[width:]

    @cached_property
    def post_ids(self) -> Sequence[int]:
        """Fixed once, so that a costly filter runs once and posts that arrive meanwhile stay out."""
        return array("q", self.with_rows().order_by("pk").values_list("pk", flat=True).iterator(10_000))

    def id_lists(self) -> Iterator[str]:
        return (", ".join(map(str, ids)) for ids in chunked(self.post_ids, POSTS_A_BATCH))

    @cached_property
    def meta_names(self) -> list[str]:
        each = "jsonb_each" if connection.vendor == "postgresql" else "json_each"
        query = f"SELECT DISTINCT key FROM annotation_post p, {each}(meta) WHERE p.id IN ({{}})"
        return sorted({name for ids in self.id_lists() for (name,) in sql.rows(query.format(ids))})

    def columns(self) -> Columns:
        meta = dict.fromkeys((layout.META_PREFIX + name for name in self.meta_names), str)
        return {"id": str, "text": str} | self.own_columns() | layout.POST_COLUMNS | meta

    def batches(self, reporter: Reporter) -> Iterator[Batch]:
        for done, ids in enumerate(self.id_lists()):
            reporter.progress(done * POSTS_A_BATCH, len(self.post_ids), "Writing")
            post, own = self.read(ids)
            if post:
                metas = list(map(orjson.loads, post.pop())) if self.meta_names else post.pop()
                post[TIME] = _times(post[TIME])
                meta = [[cell_text(m.get(name)) or None for m in metas] for name in self.meta_names]
                yield [*post[:2], *own, *post[2:], *meta]


class AnnotationSheet(PostSheet):
    """A row a vote. Training rounds, qualification tests and gold checks are no votes."""

    def count(self) -> int:
        return self.posts.filter(annotations__purpose=Annotation.Purpose.REGULAR).count()

    def with_rows(self) -> QuerySet[Post]:
        return self.posts.filter(pk__in=self.project.annotations.values("post_id"))

    def own_columns(self) -> Columns:
        return {"annotator": str, "round": int} | _field_columns(self.fields) | layout.ANNOTATION_COLUMNS

    @cached_property
    def fields(self) -> list[Field]:
        return list(self.scheme.by_name.values())

    @cached_property
    def answer_cells(self) -> Callable[[str | None], tuple[Any, ...]]:
        def cells(answers: str | None) -> tuple[Any, ...]:
            return _field_cells(self.fields, self.scheme.values(orjson.loads(answers)) if answers else None)

        return lru_cache(20_000)(cells)

    def name(self, name: str) -> str:
        return name if self.real_names else rater_pseudonym(self.project, name)

    def read(self, ids: str) -> tuple[list[Any], list[Any]]:
        post, own = self.select(
            "who.name, a.round, a.answers, a.blind_answers, a.seconds, a.created",
            "annotation_annotation a JOIN annotation_post p ON p.id = a.post_id"
            " JOIN annotation_annotator who ON who.id = a.annotator_id"
            f" WHERE a.post_id IN ({ids}) AND a.purpose = 'regular' ORDER BY a.post_id, a.annotator_id, a.round",
        )
        if not post:
            return [], []
        people, rounds, answers, blinds, seconds, created = own
        names = {name: self.name(name) for name in set(people)}
        blind = [a == b or _compact(a) == _compact(b) for a, b in zip(answers, blinds, strict=True)]
        return post, [
            *([names[name] for name in people], rounds),
            *_transposed(list(map(self.answer_cells, answers))),
            *([given is None for given in answers], blind),
            [None if same else _compact(earlier) for same, earlier in zip(blind, blinds, strict=True)],
            *(seconds, _times(created)),
        ]


class LabelSheet(PostSheet):
    """A row a post. A field that is tied or unanswered is empty."""

    @cached_property
    def shares(self) -> VoteShares:
        return VoteShares(self.scheme)

    def own_columns(self) -> Columns:
        fields = self.scheme.coded_fields
        sources = dict.fromkeys((layout.vote_column(field.name, "source") for field in fields), str)
        return _field_columns(fields) | layout.LABEL_COLUMNS | self.shares.columns | sources

    @cached_property
    def label_cells(self) -> Callable[[str | None, str | None, str | None], tuple[Any, ...]]:
        fields = self.scheme.coded_fields

        def cells(*stored: str | None) -> tuple[Any, ...]:
            values, sources, tied = (orjson.loads(text or "{}") for text in stored)
            source = (sources.get(field.name, "majority") if field.name in values else None for field in fields)
            return (*_field_cells(fields, values), " ".join(tied) or None, *source)

        return lru_cache(2000)(cells)

    def read(self, ids: str) -> tuple[list[Any], list[Any]]:
        post, own = self.select(
            'p.id, l."values", l.sources, l.tied',
            f"annotation_post p LEFT JOIN annotation_label l ON l.post_id = p.id WHERE p.id IN ({ids}) ORDER BY p.id",
        )
        if not post:
            return [], []
        labels, split = _transposed(list(map(self.label_cells, *own[1:]))), len(self.scheme.coded_fields) + 1
        votes = sql.rows(
            "SELECT post_id, annotator_id, answers FROM annotation_annotation"
            f" WHERE post_id IN ({ids}) AND purpose = 'regular' ORDER BY post_id, annotator_id"
        )
        return post, [*labels[:split], *self.shares.cells(own[0], votes), *labels[split:]]


class PredictionSheet(PostSheet):
    """A row for each post and run."""

    @cached_property
    def runs(self) -> list[predictions.RunInfo]:
        return predictions.store().published_runs(self.project)[::-1]

    def only(self, names: Sequence[str]) -> None:
        if missing := set(names) - {run.name for run in self.runs}:
            listed = ", ".join(run.name for run in self.runs) or "none yet"
            raise UserError(f"The project has no finished run named “{missing.pop()}”. Its runs: {listed}.")
        self.runs = [run for run in self.runs if run.name in names]

    def count(self) -> int:
        return self.posts.filter(predictions__run_id__in=[run.id for run in self.runs]).count()

    def own_columns(self) -> Columns:
        return layout.PREDICTION_COLUMNS

    def read(self, ids: str) -> tuple[list[Any], list[Any]]:
        posts = sql.rows(
            f"SELECT p.id, {POST_CELLS}, p.meta FROM annotation_post p WHERE p.id IN ({ids}) ORDER BY p.id"
        )
        keys = [post[0] for post in posts]
        by_run = [(run, predictions.store().read_predictions(run.id, keys)) for run in self.runs]
        found = [(post, run, made[post[0]]) for post in posts for run, made in by_run if post[0] in made]
        own = [(run.name, run.field, p.label, p.score, sql.as_json(p.probabilities), p.outcome) for _, run, p in found]
        return _transposed([post for post, _, _ in found])[1:], _transposed(own)


SHEETS: dict[str, type[PostSheet]] = {
    "labels": LabelSheet,
    "annotations": AnnotationSheet,
    "posts": PostSheet,
    "predictions": PredictionSheet,
}
