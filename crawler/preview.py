"""Reads one page of a source and stores nothing."""

import threading
from dataclasses import dataclass

from annotation.core.errors import UserError
from crawler.fetching.pace import Stopped
from crawler.models import Source
from crawler.parsing.presets import suggest_engine
from crawler.parsing.results import ParsedPage
from crawler.reading import Reader, fetcher_for

LONGEST_WAIT = 20


@dataclass(frozen=True)
class Link:
    kind: str
    url: str
    objection: str


@dataclass(frozen=True)
class Preview:
    url: str
    page: ParsedPage
    links: list[Link]


def preview(source: Source, url: str = "") -> Preview:
    """The start page, or another `url` of the source. A source without an engine is given the one that fits."""
    url = url or source.url
    with fetcher_for(source, patient=False) as fetcher:
        timer = threading.Timer(LONGEST_WAIT, fetcher.pace.stop)
        timer.start()
        try:
            fetched = None if source.engine else fetcher.get(url)
            if fetched:
                source.engine = _engine_of(source, fetched.text)
            reader = Reader(fetcher, source.preset)
            if not fetched or source.engine == "discourse":
                fetched = reader.fetch(reader.address(url))
        except Stopped:
            raise UserError("The forum asks for longer pauses than a test can wait. Crawl a few pages.") from None
        finally:
            timer.cancel()
    page = reader.parse(fetched)
    return Preview(fetched.url, page, _links(source, page))


def _engine_of(source: Source, markup: str) -> str:
    if engine := suggest_engine(markup) or ("custom" if source.selectors.get("body") else None):
        return engine
    raise UserError("The page is not from an engine that has a preset. Choose an engine, or give custom selectors.")


def _links(source: Source, page: ParsedPage) -> list[Link]:
    scope = source.scope
    following = [*filter(None, [page.next]), *page.parts]
    return [
        *(Link("Next page", url, scope.objection(url, continues=True)) for url in following),
        *(Link("Subforum", url, scope.objection(url)) for url in page.forums),
        *(Link("Thread", url, scope.objection(url)) for url in page.threads),
    ]
