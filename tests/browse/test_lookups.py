from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from annotation import sql
from annotation.browse import finding, listing
from annotation.stored import lookups
from tests.support import make_posts, make_project, vote

ENDLESS = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) SELECT COUNT(*) FROM numbers"


@pytest.fixture
def never_in_time(monkeypatch):
    monkeypatch.setattr(lookups, "in_time", lambda project, query: None)


def test_a_slow_query_is_given_up_and_later_ones_have_no_limit(project, monkeypatch):
    make_posts(project, 2)
    monkeypatch.setattr(lookups, "FEW_POSTS", 1)
    monkeypatch.setattr(lookups, "SECONDS_IN_A_PAGE", 0.002)
    assert lookups.in_time(project, lambda: sql.rows(ENDLESS)) is None
    assert sql.rows(ENDLESS.replace("FROM numbers)", "FROM numbers WHERE n < 200000)")) == [(200_000,)]


def test_a_job_finds_the_pages_of_a_slow_filter(project, client_as, run_jobs, never_in_time, monkeypatch):
    monkeypatch.setattr(finding, "FEW_MATCHES", 2 * listing.PAGE_SIZE)
    posts = make_posts(project, [*(f"wanted {n}" for n in range(70)), "another"])[:-1]
    client, url, shown = client_as(project, "researcher"), reverse("posts", args=[project.pk]), []
    waiting = client.get(url, {"q": "wanted", "order": "last"}).text
    assert "a job does it" in waiting and "No post matches" not in waiting
    for page in (1, 2, 3):
        asked = {"q": "wanted", "order": "last", "page": page}
        client.get(url, asked)
        run_jobs()
        context = client.get(url, asked).context
        shown += [row.post for row in context["rows"]]
        assert (context["count"], context["page"].has_next) == (70, page < 3)
    assert shown == posts[::-1]
    assert project.jobs.count() == 2


def test_a_stored_count_gives_its_age_and_is_soon_redone(project, client_as, run_jobs, never_in_time):
    client, url = client_as(project, "researcher"), reverse("export_count", args=[project.pk])
    make_posts(project, 3)
    assert "Counting" in client.get(url).text
    run_jobs()
    make_posts(project, 1)
    shown = client.get(url).text
    assert "Export 3 rows" in shown and "As found" in shown
    project.stored_reports.update(computed=timezone.now() - timedelta(minutes=6))
    assert "Counting" in client.get(url).text
    run_jobs()
    assert "Export 4 rows" in client.get(url).text


def test_a_slow_count_arrives_without_reloading_the_page(transactional_db, page_as, run_jobs, never_in_time):
    project = make_project()
    make_posts(project, 3)
    page = page_as(project, "researcher")
    page.goto(reverse("export", args=[project.pk]))
    expect(page.get_by_role("link", name="Counting…")).to_be_visible()
    expect(page.get_by_role("button", name="Export")).to_have_text("Export")
    page.get_by_role("searchbox").fill("half a wo")
    run_jobs()
    expect(page.get_by_role("button", name="Export")).to_have_text("Export 3 rows")
    expect(page.get_by_role("searchbox")).to_have_value("half a wo")


def test_many_disputes_are_counted_listed_and_sent_by_jobs(db, client_as, run_jobs, never_in_time, monkeypatch):
    monkeypatch.setattr(listing, "SENT_AT_ONCE", 2)
    project = make_project(overlap=2)
    posts = make_posts(project, 3)
    project.posts.update(split="train")
    for name, code in (("ann", 0), ("bob", 1)):
        vote(project, name, dict.fromkeys(posts, {"hate": code}))
    client, url = client_as(project, "researcher"), reverse("adjudicate", args=[project.pk])
    assert "Nothing waits" not in client.get(url).text
    assert "no such posts" not in client.get(f"{url}?posts=ties").text
    run_jobs()
    assert [(tier.key, size) for tier, size in client.get(url).context["tiers"]] == [("ties", 3)]
    client.post(f"{url}?posts=ties", {"name": "Ties"})
    assert not project.batches.exists()
    run_jobs()
    assert [draw.post for draw in project.batches.get(name="Ties").draws.order_by("position")] == posts
