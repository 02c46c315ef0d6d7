from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.display.forms import errors_on
from annotation.domains import domains
from annotation.models import Project, Role
from models_app.judging import studies, study_tables
from models_app.judging.evidence import Scope
from models_app.judging.forms import GrenForm, MatrixForm
from models_app.judging.models import Study
from models_app.judging.pages import report_on


def start_page(request: ProjectRequest, kind: Study.Kind, form_class: type[MatrixForm | GrenForm]) -> HttpResponse:
    project = request.project
    if request.method == "POST" and request.role != Role.ADMIN:
        raise PermissionDenied
    form = form_class(project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            study = form.start(request.user)
            messages.success(request, f"Started “{study.job and study.job.title}”.")
            return redirect(study)
    earlier = project.studies.filter(kind=kind).select_related("job").order_by("-pk")[:50]
    context = {"form": form, "kind": kind, "studies": earlier, "has_domains": len(domains(project)) > 1}
    return render(request, "judging/start_study.html", context)


@project_view(RESEARCHERS)
def matrix(request: ProjectRequest, project: Project) -> HttpResponse:
    return start_page(request, Study.Kind.MATRIX, MatrixForm)


@project_view(RESEARCHERS)
def gren(request: ProjectRequest, project: Project) -> HttpResponse:
    return start_page(request, Study.Kind.GREN, GrenForm)


@project_view(RESEARCHERS)
def study_page(request: ProjectRequest, project: Project, study_id: int) -> HttpResponse:
    study = get_object_or_404(project.studies, pk=study_id)
    runs = studies.runs_of(study)
    context = {"study": study, "kind": study.kind, "runs": runs.values()}
    done = [run for run in runs.values() if run.published]
    if done and not (study.job and study.job.is_open):
        context["report"] = report = report_on(request, "study", done, Scope(), study_id=study.pk)
        if (data := report.data) and study.kind == Study.Kind.MATRIX:
            context["verdict"] = study_tables.matrix_verdict(study, data)
            context["chart"] = study_tables.matrix_chart(study, data)
            context["tables"] = [study_tables.matrix_table(study, runs, data)]
        elif data:
            context["verdict"] = study_tables.gren_verdict(study, data)
            context["tables"] = study_tables.gren_tables(study, runs, data)
    return render(request, "judging/study.html", context)
