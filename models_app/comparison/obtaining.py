"""A comparison for a page: at once where that is quick, and otherwise from a job's stored result."""

from functools import lru_cache

from annotation.access import ProjectRequest
from annotation.models import Project
from annotation.stored.services import Report, obtain
from models_app.comparison import sheets
from models_app.comparison.lineup import Filters, Lineup, line_up, shared_field
from models_app.comparison.services import Comparison, compare, from_lineup
from models_app.models import Run

# Each takes about 200 ms: reading this many labels, or this many of a run's answers that its sheet lacks.
LABELS_INLINE, ANSWERS_INLINE = 100_000, 5000


def comparison_for(
    request: ProjectRequest, a: Run, b: Run, filters: Filters
) -> tuple[Comparison | None, Report | None]:
    """The comparison is None while the report's job runs."""
    project = request.project
    shared_field(project.scheme, a, b)  # a wrong choice is refused here, and not by the job
    labels = project.labels.count()
    if labels <= LABELS_INLINE and sum(labels - sheets.stored_rows(run) for run in (a, b)) <= ANSWERS_INLINE:
        return compare(project, a, b, filters), None
    # Classes are numbered by the scheme, so a result from an earlier version cannot be shown at all.
    params = {"a": a.pk, "b": b.pk, "scheme_version": str(project.scheme_version_id), **vars(filters)}
    stamp = [run.predictions_changed for run in (a, b)]
    report = obtain(request, f"{__name__}.packed_lineup", params, small=False, stamp=stamp, queue="quick")
    return report.data and _unpacked(project, a, b, filters, report.data, (a.name, a.stale, b.name, b.stale)), report


def packed_lineup(project: Project, *, a: int, b: int, scheme_version: str, domain: str, split: str) -> str:
    return line_up(project, project.runs.get(pk=a), project.runs.get(pk=b), Filters(domain, split)).packed()


@lru_cache(maxsize=4)
def _unpacked(project: Project, a: Run, b: Run, filters: Filters, packed: str, shown: object) -> Comparison:
    return from_lineup(project, a, b, filters, Lineup.unpacked(packed))
