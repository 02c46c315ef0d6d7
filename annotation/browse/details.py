"""All that the project knows of one post."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from annotation.browse.listing import prediction_text
from annotation.core.scheme import Field, Scheme
from annotation.display.tables import Cell, Table
from annotation.models import Annotation, Gold, Label, Post, Project, Revision
from annotation.predictions import Predicted, store

THREAD_NEIGHBOURS = 5
Answers = dict[str, Any] | None


@dataclass(frozen=True)
class Change:
    revision: Revision
    text: str


def thread_around(post: Post) -> list[Post]:
    if not post.thread:
        return []
    thread = Post.objects.filter(project_id=post.project_id, domain=post.domain, thread=post.thread)
    earlier = Q(position__lt=post.position) | Q(position=post.position, pk__lt=post.pk)
    before = thread.filter(earlier).order_by("-position", "-pk")[:THREAD_NEIGHBOURS]
    after = thread.exclude(earlier).order_by("position", "pk")[: THREAD_NEIGHBOURS + 1]
    return [*reversed(list(before)), *after]


def answers_table(project: Project, post: Post) -> Table | None:
    """A row a field; a column for the label, each judgement, the gold label and the adjudication."""
    scheme = project.scheme
    label = Label.objects.filter(post=post).first()
    judgements = list(post.annotations.select_related("annotator").order_by("annotator__name", "round"))
    columns: list[tuple[str, Answers]] = [(judge_name(judgement), judgement.answers) for judgement in judgements]
    columns += [("Gold", gold.answers) for gold in Gold.objects.filter(post=post)]
    columns += [("Adjudication", decision.answers) for decision in post.adjudications.order_by("-pk")[:1]]
    if not columns:
        return None
    values = [None if answers is None else scheme.values(answers) for _, answers in columns]
    rows = []
    for field in sorted(scheme.by_name.values(), key=lambda field: not scheme.is_derived(field.name)):
        differ = len({str(given[field.name]) for given in values if given and field.name in given}) > 1
        if not field.retired or any(field.name in given for given in values if given):
            cells = [answer_cell(field, given, differ) for given in values]
            rows.append([f"{field.label} (differs)" if differ else field.label, label_cell(field, label), *cells])
    note = " ".join(clause_notes(scheme, columns))
    return Table("Answers", ["Field", "Label", *(name for name, _ in columns)], rows, note)


def judge_name(judgement: Annotation) -> str:
    notes = [f"round {judgement.round}"] * (judgement.round > 1)
    notes += [judgement.get_purpose_display().lower()] * (judgement.purpose != Annotation.Purpose.REGULAR)
    return judgement.annotator.name + (f" ({', '.join(notes)})" if notes else "")


def answer_cell(field: Field, values: Answers, differ: bool) -> Cell:
    if values is None:
        return Cell("not applicable", tone="muted")
    if field.name not in values:
        return Cell("not asked", tone="muted")
    return Cell(field.name_of(values[field.name]), tone="warn" if differ else "")


def label_cell(field: Field, label: Label | None) -> Cell:
    if label and field.name in label.values:
        source = label.sources.get(field.name)
        return Cell(field.name_of(label.values[field.name]) + (f" ({source})" if source else ""), tone="strong")
    return Cell("tied", tone="warn") if label and field.name in label.tied else Cell(None, tone="muted")


def clause_notes(scheme: Scheme, columns: list[tuple[str, Answers]]) -> list[str]:
    """Which clause decided each derived answer."""
    return [
        f"{name}: {scheme.field(rule).name_of(verdict.value)} by “{verdict.clause.label}”."
        for name, answers in columns
        if answers
        for rule, verdict in scheme.verdicts(answers).items()
        if verdict.clause and rule not in answers
    ]


def history(project: Project, post: Post) -> list[Change]:
    """Every revision, oldest first, with what it changed."""
    revisions = Revision.objects.filter(annotation__post=post).order_by("pk")
    latest: dict[int, Answers] = {}
    changes = []
    for revision in revisions.select_related("annotation__annotator", "scheme_version").defer("scheme_version__data"):
        if revision.answers is None:
            text = "Not applicable"
        elif before := latest.get(revision.annotation_id):
            text = "; ".join(differences(project.scheme, before, revision.answers)) or "No change"
        else:
            text = answers_text(project.scheme, revision.answers)
        latest[revision.annotation_id] = revision.answers
        changes.append(Change(revision, text))
    return changes


def answers_text(scheme: Scheme, answers: Answers) -> str:
    if answers is None:
        return "Not applicable"
    told = [
        f"{field.label}: {field.name_of(answers[name])}"
        for name, field in scheme.by_name.items()
        if name in answers and answers[name] != scheme.defaults.get(name)
    ]
    return "; ".join(told) or "Every field at its default"


def differences(scheme: Scheme, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [
        f"{field.label}: {field.name_of(before.get(name, 'not asked'))} → {field.name_of(after.get(name, 'not asked'))}"
        for name, field in scheme.by_name.items()
        if before.get(name) != after.get(name)
    ]


def predictions_of(project: Project, post: Post) -> list[dict[str, Any]]:
    """Runs that are not published yet are left out."""
    stored = list(post.predictions.all())
    by_run = {row.run_id: Predicted(post.pk, row.label, row.score, outcome=row.outcome) for row in stored}
    seen = dict(post.seen_labels.values_list("run_id", "role")) | {
        row.run_id: "out of fold" for row in stored if row.out_of_fold
    }
    return [
        {
            "run": run,
            "text": prediction_text(project.scheme, run, by_run[run.id]),
            "seen": seen.get(run.id, ""),
        }
        for run in store().published_runs(project)
        if run.id in by_run
    ]
