import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.parsing.discourse import api_url
from crawler.parsing.links import Scope, canonical, first_page, page_key
from crawler.parsing.presets import PRESETS

BASE = "https://forum.test/"


def key(engine, href):
    return page_key(first_page(canonical(href, PRESETS[engine], BASE)))


@pytest.mark.parametrize(
    ("engine", "alias", "plain"),
    [
        ("phpbb", "./viewtopic.php?f=2&t=7&sid=12&start=0#p5", "viewtopic.php?t=7"),
        ("phpbb", "HTTP://WWW.Forum.test:80/viewforum.php?sid=ab&f=2", "viewforum.php?f=2"),
        ("vbulletin", "showthread.php?s=9662e8e3&t=7&page=1", "showthread.php?t=7"),
        ("vbulletin", "showthread.php?7-Title/page1&s=9662e8e3", "showthread.php?7-Title"),
        ("vbulletin", "threads/7-Title/page1?s=", "threads/7-Title"),
        ("xenforo", "threads/title.7/page-1", "threads/title.7/"),
        ("xenforo", "index.php?threads/title.7/unread", "index.php?threads/title.7/"),
        ("custom", "https://räka.test/", "https://xn--rka-qla.test/"),
        ("flashback", "/t7p1", "/t7"),
        ("familjeliv", "/forum/thread/7-title/1", "/forum/thread/7-title"),
        ("custom", "/t;jsessionid=A1?b=2&a=1&PHPSESSID=x&sid=6cc34d5935bb", "/t?a=1&b=2"),
    ],
)
def test_aliases_are_one_page(engine, alias, plain):
    assert key(engine, alias) == key(engine, plain)


def test_different_pages_stay_apart():
    hrefs = ["/t?sid=1", "/t?sid=2", "/t?page=1", "/t", "/t/page/2", "/T"]
    assert len({page_key(canonical(href, PRESETS["custom"], BASE)) for href in hrefs}) == len(hrefs)


@pytest.mark.parametrize(
    "href", ["javascript:go()", "mailto:a@forum.test", "ftp://forum.test/", "http://[", "x" * 3000]
)
def test_only_web_addresses_are_kept(href):
    assert canonical(href, PRESETS["custom"], BASE) is None


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(list(PRESETS)), st.text("ts/?&=#:[]@%.1 å\x00", max_size=25))
def test_any_link_gives_a_usable_url_or_none(engine, href):
    url = canonical(href, PRESETS[engine], BASE)
    assert url is None or (url.startswith("https://") and "#" not in url and page_key(first_page(url)))


def test_scope():
    scope = Scope(BASE, include=["viewforum.php?f=2", "viewtopic*"], exclude=["t=13"])
    assert scope.objection("http://www.forum.test/viewforum.php?f=2") == ""
    assert scope.objection(BASE + "viewforum.phpXf=2") == "not included"
    assert scope.objection(BASE + "other", continues=True) == ""
    assert scope.objection(BASE + "viewtopic.php?t=13", continues=True) == "excluded"
    assert scope.objection("https://forum.test.example/viewtopic.php") == "on another host"
    assert scope.objection("https://forum.test:8443/viewtopic.php") == "on another host"


@pytest.mark.parametrize(
    ("address", "api"),
    [
        ("", "latest.json"),
        ("community/", "community/latest.json"),
        ("community/t/a-title/57/14", "community/t/57.json"),
        ("t/57/14", "t/57.json"),
        ("c/politics/5", "c/politics/5.json"),
        ("latest?page=1", "latest.json?page=1"),
        ("t/57.json", "t/57.json"),
    ],
)
def test_discourse_addresses_become_api_addresses(address, api):
    assert api_url(BASE + address, PRESETS["discourse"]) == BASE + api
