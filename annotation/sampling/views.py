import re
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, RESEARCHERS, ProjectRequest, project_view
from annotation.browse.filters import PostFilter
from annotation.browse.forms import FilterForm
from annotation.browse.listing import post_list_page
from annotation.core.errors import UserError
from annotation.display.paging import paged
from annotation.models import Batch, Project
from annotation.posts import post_count
from annotation.queue.filling import plan_of
from annotation.queue.services import delete_batch
from annotation.sampling import progress, services, splitting, tables
from annotation.sampling.forms import DesignForm, PlanForm, SplitForm
from annotation.stored.services import obtain

# With more posts than these, a job does the work.
MAX_LIVE_FRAME = 50_000
MAX_LIVE_BATCH = 10_000


@project_view(RESEARCHERS)
def batch_list(request: ProjectRequest, project: Project) -> HttpResponse:
    page = paged(request, project.batches.order_by("-pk"), 25)
    return render(request, "sampling/batches.html", {"page": page, "standings": progress.standings(page.rows)})


@project_view(RESEARCHERS)
def new_batch(request: ProjectRequest, project: Project) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    among = FilterForm(project, posted or request.GET)
    design = DesignForm(project, posted, initial=request.GET.dict())
    plan = PlanForm(project, posted, initial={"name": services.next_name(project)} | request.GET.dict())
    context: dict[str, Any] = {"among": among, "design": design, "plan": plan, "total": post_count(project)}
    if posted and all([among.is_valid(), design.is_valid(), plan.is_valid()]):
        settings: dict[str, Any] = {
            "name": plan.cleaned_data["name"],
            "among": among.post_filter(),
            "plan": plan.plan(),
        }
        if context["total"] > MAX_LIVE_FRAME:
            job = services.start_drawing(project, design.design(), **settings, user=request.user)
            messages.success(request, f"Started drawing “{settings['name']}”.")
            return redirect(job)
        try:
            batch = services.draw_batch(project, design.design(), **settings, user=request.user)
        except UserError as error:
            context["error"] = error
        else:
            messages.success(request, services.summary(batch))
            return redirect("batch", project.pk, batch.pk)
    return render(request, "sampling/new.html", context)


@project_view(RESEARCHERS)
def batch_page(request: ProjectRequest, project: Project, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(project.batches, pk=batch_id)
    if pair := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})", request.GET.get("pair", "")):
        post_ids = progress.shared_posts(batch, int(pair[1]), int(pair[2]))
        return post_list_page(request, project, post_ids, f"Posts of “{batch.name}” that this pair shares")
    [standing] = progress.standings([batch])
    plan = plan_of(project, batch)
    report = obtain(
        request,
        f"{progress.__name__}.overlaps",
        {"batch_id": batch.pk},
        small=standing.posts <= MAX_LIVE_BATCH,
        stamp=[plan, standing.posts, batch.purpose != services.REGULAR and progress.judgements(batch).count()],
    )
    context: dict[str, Any] = {
        "batch": batch,
        "standing": standing,
        "how": standing.how,
        "plan": plan,
        "team": batch.team.order_by("name"),
        "settings": DesignForm.described(project, batch),
        "strata": tables.strata_table(batch),
        "posts_url": PostFilter(batch=batch.pk).url(project),
        "by_hand": batch.method not in Batch.QUEUES_OWN,
        "report": report,
    }
    if report.data and report.data["people"]:
        context |= {"people": tables.people_table(batch, report.data), "pairs": tables.pair_tables(report.data)}
        context["sentence"] = tables.overlap_sentence(report.data)
    return render(request, "sampling/batch.html", context)


def own_batch(project: Project, batch_id: int) -> Batch:
    """The queue's two batches follow the project's settings."""
    return get_object_or_404(project.batches.exclude(method__in=Batch.QUEUES_OWN), pk=batch_id)


@project_view(ADMINS)
def edit_plan(request: ProjectRequest, project: Project, batch_id: int) -> HttpResponse:
    batch = own_batch(project, batch_id)
    form = PlanForm.of(batch, request.POST or None)
    if form.is_valid():
        batch.name = services.batch_name(form.cleaned_data["name"])
        services.set_plan(batch, form.plan())
        messages.success(request, f"Saved the plan of “{batch.name}”. Posts that people have begun on keep theirs.")
        return redirect("batch", project.pk, batch.pk)
    return render(request, "sampling/plan.html", {"batch": batch, "plan": form})


@project_view(ADMINS)
@require_POST
def pause(request: ProjectRequest, project: Project, batch_id: int) -> HttpResponse:
    batch = own_batch(project, batch_id)
    services.set_paused(batch, request.POST.get("paused") == "yes")
    messages.success(request, f"{'Paused' if batch.paused else 'Resumed'} the batch “{batch.name}”.")
    return redirect("batch", project.pk, batch.pk)


@project_view(ADMINS)
@require_POST
def delete(request: ProjectRequest, project: Project, batch_id: int) -> HttpResponse:
    batch = own_batch(project, batch_id)
    delete_batch(batch)
    messages.success(request, f"Deleted the batch “{batch.name}”. Its posts stay in the project.")
    return redirect("batches", project.pk)


@project_view(RESEARCHERS)
def splits(request: ProjectRequest, project: Project) -> HttpResponse:
    context = {"splits": tables.splits_table(project), "fixed": splitting.why_fixed(project)}
    last = project.jobs.filter(handler=splitting.HANDLER).order_by("-pk").first()
    return render(request, "sampling/splits.html", context | {"job": last, "total": post_count(project)})


@project_view(ADMINS)
def resplit(request: ProjectRequest, project: Project) -> HttpResponse:
    form = SplitForm(request.POST or None)
    if form.is_valid():
        splitting.start_resplitting(project, request.user, **form.settings())
        messages.success(request, "Started splitting the posts again.")
        return redirect("splits", project.pk)
    return render(request, "sampling/resplit.html", {"form": form, "fixed": splitting.why_fixed(project)})
