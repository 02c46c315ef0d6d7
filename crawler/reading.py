"""Joins a source's settings to the fetcher and the parser."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings

from crawler.fetching.client import USER_AGENT, GuardedClient, NetworkFailure
from crawler.fetching.fetcher import Fetched, Fetcher, PageFailed, PageRefused
from crawler.models import Source
from crawler.parsing import discourse
from crawler.parsing.links import canonical
from crawler.parsing.pages import UnreadablePage, parse_categories, parse_page
from crawler.parsing.presets import Preset
from crawler.parsing.results import ParsedPage, Place


@contextmanager
def fetcher_for(source: Source, *, patient: bool = True) -> Iterator[Fetcher]:
    """One that is not `patient` serves a person who waits for a single page."""
    agent = f"{USER_AGENT} (+{source.contact})" if source.contact else USER_AGENT
    allowed = settings.ALLOW_PRIVATE_ADDRESSES
    with GuardedClient(allow_private=allowed, user_agent=agent, seconds=30 if patient else 10) as client:
        fetcher = Fetcher(client, source.scope, source.delay) if patient else Fetcher(client, source.scope, 0, 1)
        try:
            yield fetcher
        finally:
            fetcher.pace.stop()


class Reader:
    def __init__(self, fetcher: Fetcher, preset: Preset) -> None:
        self.fetcher = fetcher
        self.preset = preset
        self._categories: dict[str, str] | None = None if preset.engine == "discourse" else {}
        self._categories_lock = threading.Lock()

    def address(self, url: str) -> str:
        """What to fetch for an address from the browser."""
        url = canonical(url, self.preset) or url
        return discourse.api_url(url, self.preset) if self.preset.engine == "discourse" else url

    def fetch(self, url: str) -> Fetched:
        """All the waiting is here, and threads may share it."""
        fetched = self.fetcher.get(url)
        with self._categories_lock:
            if self._categories is None:
                self._categories = self._category_names(fetched.url)
        return fetched

    def parse(self, fetched: Fetched, known: Place | None = None) -> ParsedPage:
        page = parse_page(fetched.text, canonical(fetched.url, self.preset) or fetched.url, self.preset, known)
        page.place.subforum = (self._categories or {}).get(page.place.subforum, page.place.subforum)
        return page

    def _category_names(self, url: str) -> dict[str, str]:
        """Where the forum withholds them, a subforum goes by its category's number."""
        with suppress(PageFailed, PageRefused, NetworkFailure, UnreadablePage):
            return parse_categories(self.fetcher.get(discourse.categories_url(url)).text)
        return {}
