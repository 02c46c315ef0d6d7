from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.browse import details
from annotation.browse.filters import UNNAMED, PostFilter
from annotation.browse.forms import FilterForm, read_filter
from annotation.browse.listing import PAGE_SIZE, post_rows
from annotation.display.paging import Page, paged
from annotation.models import Post, Project
from annotation.posts import post_count
from annotation.sampling.methods import how_drawn

# Checking this many posts, or counting this many of a search's matches, takes milliseconds.
FEW_POSTS, FEW_MATCHES = 20_000, 3000
ORDERS: dict[str, tuple[str, list[Any]]] = {
    "": ("As added", ["pk"]),
    "last": ("Last added first", ["-pk"]),
    "time": ("Oldest first", [F("time").asc(nulls_last=True), "pk"]),
    "recent": ("Newest first", [F("time").desc(nulls_last=True), "pk"]),
    "random": ("Shuffled", ["lottery"]),
}
RUN_ORDERS: dict[str, tuple[str, list[Any]]] = {
    "score": ("Highest score first", [F("predictions__score").desc(nulls_last=True), "pk"]),
    "low": ("Lowest score first", [F("predictions__score").asc(nulls_last=True), "pk"]),
}


@project_view(RESEARCHERS)
def post_list(request: ProjectRequest, project: Project) -> HttpResponse:
    form, total = FilterForm(project, request.GET), post_count(project)
    context: dict[str, Any] = {
        "form": form,
        "total": total,
        "orders": ORDERS | (RUN_ORDERS if request.GET.get("run") else {}),
    }
    if not form.is_valid():
        return render(request, "browse/posts.html", context, status=400)
    chosen = form.post_filter()
    page, count = page_and_count(request, chosen, total)
    results = {
        "chosen": chosen,
        "chips": [(words, rest.url(project)) for words, rest in form.chips()],
        "page": page,
        "rows": post_rows(project, page.rows, query=chosen.q, run_id=chosen.run),
        "count": count,
    }
    return render(request, "browse/posts.html", context | results)


def page_and_count(request: ProjectRequest, chosen: PostFilter, total: int) -> tuple[Page, int | None]:
    """The count is None where it would be slow. The page then fetches it once it is shown."""
    project, order = request.project, request.GET.get("order", "")
    ids = in_order(chosen.posts(project), chosen, order).values_list("pk", flat=True)
    if not chosen.given():
        return paged(request, ids, PAGE_SIZE), total
    if total <= FEW_POSTS or chosen.narrow:
        first = list(ids[:FEW_MATCHES])
        if len(first) < FEW_MATCHES:
            return paged(request, first, PAGE_SIZE), len(first)
    elif not order and (page := paged(request, early_matches(project, chosen), PAGE_SIZE)).has_next:
        return page, None
    page = paged(request, ids, PAGE_SIZE)
    return page, None if page.has_next else (page.number - 1) * PAGE_SIZE + len(page.rows)


def early_matches(project: Project, chosen: PostFilter) -> QuerySet[Post, int]:
    """The first posts usually fill the page, and then the project's other labels need not be read."""
    first = project.posts.order_by("pk").values_list("pk", flat=True)[0]
    return chosen.posts(project, few=True).filter(pk__lt=first + FEW_POSTS).order_by("pk").values_list("pk", flat=True)


def in_order(posts: QuerySet[Post], chosen: PostFilter, order: str) -> QuerySet[Post]:
    if chosen.thread and not order:
        return posts.order_by("position", "pk")
    orders = ORDERS | (RUN_ORDERS if chosen.run else {})
    return posts.order_by(*orders.get(order, ORDERS[""])[1])


@project_view(RESEARCHERS)
def post_total(request: ProjectRequest, project: Project) -> HttpResponse:
    return render(request, "browse/count.html", {"count": read_filter(project, request.GET).posts(project).count()})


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
