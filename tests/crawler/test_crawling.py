import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from annotation.core.errors import UserError
from annotation.posts import MAX_POST_LENGTH, pseudonym
from benchmarks.forum import Answer, Forum
from crawler import frontier
from crawler.models import Crawl
from crawler.services import crawl_here, latest_crawl
from tests.support import command

CUSTOM = {"engine": "custom", "selectors": {"body": "p", "threads": "a.thread"}}


def stored(project):
    return sorted(project.posts.values_list("external_id", "thread", "position", "text"))


def test_a_flaky_forum_is_crawled_exactly_once(project, source_for):
    forum = Forum(500, trouble=4)
    source = source_for(forum, time_zone="Europe/Stockholm", contact="lab@example.org")
    result = command("crawl", project.name, source.url, "--engine", "phpbb")
    assert stored(project) == forum.expected()
    assert set(forum.served.values()) == {1} and len(forum.faults) == 3
    assert (result["pages"], result["created"], result["warnings"]) == (len(forum.served), 500, [])
    post = project.posts.get(external_id="4")
    assert (post.quoted, post.subforum, post.meta) == ("What someone else said.", "Forum 1", {"title": "Thread 1"})
    assert (post.url, post.domain) == (f"{source.url}viewtopic.php?t=1#p4", f"127.0.0.1:{source.server.port}")
    assert post.time == datetime(2020, 5, 8, 21, 4, tzinfo=UTC)
    assert post.author.startswith("anon-")
    assert "lab@example.org" in source.server.requests[-1][1]["User-Agent"]


@pytest.mark.django_db(transaction=True)
def test_a_killed_crawl_resumes_with_no_post_lost_or_doubled(project, source_for):
    forum, halfway = Forum(1500, trouble=20), threading.Event()

    def site(path):
        if len(forum.served) >= 45:
            halfway.set()
        return forum(path)

    source = source_for(site)
    arguments = [sys.executable, "-m", "workbench", "crawl", project.name, source.url]
    with subprocess.Popen(arguments, env=os.environ | {"WORKBENCH_ALLOW_PRIVATE_ADDRESSES": "1"}) as child:
        reached = halfway.wait(90)
        child.kill()
    assert reached and 0 < project.posts.count() < 1500
    result = crawl_here(source)
    assert stored(project) == forum.expected()
    assert (result["pages"], result["created"], result["existing"]) == (len(forum.served), 1500, 0)


def test_a_crash_between_posts_and_frontier_keeps_neither(project, source_for, monkeypatch):
    forum = Forum(60)
    source = source_for(forum, "/viewtopic.php?t=1")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(frontier.Frontier, "record", lambda *arguments: 1 / 0)
        crawl_here(source)
    assert not project.posts.exists()
    assert crawl_here(source)["created"] == len(forum.threads[1])


def test_a_recrawl_finds_new_posts_and_passes_complete_pages_by(project, source_for):
    forum = Forum(0)
    forum.reply(1, 110)
    source = source_for(forum)
    crawl_here(source)
    forum.reply(1, 20), forum.reply(2, 3)
    assert crawl_here(source)["created"] == 23
    assert stored(project) == forum.expected()
    assert [forum.served[f"t1+{start}"] for start in range(0, 150, 25)] == [1, 1, 1, 2, 2, 1]
    assert crawl_here(source, everything=True)["existing"] == 133


def test_a_recrawl_finds_a_new_post_that_deletions_pulled_back_a_page(project, source_for):
    forum = Forum(0)
    forum.reply(1, 77)
    source = source_for(forum)
    crawl_here(source)
    del forum.threads[1][:5]
    forum.reply(1, 1)
    assert crawl_here(source)["created"] == 1
    assert project.posts.count() == 78


def test_an_erased_author_is_not_brought_back(project, source_for):
    source = source_for(Forum(5))
    project.erased_authors.create(pseudonym=pseudonym(project, source.domain, "member2"))
    crawl_here(source)
    assert [row[0] for row in stored(project)] == ["1", "3", "4", "5"]


def test_a_page_limit_pauses_the_crawl(source_for):
    source = source_for(Forum(100))
    assert crawl_here(source, max_pages=3)["pages"] == 3
    assert latest_crawl(source).state == Crawl.State.PAUSED
    assert crawl_here(source)["created"] == 100
    assert latest_crawl(source).state == Crawl.State.FINISHED


def test_patterns_narrow_a_crawl_and_changing_them_widens_it_again(project, source_for):
    source = source_for(Forum(400), include="viewforum.php?f=1\nviewtopic*", exclude="t=5")
    crawl_here(source)
    assert set(project.posts.values_list("thread", flat=True)) == {"1", "9"}
    command("crawl", project.name, source.url, "--include", "*", "--exclude", "")
    assert project.posts.count() == 400


def test_an_endless_pager_ends_at_the_first_repeat(project, source_for):
    def site(path):
        number = int(parse_qs(urlsplit(path).query).get("n", [0])[0])
        return Answer(f'<p>page {min(number, 2)}</p><a rel="next" href="/?n={number + 1}">')

    assert crawl_here(source_for(site, **CUSTOM))["pages"] == 4
    assert list(project.posts.order_by("position").values_list("text", flat=True)) == ["page 0", "page 1", "page 2"]


