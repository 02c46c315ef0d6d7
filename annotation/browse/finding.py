"""A page of a filter's posts, and their number, however many posts there are to look through."""

from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet, Sum

from annotation.access import ProjectRequest
from annotation.browse.filters import PostFilter
from annotation.browse.forms import read_filter
from annotation.browse.listing import PAGE_SIZE
from annotation.display.paging import Page, page_number, paged
from annotation.models import Post, Project
from annotation.posts import post_count
from annotation.stored import lookups
from annotation.stored.models import StoredReport

# Counting this many of a search's matches takes milliseconds. A job finds as many, for the pages that follow.
FEW_MATCHES = 100 * PAGE_SIZE
# Among this many posts, the index soon gives every match of even the commonest word.
SEARCHED_WHOLE = 200_000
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


@dataclass(frozen=True)
class Found:
    page: Page
    # None where counting could be slow. The page then fetches it once it is shown.
    count: int | None
    # Set when a job had to look.
    lookup: StoredReport | None = None


def find(request: ProjectRequest, chosen: PostFilter) -> Found:
    order = request.GET.get("order", "")
    if found := lookups.in_time(request.project, lambda: find_here(request, chosen, order)):
        return found
    number = page_number(request)
    blocks, start = divmod((number - 1) * PAGE_SIZE, FEW_MATCHES)
    lookup = lookups.by_job(
        request, f"{__name__}.matches", query=chosen.query(), order=order, start=blocks * FEW_MATCHES
    )
    data = lookup.data or {"ids": [], "count": 0}
    page = Page(data["ids"][start : start + PAGE_SIZE], number, has_next=data["count"] > number * PAGE_SIZE)
    return Found(page, data["count"], lookup)


def find_here(request: ProjectRequest, chosen: PostFilter, order: str) -> Found:
    project, ids = request.project, ids_in_order(request.project, chosen, order)
    if (count := tallied(project, chosen)) is not None:
        return Found(paged(request, ids, PAGE_SIZE), count)
    total = post_count(project)
    many = total > (SEARCHED_WHOLE if chosen.narrow else lookups.FEW_POSTS)
    as_added = not (order or chosen.thread)
    if many and as_added and (page := paged(request, early_matches(project, chosen), PAGE_SIZE)).has_next:
        return Found(page, None)
    if chosen.narrow or not many:
        first = list(ids[:FEW_MATCHES])
        page = paged(request, first, PAGE_SIZE)
        if len(first) < FEW_MATCHES or page.has_next:
            return Found(page, len(first) if len(first) < FEW_MATCHES else None)
    page = paged(request, ids, PAGE_SIZE)
    return Found(page, None if page.has_next else (page.number - 1) * PAGE_SIZE + len(page.rows))


def early_matches(project: Project, chosen: PostFilter) -> QuerySet[Post, int]:
    """The first posts usually fill the page, and then the other posts' words and labels need not be read."""
    end = project.posts.order_by("pk").values_list("pk", flat=True)[0] + lookups.FEW_POSTS
    return chosen.posts(project, below=end).order_by("pk").values_list("pk", flat=True)


def ids_in_order(project: Project, chosen: PostFilter, order: str) -> QuerySet[Post, int]:
    orders = ORDERS | (RUN_ORDERS if chosen.run else {})
    columns = ["position", "pk"] if chosen.thread and not order else orders.get(order, ORDERS[""])[1]
    return chosen.posts(project).order_by(*columns).values_list("pk", flat=True)


def tallied(project: Project, chosen: PostFilter) -> int | None:
    """The count, where the filter is no finer than the project's tallies."""
    if chosen.given().keys() - {"domain", "split"}:
        return None
    return project.tallies.filter(*chosen.of_the_post(project)).aggregate(posts=Sum("posts"))["posts"] or 0


def count_posts(project: Project, query: str) -> int:
    chosen = read_filter(project, query)
    return chosen.posts(project).count() if (count := tallied(project, chosen)) is None else count


def matches(project: Project, query: str, order: str, start: int) -> dict[str, Any]:
    ids = list(ids_in_order(project, read_filter(project, query), order)[start : start + FEW_MATCHES])
    return {"ids": ids, "count": len(ids) if not start and len(ids) < FEW_MATCHES else count_posts(project, query)}
