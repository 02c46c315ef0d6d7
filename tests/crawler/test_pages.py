from datetime import timedelta
from html import escape

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from annotation.jobs.running import execute
from annotation.jobs.services import retry_job
from annotation.jobs.tasks import claim
from annotation.models import Job
from benchmarks.forum import Forum
from crawler import running, services
from crawler.models import Crawl, Source
from tests.browsing import accessibility_faults
from tests.support import HOSTILE, make_project

FORM = {"engine": "", "delay": 0, "repeat_hours": 0}


@pytest.fixture
def admin(project, client_as):
    return client_as(project, "admin")


def press(client, action, source):
    return client.post(reverse(action, args=[source.project_id, source.pk]), follow=True)


def state(source):
    return services.latest_crawl(source).state


def test_testing_a_page_suggests_the_engine_and_stores_nothing(project, admin, source_for):
    url = source_for(Forum(30)).url + "viewforum.php?f=1"
    add = reverse("add_source", args=[project.pk])
    listed = admin.post(add, FORM | {"url": url, "test": ""})
    assert '<option value="phpbb" selected>' in listed.text
    [link] = listed.context["preview"].links
    assert Forum.text(1) in admin.post(add, FORM | {"url": url, "test": link.url}).text
    assert "not included" in admin.post(add, FORM | {"url": url, "test": "", "include": "t=99"}).text
    assert (project.sources.count(), project.posts.count()) == (1, 0)


def test_a_test_cannot_leave_the_sources_host(project, admin, source_for, serve):
    other = serve({})
    form = FORM | {"url": source_for({}).url, "test": other.url}
    assert "another host" in admin.post(reverse("add_source", args=[project.pk]), form).text
    assert other.requests == []


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"url": "ftp://forum.test/"}, "Give a web address"),
        ({"url": ""}, "required"),
        ({"engine": "custom"}, "need at least"),
        ({"css_body": "div["}, "not valid CSS"),
        ({"contact": "a\r\nX: 1"}, "one e-mail"),
        ({"delay": "nan"}, "Enter a number"),
    ],
)
def test_the_form_names_what_is_wrong(project, admin, fields, message):
    form = FORM | {"url": "forum.test", "engine": "phpbb"} | fields
    assert message in admin.post(reverse("add_source", args=[project.pk]), form).text
    assert not project.sources.exists()


def test_a_crawled_source_keeps_its_domain(project, admin, source_for):
    source = source_for(Forum(3))
    services.crawl_here(source)
    form = FORM | {"url": source.url, "engine": "phpbb", "domain": "another"}
    assert "keeps its host" in admin.post(reverse("edit_source", args=[project.pk, source.pk]), form).text


def test_pause_stops_a_running_crawl_and_resume_completes_it(project, admin, source_for, run_jobs, monkeypatch):
    monkeypatch.setattr("annotation.jobs.running.SECONDS_BETWEEN_WRITES", -1)
    source = source_for(Forum(300))
    job = press(admin, "start_crawl", source).context["crawl"].job
    assert job.queue == "crawl"
    assert "being crawled already" in press(admin, "start_crawl", source).text

    class PausesAtTheFirstPosts(Silent):
        def progress(self, *arguments):
            if project.posts.exists():
                press(admin, "pause_crawl", source)

    claim(job.pk)
    with pytest.raises(KeyboardInterrupt):
        execute(job, PausesAtTheFirstPosts())
    assert state(source) == Crawl.State.PAUSED and 0 < project.posts.count() < 300
    press(admin, "start_crawl", source)
    run_jobs()
    assert (state(source), source.crawls.get().created) == (Crawl.State.FINISHED, 300)