def test_a_pager_that_counts_from_zero_loses_no_page(source_for):
    site = {"/": '<p>a</p><a rel="next" href="?page=1">', "/?page=1": "<p>b</p>"}
    assert crawl_here(source_for(site, **CUSTOM))["created"] == 2


def test_bad_pages_are_reported_and_the_rest_is_stored(project, source_for, serve):
    other = serve({})
    paths = ["/good", "/gone", "/broken", "/secret", "/blank", "/long", other.url]
    site = {
        "/robots.txt": "User-agent: *\nDisallow: /secret",
        "/": "".join(f'<a class="thread" href="{path}">x</a>' for path in paths),
        "/good": "<p>words</p><p><blockquote>only a quote</blockquote></p>",
        "/broken": Answer(status=500),
        "/blank": "Please log in",
        "/long": f"<p>{'x' * (MAX_POST_LENGTH + 1)}</p>",
    }
    source = source_for(site, **CUSTOM)
    result = crawl_here(source)
    assert [result[name] for name in ("created", "empty", "failed", "refused")] == [1, 1, 2, 1]
    assert all(words in " ".join(result["warnings"]) for words in ("matched no posts", "over the limit", "robots"))
    assert other.requests == [] and "/secret" not in source.server.paths
    site |= {"/broken": "<p>mended</p>", "/good": "<p>edited</p>"}
    assert crawl_here(source)["failed"] == 1
    assert {"words", "mended"} <= set(project.posts.values_list("text", flat=True))


def test_a_forum_that_goes_down_fails_the_crawl_and_loses_nothing(project, source_for):
    forum, down = Forum(700), [True]
    source = source_for(lambda path: Answer(status=503) if down and len(forum.served) > 6 else forum(path))
    with pytest.raises(UserError, match="in a row"):
        crawl_here(source)
    assert latest_crawl(source).state == Crawl.State.FAILED
    down.clear()
    assert crawl_here(source)["failed"] == 0
    assert stored(project) == forum.expected()


def test_the_wrong_engine_is_no_empty_success(source_for):
    source = source_for(Forum(5), "/viewtopic.php?t=1", engine="xenforo")
    assert "try the engine phpbb" in crawl_here(source)["warnings"][0]
    assert latest_crawl(source).state == Crawl.State.NO_POSTS


@pytest.mark.parametrize(("site", "message"), [({}, "404"), ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots")])
def test_a_start_page_that_cannot_be_had_fails_the_crawl(source_for, site, message):
    with pytest.raises(UserError, match=message):
        crawl_here(source_for(site))


def test_loopback_is_refused_by_default(project, serve):
    server = serve(Forum(5))
    with pytest.raises(UserError, match="WORKBENCH_ALLOW_PRIVATE_ADDRESSES"):
        command("crawl", project.name, server.url, "--engine", "phpbb")
    assert server.requests == []


def test_discourse_is_recognised_and_crawled_through_its_api(project, source_for):
    stream = list(range(101, 146))

    def site(path):
        address = urlsplit(path)
        ids = map(int, parse_qs(address.query).get("post_ids[]", stream[:20]))
        posts = [{"id": n, "post_number": n - 100, "cooked": f"<p>post {n}</p>", "username": "a"} for n in ids]
        pages = {
            "/f/categories.json": {"category_list": {"categories": [{"id": 3, "name": "Politics"}]}},
            "/f/latest.json": {"topic_list": {"topics": [{"id": 9}]}},
            "/f/t/9.json": {"id": 9, "title": "T", "category_id": 3, "post_stream": {"posts": posts, "stream": stream}},
            "/f/t/9/posts.json": {"post_stream": {"posts": posts}},
        }
        if address.path in pages:
            return Answer(json.dumps(pages[address.path]))
        return Answer('<meta name="generator" content="Discourse 3">')

    url = source_for(site).url + "f"
    assert command("crawl", project.name, url, "--delay", 0)["created"] == 45
    assert set(project.posts.values_list("subforum", "thread")) == {("Politics", "9")}
    stream.append(146)
    result = command("crawl", project.name, url)
    assert (result["pages"], result["created"]) == (3, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--delay", "-1"], "delay"), (["--time-zone", "Mars"], "zone"), (["--selector", "body=["], "not valid CSS")],
)
def test_bad_options_are_named(project, source_for, options, message):
    with pytest.raises(UserError, match=message):
        command("crawl", project.name, source_for({}).url, *options)


def test_parse_page_prints_posts_and_the_next_page(tmp_path):
    forum, file = Forum(0), tmp_path / "page.html"
    forum.reply(1, 30)
    file.write_text(forum("/viewtopic.php?t=1").body, "utf-16")
    result = command("parse_page", file, "--engine", "phpbb", "--url", "https://forum.test/viewtopic.php?t=1")
    first = [result["posts"][0][key] for key in ("id", "text", "author", "time")]
    assert first == ["1", forum.text(1), "member1", "2020-05-08T23:01:00"]
    assert result["next"] == "https://forum.test/viewtopic.php?t=1&start=25"
    with pytest.raises(UserError, match="Cannot read"):
        command("parse_page", tmp_path / "missing.html", "--engine", "phpbb")
