"""Reads the pool, the labels and runs' scores into the arrays that the strategies work on."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from django.db.models import Min, QuerySet

from annotation.core.progress import Reporter
from annotation.core.scheme import Field
from annotation.core.splits import CLUSTER_COLUMNS, TRAIN, cluster_numbers
from annotation.labels import label_code, labelled_posts
from annotation.models import Post, Project
from annotation.posts import has_copy_in, trainable
from annotation.queue.services import unqueued
from models_app.active import setup
from models_app.active.embedding import SharedVectors
from models_app.ml import anchors
from models_app.ml.quick_model import Described, Embedded, from_embeddings, from_ngrams
from models_app.ml.strategies import NO_ANSWER, centre_on_threshold
from models_app.models import Run
from models_app.predictions import class_scores, stored_predictions

POOL_LIMIT = 100_000
LABEL_LIMIT = 20_000
# The embeddings are ready once they cover this share of the pool and of the labelled posts.
READY = 0.8
# Posts looked up to see whether reading all their embeddings is worth it.
PROBE = 500


@dataclass(frozen=True)
class Posts:
    ids: np.ndarray
    texts: list[str]
    # Indices into the field's sorted codes.
    labels: np.ndarray
    # A number for each post's thread.
    clusters: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray) -> "Posts":
        return Posts(self.ids[rows], [self.texts[row] for row in rows.tolist()], self.labels[rows], self.clusters[rows])


NO_POSTS = Posts(np.zeros(0, np.int64), [], np.zeros(0, np.int64), np.zeros(0, np.int64))


def read_pool(project: Project, field: Field) -> Posts:
    """The training posts that want a label, one of each set of copies.

    A larger corpus gives the end of its lottery order: a random sample, and the last that the random share reaches.
    """
    open_posts = (trainable(project) & unqueued(project)).alias(code=label_code(field.name)).filter(code=None)
    if cut := trainable_tail(project):
        open_posts = open_posts.filter(lottery__gte=cut)
    # Sorted here, since ORDER BY would make the database read the posts through an index, at random.
    rows = sorted(open_posts.values_list("pk", "text", "duplicate_group"))
    labelled = project.labels.values_list("post__duplicate_group", flat=True)
    taken, ids, texts = set(labelled), [], []
    for pk, text, group in rows:
        if group is None or group not in taken:
            taken.add(group)
            ids.append(pk)
            texts.append(text)
    return Posts(np.array(ids, dtype=np.int64), texts, np.full(len(ids), NO_ANSWER), np.arange(len(ids)))


def trainable_tail(project: Project) -> float:
    """The lottery number from which about POOL_LIMIT unlabelled training posts remain; 0 if there are no more."""
    training = sum(project.tallies.filter(split=TRAIN).values_list("posts", flat=True))
    return max(0.0, 1 - POOL_LIMIT / max(training - project.labels.count(), 1))


def read_labelled(project: Project, field: Field, posts: QuerySet[Post], limit: int = LABEL_LIMIT) -> Posts:
    """In the order in which they were labelled: imported gold first, in random order. Past `limit`, a random sample."""
    found = (labelled_posts(project, field.name) & posts).annotate(first=Min("annotations"))
    columns = ("first", "code", "text", *CLUSTER_COLUMNS)
    rows = sorted(found.order_by("lottery").values_list(*columns)[:limit], key=lambda row: row[0] or 0)
    place = {code: index for index, code in enumerate(sorted(field.codes))}
    return Posts(
        np.array([row[3] for row in rows], dtype=np.int64),
        [row[2] for row in rows],
        np.array([place[row[1]] for row in rows], dtype=np.int64),
        np.array(cluster_numbers(row[3:] for row in rows), dtype=np.int64),
    )


def held_out(project: Project, split: str) -> QuerySet[Post]:
    """A split, less the copies of training posts that an imported split can leave in it."""
    return project.posts.filter(~has_copy_in(project, TRAIN), split=split)


def ngrams_of(first: Posts, second: Posts, *, second_is_held_out: bool) -> tuple[Described, Described]:
    texts = first.texts + second.texts
    described = from_ngrams(texts, len(first) if second_is_held_out else len(texts))
    return described[: len(first)], described[len(first) :]


def describe(
    project: Project, field: Field, known: Posts, held: Posts, reporter: Reporter, *, embeddings: bool = True
) -> tuple[tuple[Posts, Described], tuple[Posts, Described], str]:
    """Labelled posts to learn from and held-out ones to judge on, and the name of their features."""
    if embeddings and (embedded := cached_embeddings(project, field, [known], [held], reporter)):
        (known, learnt), (held, judged) = embedded
        return (known, learnt[:]), (held, judged[:]), "embeddings"
    first, second = ngrams_of(known, held, second_is_held_out=True)
    return (known, first), (held, second), "n-grams"


def cached_embeddings(
    project: Project, field: Field, fitted: list[Posts], judged: list[Posts], reporter: Reporter
) -> list[tuple[Posts, Embedded]] | None:
    """Each group's embedded posts, or None while too few are. It never loads the encoder."""
    embedder, context, groups = setup.embedder_of(project), setup.cache_context(reporter), fitted + judged
    SharedVectors(project.pk, embedder).fetch()
    probes = [group.texts[:: max(1, len(group) // PROBE)] for group in groups if group]
    if not any(fitted) or any(embedder.cached(probe, context).mean() < READY for probe in probes):
        return None
    vectors, found = embedder.read([text for group in groups for text in group.texts], context)
    masks = np.split(found, np.cumsum([len(group) for group in groups])[:-1])
    groups = [group.take(np.flatnonzero(mask)) for group, mask in zip(groups, masks, strict=True)]
    with_prior = setup.is_about_hostility(project, field) and embedder.cached(anchors.TEXTS, context).all()
    whole = from_embeddings(
        vectors if found.all() else vectors[found],
        sum(map(len, groups[: len(fitted)])),
        partial(embedder.embed, context=context, progress=False) if with_prior else None,
    )
    parts = np.split(whole.vectors, np.cumsum([len(group) for group in groups])[:-1])
    return [(group, replace(whole, vectors=part)) for group, part in zip(groups, parts, strict=True)]


def run_scores(run: Run, field: Field, ids: np.ndarray) -> np.ndarray:
    """(posts, classes), with the run's threshold moved to one half. NaN where it gave no answer."""
    codes, found = sorted(field.codes), stored_predictions(run, np.sort(ids).tolist())
    merge = np.array([[field.current(own) == code for code in codes] for own in run.classes], dtype=float)
    scores = np.full((len(ids), len(run.classes)), np.nan)
    for row, pk in enumerate(ids.tolist()):
        label, score, probabilities, _ = found.get(pk, (None, None, None, None))
        if given := class_scores(run, probabilities, score):
            scores[row] = given
        elif label is not None and label in run.classes:
            scores[row] = np.equal(run.classes, label)
    if len(run.classes) == 2 and run.threshold is not None:
        scores = centre_on_threshold(scores, run.threshold)
    return scores @ merge


def llm_answers(project: Project, field: Field, ids: np.ndarray) -> np.ndarray | None:
    run = setup.llm_run(project, field)
    if run is None:
        return None
    place = {code: index for index, code in enumerate(sorted(field.codes))}
    given = dict(run.predictions.filter(label__isnull=False).values_list("post_id", "label"))
    return np.array([place.get(field.current(given.get(pk)), NO_ANSWER) for pk in ids.tolist()], dtype=np.int64)
