"""A project's agreement, field by field."""

from dataclasses import dataclass
from typing import Any

from annotation.agreement.loading import EVERYTHING, Filters, filtered_votes, load_judgements
from annotation.agreement.post_sets import Count, PostSets
from annotation.core.agreement import Agreement
from annotation.core.bootstrap import Figure
from annotation.core.judgements import Judgements, marked_codes
from annotation.core.scheme import Field
from annotation.models import Project


@dataclass(frozen=True)
class FieldAgreement:
    level: str
    alpha: Figure
    raw: Figure
    fleiss: Figure
    self_alpha: Figure
    # The share of answers on the compared posts that are among `marked_codes`: for `hate`, that are hate.
    prevalence: Figure
    compared: Count
    disputed: Count
    repeated: Count

    def to_json(self) -> dict[str, Any]:
        """Flat, for scripts. A null figure has its `reason` beside it."""
        flat: dict[str, Any] = {"alpha": self.alpha.value, "ci": self.alpha.ci, "reason": self.alpha.reason}
        flat |= {"level": self.level, "posts": self.alpha.n, "disputed": self.disputed.n}
        for name in ("raw", "fleiss", "prevalence", "self_alpha"):
            figure: Figure = getattr(self, name)
            flat |= {name: figure.value, f"{name}_ci": figure.ci, f"{name}_reason": figure.reason}
        return flat | {"self_posts": self.self_alpha.n}


def project_agreement(
    project: Project,
    filters: Filters = EVERYTHING,
    level: str | None = None,
) -> dict[str, FieldAgreement]:
    """By field name, derived fields included. `level` overrides each field's own.

    It reads every judgement, so on a large project call it from a job.
    """
    judgements = load_judgements(filtered_votes(project, filters), project.scheme)
    sets = PostSets(judgements.post_ids)
    return {field.name: field_agreement(judgements, field, level, sets) for field in project.scheme.coded_fields}


def field_agreement(judgements: Judgements, field: Field, level: str | None, sets: PostSets) -> FieldAgreement:
    column = judgements.column(field, level)
    people = Agreement(judgements.between_people(column), judgements.bootstrap)
    selves = Agreement(judgements.repeats(column), judgements.bootstrap, within_rater=True)
    return FieldAgreement(
        level=column.scale.level,
        alpha=people.alpha,
        raw=people.raw,
        fleiss=people.fleiss,
        self_alpha=selves.alpha,
        prevalence=people.share(marked_codes(field)),
        compared=sets.add(people.posts, "compared", field.name),
        disputed=sets.add(people.disputed, "disputed", field.name),
        repeated=sets.add(selves.posts, "repeated", field.name),
    )
