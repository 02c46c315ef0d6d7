from collections.abc import Iterable
from itertools import groupby

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.display.charts import line_chart
from annotation.display.forms import errors_on
from annotation.display.paging import paged
from annotation.display.tables import Table
from annotation.models import Project
from models_app.judging import sentences
from models_app.ml.registry import DEFAULT_RECIPE, RECIPES, get_recipe
from models_app.models import Run
from models_app.predictions import active_run
from models_app.training import lifecycle, record, services
from models_app.training.artifacts import require_files
from models_app.training.download import archive, seen_csv
from models_app.training.forms import TrainForm, obstacle
from models_app.training.labelled import label_shortage
from models_app.training.plan import Plan, offers_out_of_fold, plan_of


def find(project: Project, run_id: int) -> Run:
    return get_object_or_404(project.runs.select_related("training", "job"), pk=run_id)


def run_context(run: Run) -> dict[str, object]:
    """What the heading of each of a run's pages needs."""
    return {
        "run": run,
        "plan": plan_of(run),
        "field": run.project.scheme.field(run.field),
        "can_be_active": lifecycle.can_be_active(run),
    }


@project_view(RESEARCHERS)
def run_list(request: ProjectRequest, project: Project) -> HttpResponse:
    runs = project.runs.select_related("training", "job").defer("report", "job__log", "job__series").order_by("-pk")
    page = paged(request, runs)
    context = {
        "page": page,
        "rows": [
            (run, RECIPES.get(run.recipe), *(sentences.stored_headline(run) or (None, None))) for run in page.rows
        ],
        "active": active_run(project),
        "previous": lifecycle.previous_promotion(project),
    }
    return render(request, "training/runs.html", context)


@project_view(ADMINS)
def train(request: ProjectRequest, project: Project) -> HttpResponse:
    recipe, preset = get_recipe(request.GET.get("recipe", DEFAULT_RECIPE)), request.GET.get("preset", "")
    form = TrainForm(project, recipe, preset, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            run = services.start_training(project, form.plan(), name=form.cleaned_data["name"], user=request.user)
            messages.success(request, f"Started training “{run.name}”.")
            return redirect(run)
    context = {
        "form": form,
        "families": [
            (family, list(recipes)) for family, recipes in groupby(RECIPES.values(), lambda each: each.family)
        ],
        "obstacle": obstacle(project, recipe),
        "shortage": None if form.is_bound else label_shortage(project, recipe),
    }
    return render(request, "training/train.html", context)


@project_view(RESEARCHERS)
def steps(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    return render(request, "training/_steps.html", run_context(run) | {"step": record.current_step(run)})


@project_view(RESEARCHERS)
def run_record(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    context = run_context(run) | {"seen": record.seen_table(run), "settings": run.config.items()}
    if run.kind == Run.Kind.MODEL:
        plan, curves = Plan.of(run), run.report.get("curves")
        context |= {
            "settings": record.settings_of(plan),
            "command": record.command_line(run),
            "notes": sentences.run_notes(run),
            "tables": [
                Table(table["title"], table["columns"], table["rows"]) for table in run.report.get("tables", [])
            ],
            "curve": curves and line_chart(curves, x_title="Step"),
            "offers_out_of_fold": offers_out_of_fold(plan) and not plan.out_of_fold,
        }
    return render(request, "training/record.html", context)


def attachment(content: Iterable[str | bytes], content_type: str, run: Run, ending: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, f"{slugify(run.name) or 'run'}{ending}")
    return StreamingHttpResponse(content, content_type=content_type, headers={"Content-Disposition": disposition})


@project_view(RESEARCHERS)
def download(request: ProjectRequest, project: Project, run_id: int) -> StreamingHttpResponse:
    run = find(project, run_id)
    require_files(run)
    return attachment(archive(run), "application/zip", run, ".zip")


@project_view(RESEARCHERS)
def seen_labels(request: ProjectRequest, project: Project, run_id: int) -> StreamingHttpResponse:
    run = find(project, run_id)
    return attachment(seen_csv(run), "text/csv; charset=utf-8", run, "-labels.csv")


@project_view(ADMINS)
@require_POST
def promote(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    lifecycle.promote(run, request.user)
    messages.success(request, f"“{run.name}” is now the active model.")
    return redirect(run)


@project_view(ADMINS)
@require_POST
def roll_back(request: ProjectRequest, project: Project) -> HttpResponse:
    run = lifecycle.roll_back(project)
    messages.success(request, f"“{run.name}” is the active model again." if run else "No model is active now.")
    return redirect("runs", project.pk)


@project_view(ADMINS)
@require_POST
def delete(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    job = lifecycle.start_deleting(run, request.user)
    messages.success(request, f"{'Deleting' if job else 'Deleted'} “{run.name}”.")
    return redirect(job) if job else redirect("runs", project.pk)


@project_view(ADMINS)
@require_POST
def score(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    messages.success(request, f"{services.start_scoring(run, request.user).title}: started.")
    return redirect(run)


@project_view(ADMINS)
@require_POST
def out_of_fold(request: ProjectRequest, project: Project, run_id: int) -> HttpResponse:
    run = find(project, run_id)
    messages.success(request, f"{services.start_out_of_fold(run, request.user).title}: started.")
    return redirect(run)
