"""Lines a run's predictions up with the human labels of posts that it did not train on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import QuerySet

from annotation.core.bootstrap import Bootstrap, Floats
from annotation.core.scheme import Field
from annotation.core.splits import CLUSTER_COLUMNS, TEST, cluster_numbers
from annotation.labels import tied_posts
from annotation.models import Post, Project
from models_app.ml.metrics import Ints
from models_app.models import Run
from models_app.predictions import class_scores, stored_predictions
from models_app.training.labelled import NOT_ASKED, coded_rows, within
from models_app.training.plan import is_cross_validated, plan_of
from models_app.training.scoring import GATED_OUT

ALL = "all"
TIE = -1
# Why a labelled post can be missing from a figure.
LEFT_OUT = {
    "seen": "it trained or tuned on them, or on a copy",
    "unscored": "it has not scored them",
    "refused": "it refused them",
    "failed": "it gave no usable answer",
    GATED_OUT: "its other answers rule the field out",
}


@dataclass(frozen=True)
class Scope:
    """The test split or `ALL` labelled posts, in some domains or in every one."""

    split: str = TEST
    domains: Sequence[str] = ()

    def posts(self, project: Project) -> QuerySet[Post]:
        return within(project.posts.filter(split=TEST) if self.split == TEST else project.posts.all(), self.domains)

    def __str__(self) -> str:
        posts = "test posts" if self.split == TEST else "labelled posts"
        return (
            f"{posts} of {', '.join(name or 'the unnamed domain' for name in self.domains)}" if self.domains else posts
        )


def home_scope(run: Run) -> Scope:
    """The posts that a run was meant to be judged on."""
    plan = plan_of(run)
    return Scope(ALL if plan.folds else TEST, plan.test_domains) if plan else Scope()


@dataclass(frozen=True)
class Truth:
    """The labelled and tied posts of a scope, in order of id."""

    field: Field
    codes: list[int]
    ids: list[int]
    # Indices into `codes`, or TIE.
    labels: Ints
    clusters: Ints
    copies: list[int | None]

    @property
    def names(self) -> list[str]:
        return ["not asked" if code == NOT_ASKED else self.field.name_of(code) for code in self.codes]


def read_truth(project: Project, field: str, scope: Scope, *, gated: bool = False) -> Truth:
    """`gated` makes a class of the posts where the field is not asked, to judge a cascade from end to end."""
    posts = scope.posts(project)
    codes = [NOT_ASKED] * gated + sorted(project.scheme.field(field).codes)
    index = {code: place for place, code in enumerate(codes)}
    coded = coded_rows(project, field, posts, CLUSTER_COLUMNS, gated)
    rows: list[Any] = [(index[code], *rest) for code, *rest in coded if code in index]
    rows += [(TIE, *rest) for rest in (tied_posts(project, field) & posts).values_list(*CLUSTER_COLUMNS)]
    rows.sort(key=lambda row: row[1])
    return Truth(
        project.scheme.field(field),
        codes,
        ids=[row[1] for row in rows],
        labels=np.array([row[0] for row in rows], dtype=np.int64),
        clusters=np.array(cluster_numbers(row[1:] for row in rows), dtype=np.int64),
        copies=[row[4] for row in rows],
    )


@dataclass(frozen=True)
class Judged:
    """A run's answers on the labelled posts that count, and on the open ties."""

    classes: int
    ids: Ints
    truth: Ints
    predicted: Ints
    # (posts, classes), or None where the run gives only labels.
    scores: Floats | None
    clusters: Ints
    open_ties: int
    # Of the open ties that the run has answered.
    tie_predicted: Ints
    tie_scores: Floats | None
    left_out: Counter[str]

    @property
    def bootstrap(self) -> Bootstrap:
        return resamples(self.clusters)


def resamples(clusters: Ints) -> Bootstrap:
    """Runs that are judged on the same posts share them, as drawing them costs as much as the figures do."""
    return resamples_of(clusters.tobytes())


@lru_cache(maxsize=1)
def resamples_of(clusters: bytes) -> Bootstrap:
    return Bootstrap(np.frombuffer(clusters, dtype=np.int64))


def line_up(run: Run, truth: Truth) -> Judged:
    stored, unseen = stored_predictions(run, truth.ids), unseen_rows(run, truth.ids, truth.copies)
    index = {code: place for place, code in enumerate(truth.codes)}
    rows, predicted, scores, left_out = [], [], [], Counter[str]()
    for row, pk in enumerate(truth.ids):
        label, score, probabilities, outcome = stored.get(pk, (None, None, None, "unscored"))
        stopped = outcome == GATED_OUT and NOT_ASKED in index
        code = NOT_ASKED if stopped else given_code(run, label, probabilities, score, outcome)
        answer = index.get(truth.field.current(code))
        if unseen[row] and answer is not None:
            rows.append(row)
            predicted.append(answer)
            scores.append(class_scores(run, probabilities, score))
        elif truth.labels[row] != TIE:
            left_out[(outcome if outcome in LEFT_OUT else "failed") if unseen[row] else "seen"] += 1
    has_scores = run.classes == truth.codes and all(scores)
    table = np.array(scores, dtype=float).reshape(len(rows), len(truth.codes)) if has_scores else None
    answers, tied = np.array(predicted, dtype=np.int64), truth.labels[rows] == TIE
    settled = np.array(rows, dtype=np.int64)[~tied]
    return Judged(
        classes=len(truth.codes),
        ids=np.array(truth.ids, dtype=np.int64)[settled],
        truth=truth.labels[settled],
        predicted=answers[~tied],
        scores=None if table is None else table[~tied],
        clusters=truth.clusters[settled],
        open_ties=int(np.count_nonzero(unseen & (truth.labels == TIE))),
        tie_predicted=answers[tied],
        tie_scores=None if table is None else table[tied],
        left_out=left_out,
    )


def given_code(run: Run, label: int | None, probabilities: str | None, score: float | None, outcome: str) -> int | None:
    """The run's answer on a post where the field is asked. For a cascade, that is its second stage's."""
    scores = class_scores(run, probabilities, score) if outcome == GATED_OUT else []
    return run.classes[np.argmax(scores)] if scores else label


def unseen_rows(run: Run, post_ids: Sequence[int], copies: Sequence[int | None]) -> np.ndarray:
    """A split can change after training, and a copy can arrive in another, so the run's own record decides."""
    if is_cross_validated(run):
        return np.ones(len(post_ids), dtype=bool)
    seen = dict(run.seen_labels.values_list("post_id", "post__duplicate_group"))
    groups = {*seen.values(), *run.erased_texts.values_list("duplicate_group", flat=True)} - {None}
    return np.array([pk not in seen and group not in groups for pk, group in zip(post_ids, copies, strict=True)], bool)


def judge(run: Run, scope: Scope) -> tuple[Truth, Judged]:
    plan = plan_of(run)
    truth = read_truth(run.project, run.field, scope, gated=bool(plan and plan.gated))
    return truth, line_up(run, truth)


def shared(first: Judged, second: Judged) -> tuple[Ints, Ints]:
    """Each one's rows for the posts that both are judged on."""
    return np.intersect1d(first.ids, second.ids, return_indices=True)[1:]
