from datetime import timedelta
from typing import Any

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.http import HttpResponse
from django.utils import timezone

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.agreement.forms import chosen_field
from annotation.agreement.loading import Question
from annotation.agreement.pages import Linker, report_page
from annotation.agreement.wording import marked_name
from annotation.browse.filters import PostFilter
from annotation.core.bootstrap import Figure
from annotation.core.scheme import Field
from annotation.core.wording import INTERVALS
from annotation.display.charts import Chart, interval_chart, vertical_line
from annotation.display.tables import Cell, Table
from annotation.models import Project
from annotation.progress.campaign import Progress, Work, progress
from annotation.progress.people import Person

MAX_CHARTED = 40
# A date further off than this says nothing that "more than ten years" does not.
MAX_DAYS = 3650


@project_view(RESEARCHERS)
def progress_page(request: ProjectRequest, project: Project) -> HttpResponse:
    field = chosen_field(project, request.GET.get("field", ""))

    def present(found: Progress, _: Linker) -> dict[str, Any]:
        leans = {person.name: person.lean for person in found.people if person.lean.n}
        return {
            "progress": found,
            "total": found.campaign.done + found.campaign.left,
            "forecast": forecast(found.campaign, found.per_day),
            "people": people_table(project, field, found.people),
            "batches": batches_table(project, found.batches),
            "daily_chart": daily_chart(found),
            "lean_chart": 0 < len(leans) <= MAX_CHARTED and lean_chart(leans, field),
        }

    # The pace moves with the clock, and the work left with the batches, the team and the overlap.
    plans = list(project.batches.values_list("pk", "name", "paused", "priority", "overlap", "overlap_share"))
    team = list(project.annotators.values_list("name", "quota"))
    stamp = [timezone.now().date(), plans, team, project.overlap, project.overlap_share, project.serve_pool]
    question = Question(field=field.name)
    return report_page(request, "progress/progress.html", progress, question, present, stamp=stamp, field=field)


def lean_chart(leans: dict[str, Figure], field: Field) -> Chart:
    chart = interval_chart(leans, x_title=f"Share of {marked_name(field)}, less the others’ share", x_format="+.0%")
    chart["layout"]["shapes"] = [vertical_line(0)]
    return chart


def forecast(work: Work, per_day: float) -> str:
    if not work.left:
        return f"Nothing is left to judge in {work.name}."
    opening = f"About {work.left:,} judgements are left in {work.name}."
    if work.days is None:
        return f"{opening} Nobody has annotated here in the past week, so no date can be forecast."
    pace = f"At the past week’s pace of {per_day:,.0f} a day"
    if work.days > MAX_DAYS:
        return f"{opening} {pace}, they take more than ten years: draw a batch to set a goal."
    if work.days < 1:
        return f"{opening} {pace}, they take less than a day."
    end = timezone.localdate() + timedelta(days=round(work.days))
    return f"{opening} {pace}, they take {work.days:,.1f} days, until about {end.day} {end:%B %Y}."


def people_table(project: Project, field: Field, people: list[Person]) -> Table:
    """Columns that are empty for everybody are left out."""
    rows = [person_row(project, person) for person in people]
    columns = [name for name in (rows[0] if rows else []) if any(row[name] is not None for row in rows)]
    note = (
        f"Lean is how much more often a person answers {marked_name(field)} than the others do on the same posts."
        f" {INTERVALS} A lean is coloured where its interval leaves out zero."
    )
    return Table("Annotators", columns, [[row[name] for name in columns] for row in rows], note)


def person_row(project: Project, person: Person) -> dict[str, Any]:
    interval = person.lean.ci
    return {
        "Annotator": person.name,
        "Judgements": Cell(person.judgements, url=PostFilter(annotator=person.id).url(project)),
        "Quota": person.quota,
        "Not applicable": person.not_applicable or None,
        "Past week": person.recent if person.last_active else None,
        "Median seconds": None if person.median_seconds is None else Cell(person.median_seconds, spec=".1f"),
        "Last active": person.last_active and str(naturaltime(person.last_active)),
        "Test": person.qualification and "{} of {}".format(*person.qualification),
        "Gold accuracy": Cell(person.gold, spec=".1%"),
        "Gold posts": person.gold.n or None,
        "Lean": Cell(person.lean, spec="+.1%", tone="warn" if interval and interval[0] * interval[1] > 0 else ""),
    }


def batches_table(project: Project, batches: list[Work]) -> Table:
    rows = [
        [
            Cell(work.name + " (paused)" * work.paused, url=PostFilter(batch=work.batch_id).url(project)),
            *(work.done, work.left, Cell(work.hours, spec=",.1f"), Cell(work.days, spec=",.1f")),
        ]
        for work in batches
    ]
    note = "Days are for the whole team on that batch alone. A post that two batches drew is left only in the first."
    return Table("Batches", ["Batch", "Judgements", "Left", "Working hours left", "Days left"], rows, note)


def daily_chart(found: Progress) -> Chart:
    bars = {"type": "bar", "x": [day for day, _ in found.daily], "y": [count for _, count in found.daily]}
    return {"data": [bars], "layout": {"height": 220, "xaxis": {"type": "date", "tickformat": "%e %b"}}}
