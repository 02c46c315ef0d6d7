"""Marks answers against settled labels: in the training round, the qualification test and hidden gold checks."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from annotation.core.scheme import Scheme
from annotation.models import Annotation, Project

Score = tuple[int, int]


def is_right(scheme: Scheme, answers: dict[str, Any] | None, truth: dict[str, Any]) -> bool:
    """The scheme's main field decides; where the label lacks it, every field that the label has."""
    values = scheme.values(answers) if answers else {}
    main = scheme.main_field.name
    return all(values.get(name) == truth[name] for name in ([main] if main in truth else truth))


def scores(project: Project, annotations: QuerySet[Annotation]) -> dict[int, dict[str, Score]]:
    found: dict[int, dict[str, Score]] = defaultdict(dict)
    marked = annotations.exclude(purpose=Annotation.Purpose.REGULAR)
    for annotator, purpose, answers, truth in marked.values_list(
        "annotator", "purpose", "blind_answers", "post__label__values"
    ):
        if truth:
            right, total = found[annotator].get(purpose, (0, 0))
            found[annotator][purpose] = (right + is_right(project.scheme, answers, truth), total + 1)
    return dict(found)


def marks(project: Project) -> dict[int, dict[str, Score]]:
    """{annotator id: {purpose: (right, marked)}}"""
    return scores(project, project.annotations.all())
