"""Which labelled posts a training may learn from and tune on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, QuerySet

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.splits import TEST, VALIDATION
from annotation.domains import UNNAMED
from annotation.labels import label_code, labelled_posts, tied_posts
from annotation.models import Label, Post, Project
from annotation.posts import has_copy_in, trainable
from models_app.ml.options import Recipe
from models_app.training.plan import Plan
from models_app.training.sources import SOURCES

HUMAN = "human"
# A cascade's code for a post whose other labels rule its field out, as "not hate" rules out a target.
NOT_ASKED = -1
MIN_POSTS = 10
MIN_PER_CLASS = 2
PLENTY = 5000
# The first few labels mostly settle that there are enough, which spares counting them all.
GLANCE = 300
COLUMNS = ("pk", "text", "domain", "thread", "duplicate_group")


class Labelled(NamedTuple):
    # None is an open tie, which is predicted but never learnt from.
    code: int | None
    id: int
    text: str
    domain: str
    thread: str
    copies: int | None
    source: str = HUMAN


def within(posts: QuerySet[Post], domains: Sequence[str]) -> QuerySet[Post]:
    return posts.filter(domain__in=domains) if domains else posts


def with_label(project: Project, posts: QuerySet[Post]) -> QuerySet[Post]:
    """As a subquery, so that the database starts from the few labels and not from millions of posts."""
    return Post.objects.filter(pk__in=labels_of(project, posts).values("post_id"))


def labels_of(project: Project, posts: QuerySet[Post]) -> QuerySet[Label]:
    return project.labels.filter(Exists(posts.filter(pk=OuterRef("post_id"))))


def count_codes(project: Project, field: str, posts: QuerySet[Post]) -> Counter[Any]:
    coded = labelled_posts(project, field) & with_label(project, posts)
    return Counter(dict(coded.values_list(label_code(field)).annotate(Count("pk"))))


def coded_rows(project: Project, field: str, posts: QuerySet[Post], columns: Sequence[str], gated: bool) -> list[Any]:
    """(code, *columns) of each of the posts that has a label for the field."""
    posts = with_label(project, posts)
    rows = list((labelled_posts(project, field) & posts).values_list("code", *columns))
    if gated:
        others = posts.values_list("label__values", *columns)
        rows += [(NOT_ASKED, *rest) for values, *rest in others if field in project.scheme.asked(values)[1]]
    return rows


def human_labels(project: Project, plan: Plan, posts: QuerySet[Post]) -> list[Labelled]:
    rows = (Labelled(*row) for row in coded_rows(project, plan.field, posts, COLUMNS, plan.gated))
    return in_order(rows)


def in_order(rows: Iterable[Labelled]) -> list[Labelled]:
    """A seed repeats a run only if the posts come in the same order."""
    return sorted(rows, key=lambda row: row.id)


def open_ties(project: Project, plan: Plan, posts: QuerySet[Post]) -> list[Labelled]:
    return in_order(Labelled(None, *row) for row in (tied_posts(project, plan.field) & posts).values_list(*COLUMNS))


def with_codes(posts: QuerySet[Post], codes: dict[int, int], source: str) -> list[Labelled]:
    found = (row for ids in chunked(codes) for row in posts.filter(pk__in=ids).values_list(*COLUMNS))
    return in_order(Labelled(codes[row[0]], *row)._replace(source=source) for row in found)


def extra_labels(project: Project, plan: Plan, human: Sequence[Labelled]) -> list[Labelled]:
    """The other sources' labels, for training posts that have none yet."""
    allowed, taken = project.scheme.field(plan.field).codes, {row.id for row in human}
    rows: list[Labelled] = []
    for name in plan.sources:
        offered = SOURCES[name].labels(project, plan.field)
        codes = {pk: code for pk, code in offered.items() if pk not in taken and code in allowed}
        rows += with_codes(within(trainable(project), plan.domains), codes, name)
        taken |= set(codes)
    return rows


def training_labels(project: Project, plan: Plan) -> list[Labelled]:
    """With folds, these come from every split."""
    if not plan.method.uses_labels:
        return []
    human = human_labels(project, plan, learnable(project, plan))
    return human + extra_labels(project, plan, human)


def learnable(project: Project, plan: Plan) -> QuerySet[Post]:
    return within(project.posts.all() if plan.folds else trainable(project), plan.domains)


def validation_labels(project: Project, plan: Plan, train: Sequence[Labelled]) -> list[Labelled]:
    """Less the copies of test and training posts that an imported split can leave among them."""
    if not plan.method.classifies:
        return []
    posts = within(project.posts.filter(~has_copy_in(project, TEST), split=VALIDATION), plan.domains)
    learnt = {row.copies for row in train} - {None}
    return [row for row in human_labels(project, plan, posts) if row.copies not in learnt]


def check_labels(project: Project, plan: Plan) -> None:
    """Refuses before a job starts. It counts in the database, unless labels come from elsewhere too."""
    if not plan.method.uses_labels:
        return
    posts = learnable(project, plan)
    first_codes = labels_of(project, posts).values_list(label_code(plan.field, "values"), flat=True)[:GLANCE]
    if suffices(Counter(code for code in first_codes if code is not None)):
        return
    if plan.sources or plan.gated:
        check_counts(project, plan, Counter(row.code for row in training_labels(project, plan)))
    else:
        check_counts(project, plan, count_codes(project, plan.field, posts))


def suffices(counts: Counter[Any]) -> bool:
    return counts.total() >= MIN_POSTS and sum(count >= MIN_PER_CLASS for count in counts.values()) >= 2


def check_counts(project: Project, plan: Plan, counts: Counter[Any]) -> None:
    field = project.scheme.field(plan.field)
    if suffices(counts):
        return
    where = "" if plan.folds else " in the training split"
    where += f" of {', '.join(name or UNNAMED for name in plan.domains)}" if plan.domains else ""
    have = ", ".join(f"{counts[code]:,} “{field.name_of(code)}”" for code in field.codes if counts[code]) or "none"
    if len(counts) == 1 and counts.total() >= MIN_POSTS:
        raise UserError(
            f"The labels for “{field.label}”{where} are all of one class ({have}). "
            f"A model needs at least {MIN_PER_CLASS} posts of a second class: annotate or import some."
        )
    raise UserError(
        f"Too few labels for “{field.label}”{where}: {have}. A model needs at least {MIN_POSTS} labelled posts there, "
        f"with {MIN_PER_CLASS} or more in each of two classes. Annotate more posts or import gold labels. A post has "
        "its label once all its judgements are in and they do not tie."
    )


def label_shortage(project: Project, recipe: Recipe) -> str | None:
    """What the main field still needs, to say before anyone presses Train. A large project is not counted."""
    if "gate" in recipe.needs or project.labels.all()[PLENTY:].exists():
        return None
    try:
        check_labels(project, Plan(recipe=recipe.name, field=project.scheme.main_field.name))
    except UserError as error:
        return str(error)
    return None
