"""The human label of a post: adjudicated, else imported gold, else the majority once all judgements are in."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from uuid import UUID

import orjson
from django.db import transaction
from django.db.models import Func, IntegerField, QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.core.scheme import Scheme
from annotation.core.voting import Judgement, Majority, majority
from annotation.models import Annotation, Label, Post, Project

Values = dict[str, Any]

LABEL_COLUMNS = ["post_id", "project_id", "values", "sources", "tied", "has_tie", "empty", "disputed"]
TOUCH = """
    UPDATE annotation_project SET labels_stamp = %s WHERE id = %s RETURNING scheme_version_id, overlap, aggregation
"""
EVIDENCE = """
    SELECT post_id, 'vote', annotator_id, answers FROM annotation_annotation
        WHERE post_id IN ({0}) AND purpose = 'regular'
    UNION ALL SELECT post_id, 'slot', CASE state WHEN 'done' THEN 1 ELSE 0 END, NULL FROM annotation_slot
        WHERE post_id IN ({0}) AND purpose = 'regular' AND NOT tie_break
    UNION ALL SELECT post_id, 'gold', 0, answers FROM annotation_gold WHERE post_id IN ({0})
    UNION ALL SELECT post_id, 'estimate', 0, "values" FROM annotation_estimate WHERE post_id IN ({0})
    UNION ALL SELECT post_id, 'decision', id, answers FROM annotation_adjudication WHERE post_id IN ({0})
"""


@dataclass(slots=True)
class Evidence:
    votes: list[Judgement] = field(default_factory=list)
    slots_done: list[bool] = field(default_factory=list)
    gold: Values | None = None
    estimate: Values | None = None
    decisions: dict[int, Values | None] = field(default_factory=dict)


@dataclass(slots=True)
class Settled:
    values: Values
    sources: dict[str, str]
    tied: list[str]
    disputed: bool

    def row(self) -> tuple[Any, ...]:
        documents = map(sql.as_json, (self.values, self.sources, self.tied))
        return (*documents, bool(self.tied), not self.values, self.disputed)


def values_reader(scheme: Scheme) -> Callable[[str | None], Values | None]:
    """Reads stored answers (JSON text) as `Scheme.values`. Equal answers share a result: do not change it."""

    @lru_cache(maxsize=50_000)
    def read(answers: str | None) -> Values | None:
        return None if answers is None else scheme.values(orjson.loads(answers))

    return read


def gather(scheme: Scheme, post_ids: list[int]) -> dict[int, Evidence]:
    read = values_reader(scheme)
    found: dict[int, Evidence] = defaultdict(Evidence)
    for post_id, kind, number, answers in sql.rows(EVIDENCE.format(", ".join(str(int(pk)) for pk in post_ids))):
        evidence = found[post_id]
        if kind == "vote":
            evidence.votes.append((number, read(answers)))
        elif kind == "slot":
            evidence.slots_done.append(bool(number))
        elif kind == "decision":
            evidence.decisions[number] = read(answers)
        elif kind == "gold":
            evidence.gold = read(answers)
        else:
            # Fields are estimated one by one, so a rule applied to them could give a label that nobody gave.
            estimated = orjson.loads(answers)
            evidence.estimate = {name: value for name, value in (read(answers) or {}).items() if name in estimated}
    return found


def settle(project: Project, scheme: Scheme, evidence: Evidence) -> Settled | None:
    complete = all(evidence.slots_done) if evidence.slots_done else len(evidence.votes) >= project.overlap
    if not (complete or evidence.gold or evidence.decisions):
        return None
    voted = majority(scheme, evidence.votes) if complete else Majority()
    decision = evidence.decisions[max(evidence.decisions)] if evidence.decisions else {}
    if decision is None:
        return Settled({}, {}, [], disputed=False)
    estimate = evidence.estimate if complete and project.aggregation == Project.Aggregation.DAWID_SKENE else None
    values, sources = voted.values, {}
    for source, layer in (("estimate", estimate), ("gold", evidence.gold), ("adjudicated", decision)):
        for name, value in (layer or {}).items():
            if scheme.by_name[name].type != "text":
                values[name], sources[name] = value, source
    # A target has no label once the post's type is settled as one that has no target.
    ruled_out = scheme.asked(values)[1]
    return Settled(
        values={name: value for name, value in values.items() if name not in ruled_out},
        sources={name: source for name, source in sources.items() if name not in ruled_out},
        tied=[name for name in voted.tied if name not in values and name not in ruled_out],
        disputed=voted.disputed and not decision,
    )


def preview_labels(project: Project, scheme: Scheme, post_ids: list[int]) -> dict[int, Settled]:
    """The labels that up to a few thousand posts have under `scheme`. Stores nothing."""
    settled = {pk: settle(project, scheme, evidence) for pk, evidence in gather(scheme, post_ids).items()}
    return {pk: label for pk, label in settled.items() if label}


def touch(project: Project) -> None:
    """Outdates cached reports, and locks the project so that two answers to one post cannot miss each other.

    What labels depend on is read again, since it may have changed while the caller waited for the lock.
    """
    project.labels_stamp = time.time_ns()
    ((version, project.overlap, project.aggregation),) = sql.rows(TOUCH, [project.labels_stamp, project.pk])
    project.scheme_version_id = UUID(str(version))


def refresh_labels(project: Project, post_ids: Iterable[int]) -> dict[int, Settled]:
    """Call after any change to these posts' answers, slots, gold, estimates or adjudications."""
    refreshed: dict[int, Settled] = {}
    for ids in chunked(post_ids):
        with transaction.atomic(savepoint=False):
            touch(project)
            labels = preview_labels(project, project.scheme, ids)
            sql.execute(f"DELETE FROM annotation_label WHERE post_id IN ({sql.marks(ids)})", ids)
            sql.insert_rows(Label, LABEL_COLUMNS, [(pk, project.pk, *label.row()) for pk, label in labels.items()])
        refreshed |= labels
    return refreshed


