"""The judging reports in the form that `annotation.stored` calls: plain parameters in, JSON out."""

from typing import Any

from annotation.core.errors import UserError
from annotation.models import Project
from models_app.judging import evaluation, leaderboard, slices, studies
from models_app.judging.evaluation import Json
from models_app.judging.evidence import Scope
from models_app.models import Run


def runs_of(project: Project, run_ids: list[int]) -> list[Run]:
    found = project.runs.select_related("training").in_bulk(run_ids)
    if len(found) < len(set(run_ids)):
        raise UserError("One of the runs has been deleted.")
    return [found[pk] for pk in run_ids]


def results(project: Project, run_ids: list[int], split: str, domains: list[str]) -> Json:
    return evaluation.evaluate(runs_of(project, run_ids)[0], Scope(split, domains))


def by_column(project: Project, run_ids: list[int], split: str, domains: list[str], column: str) -> Json:
    return slices.by_column(runs_of(project, run_ids)[0], Scope(split, domains), column)


def posts(project: Project, run_ids: list[int], split: str, domains: list[str], **filters: Any) -> list[list[Any]]:
    return slices.matching_posts(runs_of(project, run_ids)[0], Scope(split, domains), **filters)


def ranking(project: Project, run_ids: list[int], split: str, domains: list[str], field: str) -> Json:
    return leaderboard.rank(project, field, runs_of(project, run_ids), Scope(split, domains))


def study(project: Project, study_id: int, **_: Any) -> Json:
    return studies.results(project.studies.get(pk=study_id))
