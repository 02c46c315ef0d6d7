"""Builds a project of any size: one block through the product's own services, then copies of it by SQL."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction

from annotation import sql
from annotation.core.chunks import chunked
from annotation.models import Annotation, Post, Project, Revision
from annotation.posts import NewPost, add_posts, recount
from benchmarks.support import corpus
from models_app.models import Prediction
from models_app.training.plan import Plan
from models_app.training.services import train_here
from tests.support import make_member, make_project, vote

BLOCK = 20_000
PEOPLE = 10
MIN_JUDGED = 400
# One post in 16 is judged twice: 500,000 annotations at 4 million posts.
JUDGED_SHARE = 1 / 16
MARKERS = ("moslim", "kanker", "links", "Marok", "dom")


def build(shared: Path, name: str, posts: int) -> Project:
    project = make_project("forum14", name=name, overlap=2)
    block = min(posts, BLOCK)
    add_block(project, shared, block)
    judge_block(project, max(MIN_JUDGED, int(block * JUDGED_SHARE)))
    for seed in range(3):
        train_here(project, Plan(recipe="ngram", seed=seed))
    annotations = project.annotations.count()
    with indexes_built_last():
        for copy in range(1, posts // block):
            copy_block(copy, block, annotations)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [Post, Annotation]):
            cursor.execute(statement)
    recount(project)
    call_command("migrate", verbosity=0)  # fills the search index
    if connection.vendor == "postgresql":
        sql.execute("VACUUM ANALYZE")  # as autovacuum would have by now
    return project


@contextmanager
def indexes_built_last() -> Iterator[None]:
    indexes = [(model, index) for model in (Post, Prediction) for index in model._meta.indexes]
    editor = connection.schema_editor(atomic=False)
    for _, index in indexes:
        sql.execute(f"DROP INDEX {index.name}")
    yield
    for model, index in indexes:
        sql.execute(str(index.create_sql(model, editor)))


def add_block(project: Project, shared: Path, size: int) -> None:
    start = datetime(2020, 1, 1, tzinfo=UTC)
    posts = (
        NewPost(
            str(n),
            text,
            f"forum {n // 20 % 2}",
            str(n // 20),
            n % 20,
            f"board {n // 40 % 6}",
            start + timedelta(hours=n),
            author=str(n % 997),
        )
        for n, text in enumerate(corpus(shared, size))
    )
    for chunk in chunked(posts):
        add_posts(project, chunk, origin="benchmark")


def judge_block(project: Project, count: int) -> None:
    rng, scheme = random.Random(0), project.scheme
    judged = [(post, rng.sample(range(PEOPLE), 2)) for post in project.posts.order_by("lottery")[:count]]
    for person in range(PEOPLE):
        answers = {}
        for post in (post for post, pair in judged if person in pair):
            hatred = any(marker in post.text for marker in MARKERS) != (rng.random() < 0.03)
            answers[post] = scheme.defaults | {"hatred": int(hatred), "aggressiveness": rng.choice([0] * 9 + [1, 2])}
        vote(project, make_member(project, "annotator", f"a{person}").username, answers)
    Revision.objects.bulk_create(
        Revision(annotation=each, answers=each.answers, scheme_version=project.scheme_version)
        for each in project.annotations.all()
    )


@transaction.atomic
def copy_block(copy: int, posts: int, annotations: int) -> None:
    """The database is empty but for the block, so its ids run from 1."""
    turn, post_id = copy * 0.6180339887 % 1, f"post_id + {copy * posts}"
    post = {
        "id": f"id + {copy * posts}",
        "lottery": f"CASE WHEN lottery + {turn} < 1 THEN lottery + {turn} ELSE lottery + {turn} - 1 END",
        "duplicate_group": f"duplicate_group + {copy}",
        **{column: f"'{copy} ' || {column}" for column in ("external_id", "thread", "text")},
    }
    copy_rows("annotation.Post", f"id <= {posts}", post)
    copy_rows("annotation.Annotation", f"id <= {annotations}", {"id": f"id + {copy * annotations}", "post_id": post_id})
    copy_rows(
        "annotation.Revision",
        f"annotation_id <= {annotations}",
        {"annotation_id": f"annotation_id + {copy * annotations}"},
    )
    copy_rows("annotation.Label", f"post_id <= {posts}", {"post_id": post_id})
    copy_rows("models_app.Prediction", f"post_id <= {posts}", {"post_id": post_id})


def copy_rows(label: str, where: str, changed: dict[str, str]) -> None:
    table = apps.get_model(label)._meta
    columns = [field.column for field in table.concrete_fields if field.column != "id" or "id" in changed]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
    sql.execute(f"INSERT INTO {table.db_table} ({names}) SELECT {values} FROM {table.db_table} WHERE {where}")
