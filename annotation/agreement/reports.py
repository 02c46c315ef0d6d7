"""What the two agreement pages show."""

from dataclasses import dataclass

from annotation.agreement.depth import Cause, Coincidence, Depth, Pair, Person, Slice
from annotation.agreement.loading import Question, filtered_votes, load_judgements, rater_names
from annotation.agreement.post_sets import Count, PostSets
from annotation.agreement.services import FieldAgreement, field_agreement
from annotation.core.bootstrap import Figure
from annotation.models import Project


@dataclass(frozen=True)
class FieldReport:
    summary: FieldAgreement
    raters: int
    levels: dict[str, Figure]
    options: list[Slice]
    people: list[Person]
    pairs: list[Pair]
    coincidences: list[list[Coincidence]]
    drift: list[Slice]
    causes: list[Cause]
    several_causes: Count | None


def overview(project: Project, question: Question) -> tuple[dict[str, FieldAgreement], PostSets]:
    scheme = project.scheme
    judgements = load_judgements(filtered_votes(project, question), scheme)
    sets = PostSets(judgements.post_ids)
    return {f.name: field_agreement(judgements, f, question.level, sets) for f in scheme.coded_fields}, sets


def in_depth(project: Project, question: Question) -> tuple[FieldReport, PostSets]:
    scheme = project.scheme
    field = scheme.field(question.field)
    judgements = load_judgements(filtered_votes(project, question), scheme)
    sets = PostSets(judgements.post_ids)
    depth = Depth(judgements, field, question.level, rater_names(project, judgements), sets)
    causes, several_causes = depth.causes(scheme)
    report = FieldReport(
        summary=field_agreement(judgements, field, question.level, sets),
        raters=depth.raters,
        levels=depth.levels(),
        options=depth.options(),
        people=depth.people(),
        pairs=depth.pairs(),
        coincidences=depth.coincidences(),
        drift=depth.drift(),
        causes=causes,
        several_causes=several_causes,
    )
    return report, sets
