from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.core.bootstrap import Figure
from annotation.display.paging import number_in, paged
from annotation.models import Project
from models_app.judging import leaderboard, leaderboard_tables, sentences, slices, tables
from models_app.judging.evaluation import TITLES
from models_app.judging.evidence import ALL, Scope, home_scope
from models_app.judging.pages import chosen_scope, report_on, scope_choices
from models_app.ml.metrics import FEW_POSTS
from models_app.models import Run
from models_app.predictions import published
from models_app.training import explaining
from models_app.training.views import find, run_context

POSTS_A_PAGE = 20


def finished(project: Project, run_id: int) -> Run:
    run = find(project, run_id)
    if not run.published:
        raise Http404
    return run


@project_view(RESEARCHERS)
def run_page(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    if run.kind == Run.Kind.MODEL and run.training.finished and not run.published:
        return redirect("run_record", project.pk, run.pk)
    if not run.published:
        return render(request, "training/unfinished.html", run_context(run))
    scope = chosen_scope(request, home_scope(run))
    report = report_on(request, "results", [run], scope, weight=2)
    context = run_context(run) | {"report": report, "choices": scope_choices(request, scope)}
    if data := report.data:
        context |= {"verdict": sentences.verdict(data), "left_out": sentences.left_out(data)}
        context |= {"ties": data["open_ties"] and sentences.ties(data), "notes": sentences.run_notes(run)}
    if data and data["n"]:
        context |= {
            "stats": [(TITLES[name], sentences.figure_of(data, name)) for name in sentences.shown_metrics(data)[:4]],
            "metrics": tables.metrics_table(data),
            "confusion": tables.confusion_table(run, scope, data),
            "classes": tables.class_table(run, scope, data),
            "warnings": tables.class_warnings(data),
            "curve": tables.curve_chart(data),
            "calibration": tables.calibration_chart(data),
            "brier": data["calibration"] and Figure.from_json(data["calibration"]["brier"]),
        }
    return render(request, "judging/run.html", context)


@project_view(RESEARCHERS)
def by_column(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run, columns = finished(project, run_id), slices.columns(project)
    scope = chosen_scope(request, home_scope(run))
    column = request.GET["column"] if request.GET.get("column") in columns else next(iter(columns))
    report = report_on(request, "by_column", [run], scope, weight=2, column=column)
    context = {"report": report, "choices": scope_choices(request, scope), "columns": columns, "column": column}
    if report.data and report.data["n"]:
        worst = min(report.data["rows"], key=lambda row: (row["n"] < FEW_POSTS, -row["wrong"] / row["n"]))
        context |= {
            "worst": worst["value"] or "(empty)",
            "worst_accuracy": sentences.figure_of(worst, "accuracy"),
            "chart": tables.column_chart(report.data),
            "table": tables.column_table(run, scope, report.data, column, columns[column]),
        }
    return render(request, "judging/by_column.html", run_context(run) | context)


@project_view(RESEARCHERS)
def run_posts(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    """The posts behind a count. A POST has their words highlighted."""
    run = finished(project, run_id)
    scope = chosen_scope(request, home_scope(run))
    filters: dict[str, Any] = {name: number_in(request, name) for name in ("truth", "predicted")}
    filters |= {"wrong": "wrong" in request.GET} | {name: request.GET.get(name, "") for name in ("column", "value")}
    report = report_on(request, "posts", [run], scope, weight=0.5, **filters)
    page = paged(request, report.data or [], POSTS_A_PAGE)
    posts = project.posts.in_bulk([row[0] for row in page.rows])
    if request.method == "POST":
        explaining.start_explaining(run, list(posts), request.user, request.get_full_path())
        return redirect(request.get_full_path())
    marked = explaining.highlights(run, posts.values())
    context = {
        "report": report,
        "scope": scope,
        "filters": filters,
        "page": page,
        "rows": [(posts[pk], *rest, marked.get(pk)) for pk, *rest in page.rows if pk in posts],
        "unexplained": bool(run.artifact) and len(marked) < len(posts),
        "explaining": explaining.last_job(run, request.get_full_path()),
    }
    return render(request, "judging/posts.html", run_context(run) | context)


@project_view(RESEARCHERS)
def leaderboard_page(request: ProjectRequest, project: Project) -> HttpResponse:
    predicted = set(published(project).values_list("field", flat=True))
    fields = [field for field in project.scheme.predictable_fields if field.name in predicted]
    if not fields:
        return render(request, "judging/leaderboard.html")
    field = next((field for field in fields if field.name == request.GET.get("field")), fields[0])
    scope = chosen_scope(request, Scope() if leaderboard.contenders(project, field.name, Scope()) else Scope(ALL))
    runs = leaderboard.contenders(project, field.name, scope)
    report = report_on(request, "ranking", runs, scope, field=field.name)
    context = {"report": report, "fields": fields, "field": field, "choices": scope_choices(request, scope)}
    if data := report.data:
        context["verdict"] = leaderboard_tables.verdict(data)
    if data and data["rows"]:
        context |= {"chart": leaderboard_tables.chart(data), "tables": leaderboard_tables.tables(project, data)}
    return render(request, "judging/leaderboard.html", context)
