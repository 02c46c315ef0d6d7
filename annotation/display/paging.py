from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

MAX_PAGE = 1_000_000


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool


def number_in(request: HttpRequest, name: str) -> int | None:
    """A whole number from the query string, cut to what a database takes."""
    text = request.GET.get(name, "")
    return int(text[:18]) if text.isdecimal() else None


def page_number(request: HttpRequest) -> int:
    return min(number_in(request, "page") or 1, MAX_PAGE)


def paged(request: HttpRequest, items: Any, size: int = 50) -> Page:
    """The rows of `?page=`. Unlike Django's paginator it counts nothing, so it is as quick on a million rows."""
    number = page_number(request)
    rows = list(items[(number - 1) * size : number * size + 1])
    return Page(rows[:size], number, len(rows) > size)
