from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

MAX_PAGE = 1_000_000


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool


def page_number(request: HttpRequest) -> int:
    wanted = request.GET.get("page", "")
    return min(max(int(wanted[:9]), 1), MAX_PAGE) if wanted.isdecimal() else 1


def paged(request: HttpRequest, items: Any, size: int = 50) -> Page:
    """The rows of `?page=`. Unlike Django's paginator it counts nothing, so it is as quick on a million rows."""
    number = page_number(request)
    rows = list(items[(number - 1) * size : number * size + 1])
    return Page(rows[:size], number, len(rows) > size)
