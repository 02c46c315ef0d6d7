"""The job that works through a crawl's frontier."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.utils import timezone
from filelock import FileLock, Timeout

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.jobs.services import open_jobs
from annotation.queue.yielding import in_turns
from crawler.fetching.client import NetworkFailure
from crawler.fetching.fetcher import Fetched, PageRefused, SiteUnavailable
from crawler.fetching.guard import PrivateAddress
from crawler.frontier import Frontier
from crawler.models import Crawl, Page
from crawler.parsing.links import digest, site_of
from crawler.parsing.results import Place
from crawler.reading import Reader, fetcher_for
from crawler.services import HANDLER
from crawler.storing import Visit, store

PAGES_AT_A_TIME = 32
PAGES_A_TURN = 2
CONNECTIONS_WITHOUT_DELAY = 4
SECONDS_BETWEEN_COMMITS = 1
TURNS_PER_PAGE = 2
FAILURES_IN_A_ROW = 5


def run_crawl(reporter: Reporter, crawl_id: int, max_pages: int | None = None) -> dict[str, Any]:
    crawl = Crawl.objects.select_related("source__project").filter(pk=crawl_id).first()
    if not crawl or crawl.cancelled:
        raise UserError("This crawl was cancelled. Start a new one from its source.")
    with _only_crawl_of(site_of(crawl.source.url), reporter):
        crawl.refresh_from_db()
        if not crawl.ended:
            crawl.job = open_jobs(crawl.source.project, HANDLER).filter(params__crawl_id=crawl_id).order_by("pk").last()
            crawl.save(update_fields=["job"])
            with fetcher_for(crawl.source) as fetcher:
                _Run(crawl, Reader(fetcher, crawl.source.preset), reporter).work(max_pages or sys.maxsize)
    for note in crawl.notes:
        reporter.log(f"Warning: {note}")
    counts = ("pages", "created", "existing", "empty", "failed", "refused", "waiting")
    return {name: getattr(crawl, name) for name in counts} | {
        "warnings": crawl.notes,
        "summary": f"Pages read: {crawl.pages:,}. New posts: {crawl.created:,}.",
        "url": crawl.source.get_absolute_url(),
    }


@contextmanager
def _only_crawl_of(site: str, reporter: Reporter) -> Iterator[None]:
    """Two crawls of one host would halve its delay. The system frees this lock the moment its holder is killed."""
    lock = FileLock(settings.WORKBENCH_HOME / "locks" / f"crawl-{digest([site])}")
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=0.5)
        if not lock.is_locked:
            reporter.progress(0, 0, "Waiting for another crawl of this host to end")
    try:
        yield
    finally:
        lock.release()


class _Run:
    """Threads fetch, while this thread parses and stores the pages in the frontier's order."""

    def __init__(self, crawl: Crawl, reader: Reader, reporter: Reporter) -> None:
        self.crawl, self.reader, self.reporter = crawl, reader, reporter
        self.frontier = Frontier(crawl.source)
        self.start_url = reader.address(crawl.source.url)
        self.visits: list[Visit] = []
        self.committed = time.monotonic()
        self.retries_before = crawl.retries
        self.failures_in_a_row = 0

    def work(self, max_pages: int) -> None:
        self.frontier.prepare(self.crawl, self.start_url)
        threads = ThreadPoolExecutor(1 if self.crawl.source.delay else CONNECTIONS_WITHOUT_DELAY)
        try:
            while pages := self.frontier.waiting(min(PAGES_AT_A_TIME, max_pages)):
                max_pages -= len(pages)
                for page, future in [(page, threads.submit(self.reader.fetch, page.url)) for page in pages]:
                    self._wait_for(future)
                    self._visit(page, future)
                self._commit()
        except UserError:
            self._commit()
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        if not self.frontier.waiting(1):
            self.crawl.ended = timezone.now()
            self.crawl.save(update_fields=["ended"])

    def _wait_for(self, future: Future[Fetched]) -> None:
        while True:
            if time.monotonic() - self.committed > SECONDS_BETWEEN_COMMITS:
                self._commit()
            if wait([future], timeout=0.25).done:
                return

    def _visit(self, page: Page, future: Future[Fetched]) -> None:
        try:
            parsed = self.reader.parse(future.result(), Place(**page.place))
        except (PrivateAddress, SiteUnavailable):
            raise
        except UserError as error:
            self._note_failure(page, error)
            return
        page.state = Page.State.READ if parsed.matched else Page.State.UNMATCHED
        page.problem = "" if parsed.matched else parsed.warnings[-1]
        self.failures_in_a_row = 0
        self.visits.append((page, parsed))

    def _note_failure(self, page: Page, error: UserError) -> None:
        if page.url == self.start_url:
            raise UserError(f"The start page {page.url} cannot be crawled. {error}") from error
        page.attempts += 1
        page.problem = str(error)
        self.visits.append((page, None))
        if isinstance(error, NetworkFailure) and page.attempts < TURNS_PER_PAGE:
            self.failures_in_a_row += 1
            if self.failures_in_a_row >= FAILURES_IN_A_ROW:
                raise SiteUnavailable(f"{FAILURES_IN_A_ROW} pages in a row failed. {error} Resume the crawl later.")
        else:
            page.state = Page.State.REFUSED if isinstance(error, PageRefused) else Page.State.FAILED
            if page.state == Page.State.FAILED:
                self.reporter.log(f"{page.url}: {error}")

    def _commit(self) -> None:
        crawl, fetcher, now = self.crawl, self.reader.fetcher, time.monotonic()
        crawl.seconds += now - self.committed
        crawl.retries = self.retries_before + fetcher.retries
        visits, self.visits, self.committed = self.visits, [], now
        for part in in_turns(visits, PAGES_A_TURN):
            store(crawl, self.frontier, list(part))
        if (pause := fetcher.pace.seconds_to_wait) > fetcher.pace.delay + 2:
            self.reporter.progress(0, 0, f"The forum is busy. Waiting {pause:.0f} s")
        else:
            message = f"Pages read: {crawl.pages:,}, new posts: {crawl.created:,}"
            self.reporter.progress(crawl.pages, crawl.pages + crawl.waiting, message)
