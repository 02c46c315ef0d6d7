"""Fetches one site's pages politely: robots.txt by RFC 9309, a delay, Retry-After and back-off."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from protego import Protego

from annotation.core.errors import UserError
from crawler.fetching.client import PRODUCT, GuardedClient, NetworkFailure, Reply
from crawler.fetching.pace import Pace, retry_after
from crawler.parsing.links import Scope, canonical
from crawler.parsing.pages import MAX_PAGE_BYTES, decode
from crawler.parsing.presets import PRESETS

MAX_REDIRECTS = 5
MAX_ROBOTS_BYTES = 512 * 1024
ROBOTS_LIFETIME = 24 * 3600
LONGEST_WAIT = 3600
SHORTEST_BACK_OFF = 0.05
REDIRECTS = {301, 302, 303, 307, 308}


class PageRefused(UserError):
    """Our own rules or the site's keep us from this page."""


class PageFailed(UserError):
    """The page cannot be had, and asking again would not help."""


class SiteUnavailable(UserError):
    """Nothing more may be fetched from the site for now."""


@dataclass(frozen=True)
class Fetched:
    url: str  # After redirects.
    text: str


class Fetcher:
    def __init__(self, client: GuardedClient, scope: Scope, delay: float, attempts: int = 5) -> None:
        self.pace = Pace(delay)
        self.retries = 0
        self._client = client
        self._scope = scope
        self._attempts = attempts
        self._robots: dict[str, tuple[float, Protego]] = {}
        self._robots_lock = threading.Lock()

    def get(self, url: str) -> Fetched:
        url, reply = self._follow(url, MAX_PAGE_BYTES, self._check_allowed)
        if reply.status != 200:
            raise PageFailed(_answered(reply))
        if reply.truncated:
            raise PageFailed(f"The page is larger than the limit of {MAX_PAGE_BYTES // 2**20} MB.")
        try:
            return Fetched(url, reply.body.decode(reply.encoding, "replace") if reply.encoding else decode(reply.body))
        except (LookupError, UnicodeError) as error:
            raise PageFailed(f"The page's encoding, {reply.encoding}, is not one for text.") from error

    def _follow(self, url: str, max_bytes: int, check: Callable[[str], None]) -> tuple[str, Reply]:
        for _ in range(MAX_REDIRECTS + 1):
            check(url)
            reply = self._request(url, max_bytes)
            if reply.status not in REDIRECTS:
                return url, reply
            # The session id stays in: some forums redirect until they get it back.
            location = reply.headers.get("location", "")
            if not location or not canonical(location, PRESETS["custom"], url):
                raise PageFailed("The page redirects to something that is not a web address.")
            url = urljoin(url, location)
        raise PageFailed(f"The page redirects more than {MAX_REDIRECTS} times.")

    def _request(self, url: str, max_bytes: int) -> Reply:
        """Trouble holds back every request to the host, for twice as long each time."""
        for attempt in range(self._attempts):
            self.retries += attempt > 0
            with self.pace.turn():
                try:
                    reply = self._client.request("GET", url, max_bytes=max_bytes)
                except NetworkFailure as error:
                    problem, asked = str(error), 0.0
                else:
                    if reply.status not in (408, 429) and reply.status < 500:
                        return reply
                    problem, asked = _answered(reply), retry_after(reply.headers.get("retry-after", ""))
                if asked > LONGEST_WAIT:
                    self.pace.hold(LONGEST_WAIT)
                    raise SiteUnavailable(f"The forum asks us to wait {asked / 3600:.1f} hours. Resume after that.")
                self.pace.hold(max(asked, max(self.pace.delay, SHORTEST_BACK_OFF) * 2**attempt))
        raise NetworkFailure(problem)

    def _check_allowed(self, url: str) -> None:
        address = canonical(url, PRESETS["custom"])
        if objection := self._scope.objection(address, continues=True) if address else "not a web address":
            raise PageRefused(f"It leads to {url}, which is {objection}.")
        if not self._rules_for(url).can_fetch(url, PRODUCT):
            raise PageRefused("The site's robots.txt forbids this page.")

    def _rules_for(self, url: str) -> Protego:
        parts = urlsplit(url)
        address = f"{parts.scheme}://{parts.netloc}/robots.txt"
        with self._robots_lock:
            if address not in self._robots or self._robots[address][0] < time.monotonic():
                rules = Protego.parse(self._robots_text(address))
                self._robots[address] = (time.monotonic() + ROBOTS_LIFETIME, rules)
                self.pace.delay = max(self.pace.delay, min(rules.crawl_delay(PRODUCT) or 0, LONGEST_WAIT))
            return self._robots[address][1]

    def _robots_text(self, address: str) -> str:
        """A missing file allows everything, and one that cannot be reached forbids everything."""
        try:
            # RFC 9309 has these redirects followed to other hosts too. The address guard still applies.
            _, reply = self._follow(address, MAX_ROBOTS_BYTES, lambda url: None)
        except PageFailed:
            return ""
        except NetworkFailure as error:
            raise SiteUnavailable(f"{address} cannot be read, so nothing may be crawled. {error}") from error
        return reply.body.decode("utf-8-sig", "replace") if 200 <= reply.status < 300 else ""


def _answered(reply: Reply) -> str:
    return f"The server answered with status {reply.status}."
