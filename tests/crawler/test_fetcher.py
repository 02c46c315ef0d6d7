from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from benchmarks.forum import Answer
from crawler.fetching import fetcher as fetching
from crawler.fetching.client import GuardedClient, NetworkFailure
from crawler.fetching.fetcher import Fetcher, PageFailed, PageRefused, SiteUnavailable
from crawler.fetching.pace import Pace, Stopped, retry_after
from crawler.parsing.links import Scope


@pytest.fixture
def waits(monkeypatch):
    """The pauses that were asked for. None is really waited out."""
    asked = []
    monkeypatch.setattr(Pace, "hold", lambda self, seconds: asked.append(seconds))
    return asked


@pytest.fixture
def site(serve, waits):
    with ExitStack() as stack:

        def start(pages, delay=0):
            server = serve(pages)
            client = stack.enter_context(GuardedClient(allow_private=True))
            fetcher = Fetcher(client, Scope(server.url), delay)
            return server, lambda path: fetcher.get(server.url + path).text

        yield start


def redirect(location):
    return Answer(status=301, headers={"Location": location})


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        ("User-agent: *\nDisallow: /a", False),
        ("\ufeffUser-agent: *\r\nDisallow: /a", False),
        ("User-agent: *\nDisallow: /\nAllow: /a/", True),
        ("User-agent: *\nDisallow: /*.php$", False),
        ("User-agent: *\nAllow: /\n\nUser-agent: hatespeechworkbench\nDisallow: /", False),
        ("User-agent: other\nDisallow: /", True),
        pytest.param("#\n" * 250_000 + "User-agent: *\nDisallow: /", False, id="500 kB"),
        (Answer("User-agent: *\nDisallow: /", 403), True),
        (redirect("/rules"), False),
        (redirect("/robots.txt"), True),
    ],
)
def test_robots_rules(site, robots, allowed):
    server, get = site({"/robots.txt": robots, "/rules": "User-agent: *\nDisallow: /", "/a/b.php": "page"})
    if allowed:
        assert get("/a/b.php") == "page"
    else:
        with pytest.raises(PageRefused, match="robots.txt"):
            get("/a/b.php")
        assert "/a/b.php" not in server.paths


@pytest.mark.parametrize("robots", [Answer(status=503), Answer("User-agent: *", drop=True)])
def test_unreachable_robots_forbids_everything(site, robots):
    server, get = site({"/robots.txt": robots, "/": "page"})
    with pytest.raises(SiteUnavailable):
        get("/")
    assert set(server.paths) == {"/robots.txt"}


@pytest.mark.parametrize(("lifetime", "reads"), [(fetching.ROBOTS_LIFETIME, 1), (-1, 2)])
def test_robots_is_read_again_only_when_old(site, monkeypatch, lifetime, reads):
    monkeypatch.setattr(fetching, "ROBOTS_LIFETIME", lifetime)
    server, get = site({"/": "page"})
    get("/"), get("/")
    assert server.paths.count("/robots.txt") == reads


def test_the_delay_follows_every_answer_and_robots_may_lengthen_it(site, waits):
    server, get = site({"/robots.txt": "User-agent: *\nCrawl-delay: 7", "/": "page"}, delay=2)
    get("/")
    assert waits == [2, 7]
    assert server.requests[-1][1]["User-Agent"].startswith("HateSpeechWorkbench/")


def test_trouble_backs_off_and_obeys_retry_after(site, waits):
    busy = Answer(status=429, headers={"Retry-After": "90"})
    _, get = site({"/": [Answer(status=500), Answer("half a page", drop=True), busy, "page"]})
    assert get("/") == "page"
    assert waits[-3:] == [0.05, 0.1, 90]


def test_attempts_are_limited(site):
    server, get = site({"/": Answer(status=500), "/gone": Answer(status=404)})
    with pytest.raises(NetworkFailure, match="500"):
        get("/")
    with pytest.raises(PageFailed, match="404"):
        get("/gone")
    assert (server.paths.count("/"), server.paths.count("/gone")) == (5, 1)


def test_a_very_long_retry_after_stops_the_crawl(site):
    _, get = site({"/": Answer(status=503, headers={"Retry-After": "7200"})})
    with pytest.raises(SiteUnavailable, match="2.0 hours"):
        get("/")


def test_retry_after_may_be_a_date():
    assert 3500 < retry_after(format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)) <= 3600
    assert retry_after("soon") == retry_after("") == retry_after("-5") == 0


def test_redirects_are_limited_and_stay_within_the_rules(site, serve):
    other = serve({"/": "elsewhere"})
    robots = "User-agent: *\nDisallow: /secret"
    redirects = {"/loop": "/loop", "/away": other.url, "/sneak": "/secret", "/old": "/new", "/mail": "mailto:x"}
    _, get = site({"/robots.txt": robots, "/new": "page"} | {path: redirect(to) for path, to in redirects.items()})
    assert get("/old") == "page"
    for path, message in [("/loop", "more than 5"), ("/away", "another host"), ("/sneak", "robots"), ("/mail", "web")]:
        with pytest.raises((PageFailed, PageRefused), match=message):
            get(path)
    assert other.requests == []


def test_a_page_over_the_size_limit_fails(site, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_PAGE_BYTES", 100)
    with pytest.raises(PageFailed, match="larger"):
        site({"/": "x" * 101})[1]("/")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("Räksmörgås".encode("latin-1"), "text/html; charset=ISO-8859-1"),
        ('<meta charset="ISO-8859-1">Räksmörgås'.encode("latin-1"), "text/html"),
        ('<meta charset="ISO-8859-1">Räksmörgås'.encode(), "text/html"),
        ("Räksmörgås".encode() + b"\xc3", "text/html; charset=utf-8"),
    ],
)
def test_encodings(site, body, kind):
    assert "Räksmörgås" in site({"/": Answer(body, headers={"Content-Type": kind})})[1]("/")


def test_a_stop_ends_the_wait():
    pace = Pace(1)
    pace.hold(3600)
    pace.stop()
    with pytest.raises(Stopped), pace.turn():
        pass