def test_cancel_is_final_and_deleting_the_source_keeps_its_posts(project, admin, source_for, run_jobs):
    source = source_for(Forum(100))
    created = services.crawl_here(source, max_pages=6)["created"]
    job = services.start_crawl(source).job
    assert "Pause or cancel" in press(admin, "delete_source", source).text
    press(admin, "cancel_crawl", source)
    assert state(source) == Crawl.State.CANCELLED
    retry_job(job)
    with pytest.raises(UserError, match="cancelled"):
        run_jobs()
    press(admin, "delete_source", source)
    assert not project.sources.exists() and project.posts.count() == created > 0


def test_a_second_crawl_of_a_host_waits_for_the_first(source_for):
    source, said = source_for(Forum(3)), []

    class GivesUp(Silent):
        def progress(self, done, total, message=""):
            said.append(message)
            raise KeyboardInterrupt

    with running._only_crawl_of(source.domain, Silent()), pytest.raises(KeyboardInterrupt):
        running.run_crawl(GivesUp(), source.crawls.create().pk)
    assert "another crawl" in said[0] and source.server.requests == []


def test_a_schedule_starts_due_crawls_once_and_leaves_paused_ones(source_for, run_jobs):
    def fall_due():
        Source.objects.update(next_crawl=timezone.now())
        services.start_due_crawls()

    source = source_for(Forum(3), repeat_hours=24)
    services.start_due_crawls()
    run_jobs()
    services.start_due_crawls()
    source.refresh_from_db()
    assert source.crawls.count() == 1 and source.next_crawl > timezone.now() + timedelta(hours=23)
    fall_due()
    services.pause_crawl(source)
    fall_due()
    assert (source.crawls.count(), state(source)) == (2, Crawl.State.PAUSED)
    Job.objects.filter(state=Job.State.CANCELLED).update(state=Job.State.FAILED)
    fall_due()
    assert (source.crawls.count(), state(source)) == (2, Crawl.State.QUEUED)


def test_only_the_projects_admins_reach_a_source(project, source_for, client_as):
    source, other = source_for({}), make_project(name="other")
    assert press(client_as(project, "researcher"), "start_crawl", source).status_code == 403
    assert client_as(other, "admin").get(reverse("source", args=[other.pk, source.pk])).status_code == 404


def test_sources_and_crawls_are_in_djangos_admin(source_for, admin):
    admin.user.is_staff = admin.user.is_superuser = True
    admin.user.save()
    source = source_for({})
    admin.post(reverse("admin:crawler_source_changelist"), {"action": "start", "_selected_action": source.pk})
    for name, pk in (("source", source.pk), ("crawl", source.crawls.get().pk)):
        assert source.url in admin.get(reverse(f"admin:crawler_{name}_changelist")).text
        assert source.url in admin.get(reverse(f"admin:crawler_{name}_change", args=[pk])).text


@pytest.mark.django_db(transaction=True)
def test_from_an_address_to_posts_in_the_browser(project, page_as, source_for, run_jobs):
    site = {
        "/": '<a class="thread" href="/1">x</a><a class="thread" href="/2">y</a>',
        "/1": f"<p>{escape(HOSTILE)}</p>",
    }
    source = source_for(site)
    source.delete()
    page = page_as(project, "admin")
    page.goto(reverse("sources", args=[project.pk]))
    page.get_by_role("link", name="Add a source").click()
    page.get_by_label("Start URL").fill(source.url)
    for section in ("CSS selectors", "Politeness and schedule"):
        page.get_by_text(section, exact=True).click()
    for label, value in (("Body", "p"), ("Threads", "a.thread"), ("Delay in seconds", "0")):
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Test on one page").click()
    page.get_by_role("button", name=f"Test {source.url}1").click()
    expect(page.locator(".post-text")).to_contain_text("<img src=x")
    assert page.evaluate("window.hacked") is None and accessibility_faults(page) == []
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Start the crawl").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    run_jobs()
    expect(page.get_by_text("Finished with warnings")).to_be_visible(timeout=20_000)
    expect(page.get_by_text("status 404")).to_be_visible()
    assert project.posts.count() == 1 and accessibility_faults(page) == []
