from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.models import Project
from annotation.sampling.services import summary
from annotation.stored.lookups import in_time
from annotation.stored.services import obtain
from models_app.comparison import causes, exploring, peers, sending, tables
from models_app.comparison.forms import CompareForm
from models_app.comparison.lineup import Filters
from models_app.comparison.obtaining import comparison_for
from models_app.comparison.services import Comparison
from models_app.comparison.sheets import SEEN
from models_app.models import Run
from models_app.training.explaining import last_job, start_explaining
from models_app.training.plan import offers_out_of_fold, plan_of

PAGE_SIZE = 20
JUDGEMENTS_INLINE = 10_000


def asked(request: ProjectRequest) -> tuple[Run, Run, Filters]:
    if chosen := CompareForm(request.project, request.GET).chosen():
        return chosen
    raise UserError("A comparison needs two finished runs of one field.")


def with_form(request: ProjectRequest, project: Project) -> dict[str, Any]:
    """The filters stay on the page when the choice is a wrong one, so that it can be changed."""
    form = CompareForm(project, request.GET)
    chosen = form.chosen()
    try:
        comparison, stored = comparison_for(request, *chosen) if chosen else (None, None)
    except UserError as error:
        return {"form": form, "error": error}
    return {"form": form, "comparison": comparison, "stored": stored}


def ready(request: ProjectRequest) -> Comparison:
    if comparison := comparison_for(request, *asked(request))[0]:
        return comparison
    raise UserError("The comparison is being worked out again. Open it, and wait for its figures.")


@project_view(RESEARCHERS)
def three_way(request: ProjectRequest, project: Project) -> HttpResponse:
    context = with_form(request, project)
    if comparison := context.get("comparison"):
        context |= {
            "verdict": tables.verdict(comparison),
            "cautions": tables.cautions(comparison),
            "matrix": tables.matrix_table(comparison),
            "scores": tables.scores_table(comparison),
            "tests": tables.tests_table(comparison),
            "left_out": tables.left_out_table(comparison),
            "causes": causes.counts_table(comparison),
            "without_folds": without_folds(comparison),
            "queued_at_once": sending.QUEUED_AT_ONCE,
        }
    return render(request, "comparison/three_way.html", context)


def without_folds(comparison: Comparison) -> list[Run]:
    sides = {"a": comparison.a, "b": comparison.b}
    trained = [run for side, run in sides.items() if f"{side}{SEEN}" in comparison.left_out]
    return [run for run in trained if (plan := plan_of(run)) and offers_out_of_fold(plan) and not plan.out_of_fold]


@project_view(RESEARCHERS)
def as_annotators(request: ProjectRequest, project: Project) -> HttpResponse:
    context = with_form(request, project)
    if comparison := context.get("comparison"):
        runs = (comparison.b, comparison.a)
        params = {"run_ids": [run.pk for run in runs], "field": comparison.field.name, **vars(comparison.filters)}
        small = not project.annotations.all()[JUDGEMENTS_INLINE:].exists()
        stamp = [(run.name, run.predictions_changed) for run in runs]
        report = context["report"] = obtain(request, f"{peers.__name__}.peer_figures", params, small=small, stamp=stamp)
        if data := report.data:
            context |= {
                "sentences": peers.peer_sentences(data),
                "alphas": peers.peer_table(data),
                "dots": peers.peer_chart(data),
            }
    return render(request, "comparison/as_annotators.html", context)


@project_view(RESEARCHERS)
def posts(request: ProjectRequest, project: Project) -> HttpResponse:
    comparison, stored = comparison_for(request, *asked(request))
    if not comparison:
        return render(request, "comparison/base.html", with_form(request, project))
    group, cause = tables.find_group(comparison, request.GET.get("group", "0-0")), request.GET.get("cause", "")
    listed = exploring.listed(comparison, group, cause)
    page, here = paged(request, listed, PAGE_SIZE), request.get_full_path()
    cards = exploring.cards(comparison, [int(pk) for pk in page.rows])
    unexplained = list(dict.fromkeys(s.run for card in cards for s in card.runs if s.run.artifact and s.pieces is None))
    if request.method == "POST":
        for run in unexplained:
            start_explaining(run, [card.post.pk for card in cards], request.user, back=here)
        messages.success(request, "Working out which words moved the model.")
        return redirect(here)
    context = {
        "comparison": comparison,
        "report": stored,
        "group": group,
        "total": len(listed),
        "cause": cause,
        "page": page,
        "cards": cards,
        "known_causes": causes.known_causes(project),
        "unexplained": unexplained,
        "jobs": [job for run in unexplained if (job := last_job(run, here))],
    }
    return render(request, "comparison/posts.html", context)


@project_view(RESEARCHERS)
def words(request: ProjectRequest, project: Project) -> HttpResponse:
    comparison = ready(request)
    group = tables.find_group(comparison, request.GET.get("group", "0-0"))
    return render(request, "comparison/_words.html", {"words": exploring.words_table(comparison, group)})


@project_view(RESEARCHERS)
@require_POST
def tag(request: ProjectRequest, project: Project, post_id: int) -> HttpResponse:
    (a, b, _), post = asked(request), get_object_or_404(project.posts, pk=post_id)
    context: dict[str, Any] = {"post": post, "a": a, "b": b}
    try:
        cause = request.POST.get("remove") or request.POST.get("add", "")
        causes.set_cause(a, b, post, cause, present="remove" not in request.POST, user=request.user)
    except UserError as error:
        context["error"] = error
    context |= {"causes": causes.causes_of(a, b, [post.pk])[post.pk], "known_causes": causes.known_causes(project)}
    return render(request, "comparison/_causes.html", context)


@project_view(RESEARCHERS)
@require_POST
def queue(request: ProjectRequest, project: Project) -> HttpResponse:
    comparison = ready(request)
    post_ids = in_time(project, lambda: sending.disagreements(comparison.a, comparison.b, comparison.filters))
    if post_ids is None:
        return redirect(sending.start_queueing(comparison, request.user))
    messages.success(request, summary(sending.queue_disagreements(comparison.a, comparison.b, post_ids, request.user)))
    return redirect(comparison.url())


@project_view(RESEARCHERS)
@require_POST
def refer(request: ProjectRequest, project: Project) -> HttpResponse:
    comparison = ready(request)
    sent = sending.refer_label_errors(comparison)
    if not sent:
        raise UserError("No likely label error is left to send. Test posts, and posts already decided, are never sent.")
    messages.success(request, f"Sent {sent:,} likely label error{'s' * (sent != 1)} to adjudication.")
    return redirect(comparison.url())
