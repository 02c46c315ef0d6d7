from typing import Any

from django.http import HttpResponse
from django.urls import reverse

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.agreement import charts, reports, tables, wording
from annotation.agreement.forms import QuestionForm, chosen_field
from annotation.agreement.pages import Linker, report_page
from annotation.agreement.services import FieldAgreement
from annotation.core.scheme import Field
from annotation.display.charts import interval_chart
from annotation.models import Project


@project_view(RESEARCHERS)
def overview(request: ProjectRequest, project: Project) -> HttpResponse:
    form, scheme = QuestionForm(project, request.GET), project.scheme

    def field_url(field: Field) -> str:
        return reverse("field_agreement", args=[project.pk, field.name], query=request.GET)

    def present(results: dict[str, FieldAgreement], link: Linker) -> dict[str, Any]:
        main, fields = scheme.main_field, scheme.main_first
        return headline(main, results[main.name], link) | {
            "has_figures": any(result.compared.n or result.repeated.n for result in results.values()),
            "main_url": field_url(main),
            "is_derived": scheme.is_derived(main.name),
            "chart": charts.alpha_chart({field.label: results[field.name].alpha for field in fields}),
            "tables": tables.field_tables([(field, results[field.name], field_url(field)) for field in fields], link),
        }

    return report_page(
        request, "agreement/overview.html", reports.overview, form.question(), present, title="Agreement", form=form
    )


@project_view(RESEARCHERS)
def field_page(request: ProjectRequest, project: Project, field_name: str) -> HttpResponse:
    field, form = chosen_field(project, field_name), QuestionForm(project, request.GET)

    def present(report: reports.FieldReport, link: Linker) -> dict[str, Any]:
        causes = {cause.field: cause.share for cause in report.causes}
        return headline(field, report.summary, link) | {
            "depth": report,
            "has_figures": report.summary.compared.n or report.summary.repeated.n,
            "causes_chart": interval_chart(causes, x_title="Share of disputed posts decided", x_format=".0%"),
            "causes": tables.causes_table(report, link),
            "levels": tables.levels_table(report),
            "options": tables.options_table(report, link),
            "coincidences": tables.coincidence_table(field, report, link),
            "heat_map": charts.pairs_chart(report),
            "pairs": tables.pairs_table(report, link),
            "people": tables.people_table(report, link),
            "drift_chart": charts.drift_chart(report),
            "drift": tables.drift_table(field, report, link),
        }

    question, title = form.question(field.name), f"Agreement on “{field.label}”"
    return report_page(request, "agreement/field.html", reports.in_depth, question, present, title=title, form=form)


def headline(field: Field, result: FieldAgreement, link: Linker) -> dict[str, Any]:
    return {
        "field": field,
        "summary": result,
        "verdict": wording.verdict(field, result),
        "advice": wording.rare_label_advice(field, result),
        "marked": wording.marked_name(field),
        "counts": tables.summary_links(field, result, link),
    }
