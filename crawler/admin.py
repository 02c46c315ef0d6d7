from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from annotation.core.errors import UserError
from crawler import services
from crawler.models import Crawl, Source


def _for_each(request: HttpRequest, sources: Iterable[Source], act: Callable[[Source], object], done: str) -> None:
    for source in sources:
        try:
            act(source)
        except UserError as error:
            messages.error(request, f"{source}: {error}")
        else:
            messages.success(request, f"{source}: {done}")


@admin.register(Source)
class SourceAdmin(admin.ModelAdmin):
    list_display = ["url", "project", "engine", "domain", "repeat_hours", "next_crawl"]
    list_filter = ["engine", "project"]
    search_fields = ["url", "domain"]
    actions = ["start", "pause", "cancel"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["project"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Its own page deletes a source, as this one would first list every page of the frontier."""
        return False

    @admin.action(description="Start or resume crawling", permissions=["change"])
    def start(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        _for_each(request, sources, services.start_crawl, "started.")

    @admin.action(description="Pause crawling", permissions=["change"])
    def pause(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        _for_each(request, sources, services.pause_crawl, "paused.")

    @admin.action(description="Cancel crawling", permissions=["change"])
    def cancel(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        _for_each(request, sources, services.cancel_crawl, "cancelled.")


@admin.register(Crawl)
class CrawlAdmin(admin.ModelAdmin):
    """A crawl is a record of what happened, so it is only read here."""

    list_display = ["__str__", "source", "status", "started", "pages", "created", "failed"]
    list_select_related = ["source", "job"]
    list_filter = ["source__project"]
    exclude = ["rules", "job"]

    @admin.display(description="State")
    def status(self, crawl: Crawl) -> str:
        return str(crawl.state.label)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
