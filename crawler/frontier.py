"""The pages that a source has read and has yet to read."""

from collections.abc import Iterable
from dataclasses import asdict

from django.db import transaction

from annotation import sql
from annotation.core.chunks import chunked
from crawler.models import Crawl, Page, Source
from crawler.parsing.links import page_key
from crawler.parsing.results import ParsedPage, Place


class Frontier:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.scope = source.scope

    def prepare(self, crawl: Crawl, start_url: str) -> None:
        """Lines up a new crawl's pages; a resumed one keeps its own. Safe to repeat after an interruption."""
        source = self.source
        if crawl.rules != source.rules:
            afresh = crawl.everything or source.pages_rules != source.rules
            stale = source.pages.all() if afresh else source.pages.exclude(complete=True, state=Page.State.READ)
            for ids in chunked(list(stale.values_list("pk", flat=True))):
                pages = Page.objects.filter(pk__in=ids)
                if afresh:
                    pages.delete()
                else:
                    pages.update(state=Page.State.WAITING, attempts=0, fingerprint="", problem="")
            with transaction.atomic():
                self.add([self._page(start_url)])
                crawl.rules = source.pages_rules = source.rules
                source.save(update_fields=["pages_rules"])
                crawl.save(update_fields=["rules"])
        crawl.waiting = source.pages.filter(state=Page.State.WAITING).count()

    def waiting(self, count: int) -> list[Page]:
        """A page that met trouble gets its second turn after all the others."""
        return list(self.source.pages.filter(state=Page.State.WAITING).order_by("attempts", "pk")[:count])

    def seen(self, fingerprints: list[str]) -> set[str]:
        return set(self.source.pages.filter(fingerprint__in=fingerprints).values_list("fingerprint", flat=True))

    def links(self, page: Page, parsed: ParsedPage) -> list[Page]:
        """The pages in scope that a page leads to."""
        found = [self._page(url) for url in parsed.forums + parsed.threads if not self.scope.objection(url)]
        following = [self._page(url, parsed.place, complete=True) for url in parsed.parts]
        if parsed.next and parsed.posts:
            place = Place(parsed.place.thread, parsed.place.title, parsed.place.subforum, parsed.posts[-1].position)
            following.append(self._page(parsed.next, place, previous=page.pk))
        elif parsed.next:
            following.append(self._page(parsed.next))
        return [link for link in following if not self.scope.objection(link.url, continues=True)] + found

    def add(self, pages: Iterable[Page]) -> int:
        """Returns how many were new."""
        added = 0
        for chunk in chunked(pages):
            new = {page.key: page for page in chunk}
            for key in self.source.pages.filter(key__in=list(new)).values_list("key", flat=True):
                del new[key]
            added += len(Page.objects.bulk_create(new.values(), ignore_conflicts=True))
        return added

    def record(self, pages: list[Page], completed: list[int]) -> None:
        for page in pages:
            sql.execute(
                "UPDATE crawler_page SET state = %s, attempts = %s, fingerprint = %s, problem = %s WHERE id = %s",
                [str(page.state), page.attempts, page.fingerprint, page.problem, page.pk],
            )
        Page.objects.filter(pk__in=completed).update(complete=True)

    def _page(self, url: str, place: Place | None = None, previous: int | None = None, complete: bool = False) -> Page:
        return Page(
            source_id=self.source.pk,
            key=page_key(url),
            url=url,
            place=asdict(place) if place else {},
            previous=previous,
            complete=complete,
        )