def judged_post_ids(project: Project) -> list[int]:
    """Every post that has a label or a vote."""
    labelled = project.labels.values_list("post_id", flat=True)
    return sorted(labelled.union(project.annotations.values_list("post_id", flat=True)))


def relabel(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    """The job that works all labels out again, after a change to the scheme, the overlap or the aggregation."""
    project = Project.objects.get(pk=project_id)
    post_ids = judged_post_ids(project)
    for index, ids in enumerate(chunked(post_ids, 500)):
        reporter.progress(index * 500, len(post_ids), "Relabelling")
        refresh_labels(project, ids)
    return {"summary": f"Worked out the labels of {len(post_ids):,} posts again."}


def label_code(field_name: str, column: str = "label__values") -> Func:
    """A single-choice field's label as a query expression on posts; NULL where there is none."""
    return Cast(KeyTextTransform(field_name, column), IntegerField())


def labelled_posts(project: Project, field_name: str) -> QuerySet[Post]:
    """The posts that have a label for a single-choice field, with it as `code`."""
    return Post.objects.filter(label__project=project).annotate(code=label_code(field_name)).filter(code__isnull=False)


def labelled_count(project: Project) -> int:
    """Two counts on indexes are far quicker than one on the rows."""
    return project.labels.count() - project.labels.filter(empty=True).count()


def tied_posts(project: Project, field_name: str) -> QuerySet[Post]:
    """The posts whose label for this field waits for adjudication."""
    ties = Post.objects.filter(label__project=project, label__disputed=True, label__has_tie=True)
    return ties.alias(tied=Cast("label__tied", TextField())).filter(tied__contains=f'"{field_name}"')


def votes(project: Project) -> QuerySet[Annotation]:
    """The judgements that count: no training round, test or gold check."""
    return project.annotations.filter(purpose=Annotation.Purpose.REGULAR)


def votes_on(post_ids: Iterable[int]) -> QuerySet[Annotation]:
    """With a filter on the project as well, SQLite would read all of its judgements to find these."""
    return Annotation.objects.filter(post__in=post_ids, purpose=Annotation.Purpose.REGULAR)
