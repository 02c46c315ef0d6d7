from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.dateparse import parse_datetime
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.jobs.services import unfinished_job
from annotation.models import Job, Project, Role
from annotation.stored.services import obtain
from models_app.active import anchoring, display, services, setup, simulating, starting
from models_app.active.forms import BorrowForm, LearningForm, OrderForm, TrialForm
from models_app.ml.strategies import STRATEGIES

INLINE_ANSWERS = 3000


@project_view(RESEARCHERS)
def queue(request: ProjectRequest, project: Project) -> HttpResponse:
    learning, last = setup.learning_of(project), setup.last_round(project)
    context: dict[str, Any] = {
        "learning": learning,
        "field": setup.steering_field(project),
        "strategy": STRATEGIES[learning.strategy],
        "last": last,
        "rounds": display.rounds_table(project.rounds.select_related("run").order_by("-pk")[:10]),
        "job": unfinished_job(project, services.ORDER_JOB, starting.EMBED_JOB, starting.BORROW_JOB),
        "order_form": OrderForm(project),
        "is_admin": request.role == Role.ADMIN,
    }
    if learning.curve and "points" in learning.curve:
        context |= {
            "verdict": display.curve_verdict(learning.curve),
            "curve_chart": display.curve_chart(learning.curve),
            "curve_table": display.curve_table(learning.curve),
            "measured": parse_datetime(learning.curve["measured"]),
        }
    return render(request, "active/queue.html", context)


@project_view(ADMINS)
@require_POST
def order(request: ProjectRequest, project: Project) -> HttpResponse:
    form = OrderForm(project, request.POST)
    if not form.is_valid():
        raise UserError("That run cannot order the queue. Choose another.")
    services.start_ordering(project, form.cleaned_data["run"], request.user)
    messages.success(request, "The queue is being ordered. Annotators carry on meanwhile.")
    return redirect("active", project.pk)


@project_view(ADMINS)
def learning_settings(request: ProjectRequest, project: Project) -> HttpResponse:
    form = LearningForm(project, request.POST or None)
    if form.is_valid():
        form.instance.save(update_fields=list(form.fields))
        if {"strategy", "field", "seed_words", "llm_run"} & set(form.changed_data):
            services.start_ordering(project, services.same_run(setup.last_round(project)), request.user)
        messages.success(request, f"Saved. The strategy is “{STRATEGIES[form.instance.strategy].title}”.")
        return redirect("active", project.pk)
    context = {"form": form, "borrow_form": BorrowForm(project, request.user), "is_admin": True}
    return render(request, "active/settings.html", context | {"encoder": setup.embedder_of(project).model})


@project_view(ADMINS)
@require_POST
def embed(request: ProjectRequest, project: Project) -> HttpResponse:
    starting.start_embedding(project, request.user)
    messages.success(request, "The pool is being embedded. The n-gram model ranks until it is ready.")
    return redirect("active", project.pk)


@project_view(ADMINS)
@require_POST
def borrow(request: ProjectRequest, project: Project) -> HttpResponse:
    form = BorrowForm(project, request.user, request.POST)
    if not form.is_valid():
        raise UserError("That model cannot be used here. Choose another.")
    starting.start_borrowing(project, form.cleaned_data["source"], request.user)
    messages.success(request, f"“{form.cleaned_data['source']}” is scoring the pool, and will then order the queue.")
    return redirect("active", project.pk)


@project_view(RESEARCHERS)
def simulation(request: ProjectRequest, project: Project) -> HttpResponse:
    form, is_admin = TrialForm(project, request.POST or None), request.role == Role.ADMIN
    if form.is_valid():
        if form.cleaned_data["features"] == "embeddings" and not is_admin:
            raise UserError("Only an admin can have posts embedded, as that may download an encoder.")
        simulating.start_simulating(project, simulating.Trial(**form.cleaned_data), request.user)
        messages.success(request, "The simulation has started.")
        return redirect("simulation", project.pk)
    context: dict[str, Any] = {
        "form": form,
        "job": unfinished_job(project, simulating.SIMULATE_JOB),
        "is_admin": is_admin,
    }
    done = project.jobs.filter(handler=simulating.SIMULATE_JOB, state=Job.State.DONE).order_by("pk").last()
    if done and done.result:
        context |= {
            "verdict": display.simulation_verdict(done.result),
            "quality": display.simulation_chart(done.result, "average_precision", "Average precision"),
            "found": display.simulation_chart(done.result, "positives", "Positives"),
            "points": display.simulation_table(done.result),
        }
    return render(request, "active/simulation.html", context)


@project_view(RESEARCHERS)
def anchoring_page(request: ProjectRequest, project: Project) -> HttpResponse:
    small = not project.annotations.all()[INLINE_ANSWERS:].exists()
    report = obtain(request, f"{anchoring.__name__}.measure", {}, small=small)
    context = {"report": report, "is_admin": request.role == Role.ADMIN}
    if report.data:
        context |= {"verdict": display.anchoring_verdict(report.data), "arms": display.anchoring_table(report.data)}
    return render(request, "active/anchoring.html", context)
