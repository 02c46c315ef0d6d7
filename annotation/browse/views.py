from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.browse import details, finding
from annotation.browse.filters import PostFilter
from annotation.browse.forms import FilterForm, read_filter
from annotation.browse.listing import post_rows
from annotation.domains import UNNAMED
from annotation.models import Post, Project
from annotation.posts import post_count
from annotation.sampling.methods import how_drawn
from annotation.stored.lookups import look_up


@project_view(RESEARCHERS)
def post_list(request: ProjectRequest, project: Project) -> HttpResponse:
    form, total = FilterForm(project, request.GET), post_count(project)
    context: dict[str, Any] = {
        "form": form,
        "total": total,
        "orders": finding.ORDERS | (finding.RUN_ORDERS if request.GET.get("run") else {}),
    }
    if not form.is_valid():
        return render(request, "browse/posts.html", context, status=400)
    chosen = form.post_filter()
    found = finding.find(request, chosen)
    results = {
        "chosen": chosen,
        "chips": [(words, rest.url(project)) for words, rest in form.chips()],
        "page": found.page,
        "rows": post_rows(project, found.page.rows, query=chosen.q, run_id=chosen.run),
        "count": found.count,
        "lookup": found.lookup,
    }
    return render(request, "browse/posts.html", context | results)


@project_view(RESEARCHERS)
def post_total(request: ProjectRequest, project: Project) -> HttpResponse:
    lookup = look_up(request, f"{finding.__name__}.count_posts", query=read_filter(project, request.GET).query())
    return render(request, "browse/total.html", {"lookup": lookup})


@project_view(RESEARCHERS)
def post_page(request: ProjectRequest, project: Project, post_id: int) -> HttpResponse:
    post = get_object_or_404(project.posts, pk=post_id)
    domain = post.domain or UNNAMED
    copies = Post.objects.filter(duplicate_group=post.duplicate_group, project=project).exclude(pk=post.pk)
    decisions = post.adjudications.select_related("decided_by").order_by("pk")
    context = {
        "post": post,
        "links": {
            "domain": PostFilter(domain=domain).url(project),
            "subforum": PostFilter(domain=domain, subforum=post.subforum).url(project),
            "thread": PostFilter(domain=domain, thread=post.thread).url(project),
            "author": PostFilter(author=post.author).url(project),
        },
        "meta": list(post.meta.items()),
        "thread": details.thread_around(post),
        "copies": [] if post.duplicate_group is None else copies.only("external_id", "split")[:20],
        "answers": details.answers_table(project, post),
        "history": details.history(project, post),
        "decisions": [(decision, details.answers_text(project.scheme, decision.answers)) for decision in decisions],
        "skips": post.skips.select_related("annotator"),
        "predictions": details.predictions_of(project, post),
        "draws": [(draw, how_drawn(draw.batch)) for draw in post.draws.select_related("batch").order_by("pk")],
    }
    return render(request, "browse/post.html", context)
